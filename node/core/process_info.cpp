#include "node/core/process_info.hpp"

#include "node/core/clients/clients.hpp"

namespace picket::node {
namespace {

void describe_server(const Engine& engine, const io::Process::Facts& process,
                     std::string_view run_id, Instant started, Figures& figures) {
  const Settings& settings = engine.settings();
  const int64_t uptime = to_millis(engine.host().now() - started) / 1000;
  figures.add("redis_version", format_as(settings.redis_version));
  figures.add("picket_version", PICKET_VERSION);
  figures.add("redis_mode", settings.cluster_enabled ? "cluster" : "standalone");
  figures.add("os", process.system);
  figures.add("arch_bits", 8 * sizeof(void*));
  figures.add("multiplexing_api", "epoll");
  figures.add("process_id", process.id);
  figures.add("run_id", run_id);
  figures.add("tcp_port", settings.main_port());
  figures.add("server_time_usec", to_micros(engine.host().unix_time()));
  figures.add("uptime_in_seconds", uptime);
  figures.add("uptime_in_days", uptime / 86'400);
  figures.add("hz", 1s / Admin::kTickPeriod);
  figures.add("executable", printable(process.executable));
  figures.add("config_file", printable(settings.config_file));
  if (const uint16_t port = settings.open_http_port()) figures.add("http_port", port);
  if (!settings.shard.empty())
    figures.measure({"node_info", "Always 1."}, 1, {{"shard", settings.shard}});
}

std::string in_seconds(Duration span) {
  return fmt::format("{}.{:06}", to_micros(span) / 1'000'000, to_micros(span) % 1'000'000);
}

void describe_cpu(const io::Process& process, Figures& figures) {
  using User = io::Process::CpuUser;
  constexpr std::pair<User, std::string_view> kUsers[] = {
      {User::Process, ""}, {User::Children, "_children"}, {User::Thread, "_main_thread"}};
  for (const auto& [who, suffix] : kUsers) {
    const io::Process::CpuTime used = process.cpu_time(who);
    figures.add(fmt::format("used_cpu_sys{}", suffix), in_seconds(used.system));
    figures.add(fmt::format("used_cpu_user{}", suffix), in_seconds(used.user));
  }
}

Duration thread_time(const io::Process& process) {
  const io::Process::CpuTime used = process.cpu_time(io::Process::CpuUser::Thread);
  return used.system + used.user;
}

}  // namespace

Process attach_process(Engine& engine, io::Process& process, Clients& clients) {
  engine.info_sections.emplace("server", [&engine, &process, run_id = engine.chance().id(),
                                          started = engine.host().now()](Figures& figures) {
    describe_server(engine, process.facts(), run_id, started, figures);
  });
  engine.info_sections.emplace("cpu",
                               [&process](Figures& figures) { describe_cpu(process, figures); });
  const auto time_at_reset = std::make_shared<Duration>();
  engine.on_statistics_reset.emplace_back([&clients, &process, time_at_reset] {
    clients.traffic = {};
    *time_at_reset = thread_time(process);
  });
  return {
      .files = {std::bind_front(&io::Process::read_file, &process),
                std::bind_front(&io::Process::replace_file, &process)},
      .traffic =
          [&clients, &process, time_at_reset] {
            const Clients::Traffic& traffic = clients.traffic;
            const io::Process::CpuTime used = process.cpu_time(io::Process::CpuUser::Thread);
            return Process::Traffic{traffic.input_bytes, traffic.output_bytes,
                                    traffic.cycles,      used.user + used.system - *time_at_reset,
                                    used.user,           used.system};
          },
      .resident_bytes = [&process] { return process.resident_bytes(); },
      .system_bytes = process.facts().system_bytes,
      .release_free_memory = [&process] { process.release_free_memory(); },
  };
}

}  // namespace picket::node
