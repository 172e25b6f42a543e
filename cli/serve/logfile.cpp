#include "cli/serve/logfile.hpp"

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <unistd.h>

namespace picket::cli {
namespace {

/// No std::string, since a signal may come while the process is destroying its statics.
char logfile_path[PATH_MAX];

/// Safe in a signal handler. If it fails, the log goes on to where it went.
bool redirect_output() {
  const int file = open(logfile_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  if (file < 0) return false;
  dup2(file, STDOUT_FILENO);
  close(file);
  return true;
}

void on_hangup(int /*signal*/) {
  const int interrupted = errno;
  redirect_output();
  errno = interrupted;
}

}  // namespace

Status open_logfile(const std::string& path) {
  path.copy(logfile_path, sizeof logfile_path - 1);
  if (!path.empty() && !redirect_output()) {
    return fail("cannot open logfile {}: {}", path, std::strerror(errno));
  }
  struct sigaction action {};
  action.sa_handler = path.empty() ? SIG_IGN : on_hangup;
  action.sa_flags = SA_RESTART;
  sigaction(SIGHUP, &action, nullptr);
  return {};
}

}  // namespace picket::cli
