#include "common/runtime/unix_socket.hpp"

#include <cerrno>
#include <system_error>

#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

namespace picket::runtime {
namespace {

Error last_failure() { return fail(std::generic_category().message(errno)); }

int new_unix_socket() { return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); }

bool is_abandoned(const sockaddr_un& address) {
  struct stat file {};
  if (lstat(address.sun_path, &file) != 0 || !S_ISSOCK(file.st_mode)) return false;
  const int probe = new_unix_socket();
  const bool refused =
      connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
      errno == ECONNREFUSED;
  close(probe);
  return refused;
}

Status restrict_access(const UnixSocketFile& file) {
  if (!file.group.empty()) {
    const group* owner = getgrnam(file.group.c_str());
    if (owner == nullptr) return fail("there is no group {}", file.group);
    if (chown(file.path.c_str(), -1, owner->gr_gid) != 0) return last_failure();
  }
  if (file.permissions != 0 && chmod(file.path.c_str(), file.permissions) != 0)
    return last_failure();
  return {};
}

Status bind_and_listen(int descriptor, const UnixSocketFile& file, int backlog) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (file.path.size() >= sizeof address.sun_path) return fail("the path is too long");
  file.path.copy(address.sun_path, file.path.size());
  if (is_abandoned(address)) unlink(address.sun_path);
  if (bind(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return last_failure();
  Status ready = restrict_access(file);
  if (ready && listen(descriptor, backlog) != 0) ready = last_failure();
  if (!ready) unlink(address.sun_path);
  return ready;
}

}  // namespace

Result<int> listen_on(const UnixSocketFile& file, int backlog) {
  const int descriptor = new_unix_socket();
  const Status ready = bind_and_listen(descriptor, file, backlog);
  if (ready) return descriptor;
  close(descriptor);
  return fail("cannot listen on {}: {}", file.path, ready.message());
}

}  // namespace picket::runtime
