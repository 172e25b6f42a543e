#include "node/server/persistence/file.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace picket::node {
namespace {

Error file_error(std::string_view action, const std::string& path, int code = errno) {
  return fail("cannot {} {}: {}", action, path, std::generic_category().message(code));
}

Status sync_parent(const std::string& path) {
  return sync_folder(std::filesystem::path{path}.parent_path());
}

}  // namespace

Result<File> File::open(std::string path, int flags) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, 0640);
  if (descriptor < 0) return file_error("open", path);
  return File{std::move(path), descriptor};
}

Result<File> File::open(std::string path) { return open(std::move(path), O_RDONLY); }
Result<File> File::open_for_writing(std::string path) { return open(std::move(path), O_RDWR); }
Result<File> File::create(std::string path) {
  return open(std::move(path), O_RDWR | O_CREAT | O_TRUNC);
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

Result<uint64_t> File::size() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) return file_error("examine", path_);
  return status.st_size;
}

Result<std::string> File::read_at(uint64_t position, size_t limit) const {
  std::string bytes(limit, '\0');
  size_t have = 0;
  while (have < limit) {
    const ssize_t got = ::pread(descriptor_, &bytes[have], limit - have, off_t(position + have));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return file_error("read", path_);
    if (got > 0) have += got;
  }
  bytes.resize(have);
  return bytes;
}

Status File::write_at(uint64_t position, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t taken = ::pwrite(descriptor_, bytes.data(), bytes.size(), off_t(position));
    if (taken < 0 && errno == EINTR) continue;
    if (taken < 0) return file_error("write", path_);
    bytes.remove_prefix(taken);
    position += taken;
  }
  return {};
}

Status File::truncate(uint64_t size) const {
  if (::ftruncate(descriptor_, off_t(size)) != 0) return file_error("truncate", path_);
  return {};
}

Status File::reserve(uint64_t position, uint64_t bytes) const {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && position + bytes > limit.rlim_cur) {
    return file_error("extend", path_, EFBIG);
  }
  if (::fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, off_t(position), off_t(bytes)) == 0) return {};
  // On a file system that cannot reserve, the write itself finds out.
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) return file_error("extend", path_);
  return {};
}

void File::start_writeback(uint64_t position, uint64_t bytes) const {
  ::sync_file_range(descriptor_, off_t(position), off_t(bytes), SYNC_FILE_RANGE_WRITE);
}

Status File::sync() const {
  if (::fdatasync(descriptor_) != 0) return file_error("fsync", path_);
  return {};
}

Result<MappedFile> MappedFile::open(const std::string& path) {
  const File file = TRY(File::open(path));
  const uint64_t size = TRY(file.size());
  if (size == 0) return MappedFile{{}};
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (start == MAP_FAILED) return file_error("read", path);
  ::madvise(start, size, MADV_SEQUENTIAL);
  return MappedFile{{static_cast<const char*>(start), size}};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::release(size_t bytes) const {
  ::madvise(const_cast<char*>(bytes_.data()), std::min(bytes, bytes_.size()), MADV_DONTNEED);
}

bool file_exists(const std::string& path) {
  // A file that cannot be examined counts, so that opening it reports why.
  return ::access(path.c_str(), F_OK) == 0 || errno != ENOENT;
}

Status remove_file(const std::string& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) return file_error("remove", path);
  return {};
}

Status rename_durably(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) return file_error("rename " + from + " to", to);
  return sync_parent(to);
}

Status make_folder(const std::string& path) {
  if (::mkdir(path.c_str(), 0750) == 0) return sync_parent(path);
  if (errno != EEXIST) return file_error("create", path);
  return {};
}

Status sync_folder(const std::string& path) {
  const File folder = TRY(File::open(path));
  if (::fsync(folder.descriptor()) != 0) return file_error("fsync", path);
  return {};
}

Result<std::vector<std::string>> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code problem;
  std::filesystem::directory_iterator next{path, problem};
  for (; !problem && next != end(next); next.increment(problem)) {
    names.push_back(next->path().filename());
  }
  if (problem && problem.value() != ENOENT) return file_error("list", path, problem.value());
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace picket::node
