#include "common/runtime/files.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

#include <sys/stat.h>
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

}  // namespace picket::runtime
