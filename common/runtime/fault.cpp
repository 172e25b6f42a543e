#include "common/runtime/fault.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <thread>

#include <unistd.h>

#include "common/base/log.hpp"
#include "common/base/numbers.hpp"

// A container's first process is immune to its own SIGKILL and SIGSTOP, so neither is used here.
namespace picket::runtime {
namespace {

constexpr Duration kTimeForReply = 50ms;
constexpr int kKilledStatus = 128 + SIGKILL;

std::atomic<bool> fault_under_way = false;

/// A signal handler.
void sleep_until_thawed(int) {
  const int saved = errno;
  constexpr timespec kNap{0, 5'000'000};
  while (fault_under_way) nanosleep(&kNap, nullptr);
  errno = saved;
}

/// Holds every other thread in a signal handler, wherever it was.
void freeze(Duration span) {
  std::vector<pid_t> others;
  std::error_code problem;
  for (const auto& task : std::filesystem::directory_iterator{"/proc/self/task", problem}) {
    const auto thread = to_integer(task.path().filename().native());
    if (thread && *thread != gettid()) others.push_back(static_cast<pid_t>(*thread));
  }
  struct sigaction action {};
  action.sa_handler = sleep_until_thawed;
  action.sa_flags = SA_RESTART;
  sigaction(SIGRTMIN, &action, nullptr);
  // From here on nothing may allocate: a frozen thread could hold the allocator's lock.
  for (const pid_t thread : others) tgkill(getpid(), thread, SIGRTMIN);
  std::this_thread::sleep_for(span);
  fault_under_way = false;
}

}  // namespace

Status schedule_fault(Args command, bool allowed) {
  if (!allowed) return fail("ERR drills are not allowed here: set allow-drills yes");
  const bool kill = command.size() == 3 && iequals(command[2], "kill");
  const bool pause = command.size() == 4 && iequals(command[2], "pause");
  if (!kill && !pause) return fail("ERR syntax error");
  const Millis span{pause ? to_integer(command[3]).value_or(0) : 0};
  if (pause && (span.count() <= 0 || span.count() > to_millis(kLongestFreeze))) {
    return fail("ERR a pause lasts from 1 to {} milliseconds", to_millis(kLongestFreeze));
  }
  if (fault_under_way.exchange(true)) return fail("ERR a drill is already under way");

  log::warning("drill: {}", kill ? "exiting" : fmt::format("freezing for {} ms", span.count()));
  std::thread{[kill, span] {
    std::this_thread::sleep_for(kTimeForReply);
    if (kill) _exit(kKilledStatus);
    freeze(span);
  }}.detach();
  return {};
}

}  // namespace picket::runtime
