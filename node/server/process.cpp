#include "node/server/process.hpp"

#include <array>

#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/base/numbers.hpp"
#include "common/runtime/files.hpp"
#include "node/server/clients.hpp"

// Null when another allocator is linked.
extern "C" [[gnu::weak]] void mi_collect(bool force);

namespace picket::node {
namespace {

size_t resident_pages() {
  // The second of the file's numbers.
  const auto text = runtime::read_file("/proc/self/statm");
  if (!text) return 0;
  const std::string_view rest = std::string_view{*text}.substr(text->find(' ') + 1);
  return to_unsigned(rest.substr(0, rest.find(' '))).value_or(0);
}

std::string executable_path() {
  std::array<char, 4096> path{};
  const ssize_t length = readlink("/proc/self/exe", path.data(), path.size());
  return {path.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))};
}

void describe_server(const Engine& engine, std::string_view run_id, Instant started,
                     std::string& text) {
  const Settings& settings = engine.settings();
  const int64_t uptime = to_millis(engine.host().now() - started) / 1000;
  utsname system{};
  uname(&system);
  text += fmt::format(
      "redis_version:{}\r\npicket_version:{}\r\nredis_mode:{}\r\nos:{} {} {}\r\narch_bits:{}\r\n"
      "multiplexing_api:epoll\r\nprocess_id:{}\r\nrun_id:{}\r\ntcp_port:{}\r\n"
      "server_time_usec:{}\r\nuptime_in_seconds:{}\r\nuptime_in_days:{}\r\nhz:{}\r\n"
      "executable:{}\r\nconfig_file:{}\r\n",
      access::kRedisVersion, PICKET_VERSION, settings.cluster_enabled ? "cluster" : "standalone",
      system.sysname, system.release, system.machine, 8 * sizeof(void*), getpid(), run_id,
      settings.main_port(), to_micros(engine.host().unix_time()), uptime, uptime / 86'400,
      1s / Admin::kTickPeriod, printable(executable_path()), printable(settings.config_file));
  if (const uint16_t port = settings.open_http_port())
    text += fmt::format("http_port:{}\r\n", port);
}

void describe_cpu(std::string& text) {
  constexpr std::pair<int, std::string_view> kUsers[] = {
      {RUSAGE_SELF, ""}, {RUSAGE_CHILDREN, "_children"}, {RUSAGE_THREAD, "_main_thread"}};
  for (const auto& [who, suffix] : kUsers) {
    rusage usage{};
    getrusage(who, &usage);
    text += fmt::format("used_cpu_sys{0}:{1}.{2:06}\r\nused_cpu_user{0}:{3}.{4:06}\r\n", suffix,
                        usage.ru_stime.tv_sec, usage.ru_stime.tv_usec, usage.ru_utime.tv_sec,
                        usage.ru_utime.tv_usec);
  }
}

}  // namespace

Process attach_process(Engine& engine, Clients& clients) {
  engine.info_sections.emplace(
      "server", [&engine, run_id = Random::from_entropy().id(), started = engine.host().now()](
                    std::string& text) { describe_server(engine, run_id, started, text); });
  engine.info_sections.emplace("cpu", describe_cpu);
  engine.on_statistics_reset.emplace_back([&clients] { clients.traffic = {}; });
  return {
      .files = {runtime::read_file, runtime::replace_file},
      .traffic =
          [&clients] {
            return Process::Traffic{clients.traffic.input_bytes, clients.traffic.output_bytes};
          },
      .resident_bytes = [] { return resident_pages() * sysconf(_SC_PAGESIZE); },
      .system_bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
      .release_free_memory =
          [] {
            if (mi_collect != nullptr) mi_collect(true);
          },

  };
}

}  // namespace picket::node
