#pragma once

#include <string>

#include "common/base/result.hpp"

namespace picket::runtime {

struct UnixSocketFile {
  std::string path;
  unsigned permissions = 0;  ///< Zero: as the umask leaves them.
  std::string group;         ///< Empty: the process's own.
};

/// Gives a listening descriptor. It replaces a socket that a dead process has left, but no live one
/// and no other kind of file. Nobody can connect before the group and the permissions are set.
Result<int> listen_on(const UnixSocketFile& file, int backlog);

}  // namespace picket::runtime
