#include "cli/local/child.hpp"

#include <cerrno>
#include <cstring>
#include <fstream>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/settings/table.hpp"

namespace picket::cli {
namespace {

/// Runs between fork and exec, so it makes only system calls.
[[noreturn]] void become(char* const* arguments, int log, pid_t parent) {
  // In a group of its own, Ctrl-C reaches only the parent, which stops its children in order.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  if (getppid() == parent) execv(arguments[0], arguments);
  _exit(127);
}

}  // namespace

Child::Child(ProcessRole role, std::string name, uint16_t port, const std::filesystem::path& folder)
    : role(role),
      name(std::move(name)),
      port(port),
      dir(folder / this->name),
      log(folder / (this->name + ".log")) {}

Status Child::start() {
  INVARIANT(!running());
  static const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  std::vector<std::string> words{program,  std::string{settings::role_name(role)},
                                 "--port", std::to_string(port),
                                 "--dir",  dir};
  words.insert(words.end(), flags.begin(), flags.end());
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  const int file = open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  if (file < 0) return fail("cannot open {}: {}", log.string(), std::strerror(errno));
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) become(arguments.data(), file, parent);
  const int problem = errno;
  close(file);
  if (child < 0) return fail("cannot start {}: {}", name, std::strerror(problem));
  pid_ = child;
  return {};
}

void Child::signal(int number) const {
  if (running()) ::kill(pid_, number);
}

void Child::kill() {
  signal(SIGKILL);
  if (running()) waitpid(std::exchange(pid_, 0), nullptr, 0);
}

std::optional<Child::End> Child::reap() {
  int status = 0;
  if (!running() || waitpid(pid_, &status, WNOHANG) == 0) return std::nullopt;
  pid_ = 0;
  if (WIFSIGNALED(status)) {
    return End{true, fmt::format("was ended by SIG{}", sigabbrev_np(WTERMSIG(status)) ?: "RT")};
  }
  return End{false, fmt::format("exited with status {}", WEXITSTATUS(status))};
}

std::string Child::last_log_line() const {
  std::ifstream file{log};
  std::string last;
  for (std::string line; std::getline(file, line);) last = line;
  return last;
}

Interrupts::Interrupts() {
  sigemptyset(&signals_);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    // nohup must keep working.
    if (number != SIGHUP || action.sa_handler != SIG_IGN) sigaddset(&signals_, number);
  }
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
}

Status Interrupts::sleep(Duration span) const {
  const timespec limit{span / 1s, (span % 1s).count()};
  if (sigtimedwait(&signals_, nullptr, &limit) > 0) return fail("interrupted");
  return {};
}

}  // namespace picket::cli
