#include "common/runtime/files.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace picket::runtime {
namespace {

constexpr size_t kLargestFile = 64 << 20;

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

Error file_error(std::string_view action, const std::string& path) {
  return fail("cannot {} {}: {}", action, path, std::generic_category().message(errno));
}

bool write_durably(std::FILE* file, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0 &&
         fsync(fileno(file)) == 0;
}

Result<std::optional<int>> open_locked(const std::string& path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0640);
  if (descriptor < 0) return file_error("open", path);
  if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) return std::optional{descriptor};
  const bool taken = errno == EWOULDBLOCK;
  Error error = file_error("lock", path);
  close(descriptor);
  if (!taken) return error;
  return std::optional<int>{};
}

bool is_on_nfs(const std::string& path) {
  struct statfs system {};
  return statfs(path.c_str(), &system) == 0 && system.f_type == NFS_SUPER_MAGIC;
}

}  // namespace

Result<std::string> read_file(const std::string& path) {
  const OpenFile file{std::fopen(path.c_str(), "rbe")};
  if (!file) return file_error("read", path);
  std::string text;
  std::array<char, 16384> block{};
  while (std::feof(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) return file_error("read", path);
    if (text.size() > kLargestFile) return fail("cannot read {}: it is over 64 MB", path);
  }
  return text;
}

Status replace_file(const std::string& path, std::string_view text) {
  std::string draft = path + ".XXXXXX";
  const int descriptor = mkstemp(draft.data());
  if (descriptor < 0) return file_error("write", path);
  const OpenFile file{fdopen(descriptor, "wb")};
  struct stat old {};
  if (stat(path.c_str(), &old) == 0) fchmod(descriptor, old.st_mode);
  if (!file || !write_durably(file.get(), text) || std::rename(draft.c_str(), path.c_str()) != 0) {
    Error error = file_error("write", path);
    unlink(draft.c_str());
    return error;
  }
  const size_t slash = path.rfind('/');
  const std::string folder = slash == std::string::npos ? "." : path.substr(0, slash + 1);
  const OpenFile entries{std::fopen(folder.c_str(), "re")};
  if (!entries || fsync(fileno(entries.get())) != 0) return file_error("sync", folder);
  return {};
}

Result<std::optional<int>> lock_folder(const std::string& path) {
  // A lock on the folder itself leaves no file to go stale or to be deleted by mistake.
  auto lock = open_locked(path, O_RDONLY | O_DIRECTORY);
  if (lock && (!*lock || !is_on_nfs(path))) return lock;
  if (lock) close(**lock);
  // NFS tells other machines only of a lock on a file that is open for writing.
  return open_locked(path + "/picket.lock", O_RDWR | O_CREAT);
}

}  // namespace picket::runtime
