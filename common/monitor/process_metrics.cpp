#include "common/monitor/process_metrics.hpp"

#include <fstream>

#include <sys/resource.h>
#include <unistd.h>
#ifdef PICKET_SANITIZED
#include <sanitizer/allocator_interface.h>
#else
#include <jemalloc/jemalloc.h>
#endif

#include "common/runtime/tls/keys.hpp"

namespace picket::monitor {
namespace {

size_t heap_bytes() {
#ifdef PICKET_SANITIZED
  return __sanitizer_get_current_allocated_bytes();
#else
  uint64_t refresh = 1;
  mallctl("epoch", nullptr, nullptr, &refresh, sizeof refresh);
  size_t bytes = 0;
  size_t width = sizeof bytes;
  mallctl("stats.allocated", &bytes, &width, nullptr, 0);
  return bytes;
#endif
}

}  // namespace

void measure_process(Metrics& metrics) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  for (const auto& [mode, time] : {std::pair{"user", usage.ru_utime}, {"system", usage.ru_stime}}) {
    metrics.add({"cpu_seconds_total", "Processor time of all threads."},
                static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6,
                {{"mode", mode}});
  }
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  if (std::ifstream{"/proc/self/statm"} >> mapped_pages >> resident_pages) {
    metrics.add({"resident_memory_bytes", "Memory that the process occupies."},
                resident_pages * sysconf(_SC_PAGESIZE));
  }
  metrics.add({"heap_bytes", "Live blocks from malloc, those of libraries too."}, heap_bytes());
  if (const auto keys = runtime::tls::current(); keys && keys->expires_at != 0) {
    metrics.add(
        {"tls_certificate_expiry_seconds", "When the certificate in use ends, as Unix time."},
        keys->expires_at);
  }
}

}  // namespace picket::monitor
