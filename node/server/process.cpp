#include "node/server/process.hpp"

#include <array>
#include <cstdlib>
#include <thread>

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/base/memory.hpp"
#include "common/base/numbers.hpp"
#include "common/runtime/files.hpp"
#include "node/server/cgroup.hpp"

// Null when another allocator is linked.
extern "C" [[gnu::weak]] int mallctl(const char* name, void*, size_t*, void*, size_t);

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

Duration to_duration(timeval time) {
  return std::chrono::seconds{time.tv_sec} + std::chrono::microseconds{time.tv_usec};
}

}  // namespace

io::Process::Facts PosixProcess::facts() const {
  utsname system{};
  uname(&system);
  return {.id = getpid(),
          .system = fmt::format("{} {} {}", system.sysname, system.release, system.machine),
          .executable = executable_path(),
          .system_bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE))};
}

io::Process::CpuTime PosixProcess::cpu_time(CpuUser user) const {
  rusage usage{};
  getrusage(user == CpuUser::Process    ? RUSAGE_SELF
            : user == CpuUser::Children ? RUSAGE_CHILDREN
                                        : RUSAGE_THREAD,
            &usage);
  return {to_duration(usage.ru_stime), to_duration(usage.ru_utime)};
}

size_t PosixProcess::used_bytes() const { return memory::used(); }
size_t PosixProcess::resident_bytes() const { return resident_pages() * sysconf(_SC_PAGESIZE); }

size_t PosixProcess::memory_limit() const {
  return std::min<uint64_t>(cgroup_memory_limit(), facts().system_bytes);
}

void PosixProcess::release_free_memory() {
  if (mallctl == nullptr) return;
  // A purge does nothing while jemalloc's own thread is in one, so that thread is stopped first.
  bool runs = false;
  bool ran = false;
  size_t size = sizeof ran;
  mallctl("background_thread", &ran, &size, &runs, sizeof runs);
  // 4096 is its name for every arena.
  mallctl("arena.4096.purge", nullptr, nullptr, nullptr, 0);
  mallctl("background_thread", nullptr, nullptr, &ran, sizeof ran);
}

Result<std::string> PosixProcess::read_file(const std::string& path) {
  return runtime::read_file(path);
}

Status PosixProcess::replace_file(const std::string& path, std::string_view text) {
  return runtime::replace_file(path, text);
}

void PosixProcess::sleep(Duration span) { std::this_thread::sleep_for(span); }

void PosixProcess::exit_at_once(bool succeeded) {
  std::_Exit(succeeded ? EXIT_SUCCESS : EXIT_FAILURE);
}

}  // namespace picket::node
