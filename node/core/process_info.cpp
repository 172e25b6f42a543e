#include "node/core/process_info.hpp"

#include "node/core/clients/clients.hpp"

namespace picket::node {
namespace {

void describe_server(const Engine& engine, const io::Process::Facts& process,
                     std::string_view run_id, Instant started, std::string& text) {
  const Settings& settings = engine.settings();
  const int64_t uptime = to_millis(engine.host().now() - started) / 1000;
  text += fmt::format(
      "redis_version:{}\r\npicket_version:{}\r\nredis_mode:{}\r\nos:{}\r\narch_bits:{}\r\n"
      "multiplexing_api:epoll\r\nprocess_id:{}\r\nrun_id:{}\r\ntcp_port:{}\r\n"
      "server_time_usec:{}\r\nuptime_in_seconds:{}\r\nuptime_in_days:{}\r\nhz:{}\r\n"
      "executable:{}\r\nconfig_file:{}\r\n",
      access::kRedisVersion, PICKET_VERSION, settings.cluster_enabled ? "cluster" : "standalone",
      process.system, 8 * sizeof(void*), process.id, run_id, settings.main_port(),
      to_micros(engine.host().unix_time()), uptime, uptime / 86'400, 1s / Admin::kTickPeriod,
      printable(process.executable), printable(settings.config_file));
  if (const uint16_t port = settings.open_http_port())
    text += fmt::format("http_port:{}\r\n", port);
}

std::string in_seconds(Duration span) {
  return fmt::format("{}.{:06}", to_micros(span) / 1'000'000, to_micros(span) % 1'000'000);
}

void describe_cpu(const io::Process& process, std::string& text) {
  using User = io::Process::CpuUser;
  constexpr std::pair<User, std::string_view> kUsers[] = {
      {User::Process, ""}, {User::Children, "_children"}, {User::Thread, "_main_thread"}};
  for (const auto& [who, suffix] : kUsers) {
    const io::Process::CpuTime used = process.cpu_time(who);
    text += fmt::format("used_cpu_sys{0}:{1}\r\nused_cpu_user{0}:{2}\r\n", suffix,
                        in_seconds(used.system), in_seconds(used.user));
  }
}

}  // namespace

Process attach_process(Engine& engine, io::Process& process, Clients& clients) {
  engine.info_sections.emplace("server", [&engine, &process, run_id = engine.chance().id(),
                                          started = engine.host().now()](std::string& text) {
    describe_server(engine, process.facts(), run_id, started, text);
  });
  engine.info_sections.emplace("cpu",
                               [&process](std::string& text) { describe_cpu(process, text); });
  engine.on_statistics_reset.emplace_back([&clients] { clients.traffic = {}; });
  return {
      .files = {std::bind_front(&io::Process::read_file, &process),
                std::bind_front(&io::Process::replace_file, &process)},
      .traffic =
          [&clients] {
            return Process::Traffic{clients.traffic.input_bytes, clients.traffic.output_bytes};
          },
      .resident_bytes = [&process] { return process.resident_bytes(); },
      .system_bytes = process.facts().system_bytes,
      .release_free_memory = [&process] { process.release_free_memory(); },
  };
}

}  // namespace picket::node
