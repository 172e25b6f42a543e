#include "node/server/posix_disk.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/runtime/files.hpp"

namespace picket::node {
namespace {

Error file_error(std::string_view action, const std::string& path, int code = errno) {
  return fail("cannot {} {}: {}", action, path, std::generic_category().message(code));
}

class PosixFile final : public io::File {
 public:
  static Result<std::shared_ptr<PosixFile>> open(const std::string& path, int flags) {
    const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, 0640);
    if (descriptor < 0) return file_error("open", path);
    return std::make_shared<PosixFile>(path, descriptor);
  }

  PosixFile(std::string path, int descriptor) : File(std::move(path)), descriptor_(descriptor) {}
  ~PosixFile() override { ::close(descriptor_); }

  [[nodiscard]] int descriptor() const { return descriptor_; }

  Result<uint64_t> size() const override {
    struct stat status {};
    if (::fstat(descriptor_, &status) != 0) return file_error("examine", path());
    return status.st_size;
  }

  Result<std::string> read_at(uint64_t position, size_t limit) const override {
    std::string bytes(limit, '\0');
    size_t have = 0;
    while (have < limit) {
      const ssize_t got = ::pread(descriptor_, &bytes[have], limit - have, off_t(position + have));
      if (got == 0) break;
      if (got < 0 && errno != EINTR) return file_error("read", path());
      if (got > 0) have += got;
    }
    bytes.resize(have);
    return bytes;
  }

  Status write_at(uint64_t position, std::string_view bytes) const override {
    while (!bytes.empty()) {
      const ssize_t taken = ::pwrite(descriptor_, bytes.data(), bytes.size(), off_t(position));
      if (taken < 0 && errno == EINTR) continue;
      if (taken < 0) return file_error("write", path());
      bytes.remove_prefix(taken);
      position += taken;
    }
    return {};
  }

  Status truncate(uint64_t size) const override {
    if (::ftruncate(descriptor_, off_t(size)) != 0) return file_error("truncate", path());
    return {};
  }

  Status reserve(uint64_t position, uint64_t bytes) const override {
    rlimit limit{};
    if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && position + bytes > limit.rlim_cur) {
      return file_error("extend", path(), EFBIG);
    }
    if (::fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, off_t(position), off_t(bytes)) == 0)
      return {};
    // On a file system that cannot reserve, the write itself finds out.
    if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) return file_error("extend", path());
    return {};
  }

  void discard_front(uint64_t bytes) const override {
    ::fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, off_t(bytes));
  }

  void start_writeback(uint64_t position, uint64_t bytes) const override {
    ::sync_file_range(descriptor_, off_t(position), off_t(bytes), SYNC_FILE_RANGE_WRITE);
  }

  Status sync() const override {
    if (::fdatasync(descriptor_) != 0) return file_error("fsync", path());
    return {};
  }

 private:
  const int descriptor_;
};

class PosixMapping final : public io::MappedFile {
 public:
  explicit PosixMapping(std::string_view bytes) : bytes_(bytes) {}
  PosixMapping(const PosixMapping&) = delete;
  ~PosixMapping() override {
    if (!bytes_.empty()) ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
  }

  [[nodiscard]] std::string_view bytes() const override { return bytes_; }
  void release(size_t bytes) const override {
    ::madvise(const_cast<char*>(bytes_.data()), std::min(bytes, bytes_.size()), MADV_DONTNEED);
  }

 private:
  const std::string_view bytes_;
};

class PosixDisk final : public io::Disk {
 public:
  Result<io::FilePtr> open(const std::string& path) override {
    return TRY(PosixFile::open(path, O_RDONLY));
  }

  Result<io::FilePtr> open_for_writing(const std::string& path) override {
    return TRY(PosixFile::open(path, O_RDWR));
  }

  Result<io::FilePtr> create(const std::string& path) override {
    return TRY(PosixFile::open(path, O_RDWR | O_CREAT | O_TRUNC));
  }

  Result<std::unique_ptr<io::MappedFile>> map(const std::string& path) override {
    const auto file = TRY(PosixFile::open(path, O_RDONLY));
    const uint64_t size = TRY(file->size());
    if (size == 0) return std::make_unique<PosixMapping>(std::string_view{});
    void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file->descriptor(), 0);
    if (start == MAP_FAILED) return file_error("read", path);
    ::madvise(start, size, MADV_SEQUENTIAL);
    return std::make_unique<PosixMapping>(std::string_view{static_cast<const char*>(start), size});
  }

  bool exists(const std::string& path) override {
    return ::access(path.c_str(), F_OK) == 0 || errno != ENOENT;
  }

  Status remove(const std::string& path) override {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) return file_error("remove", path);
    return {};
  }

  Status rename(const std::string& from, const std::string& to) override {
    if (::rename(from.c_str(), to.c_str()) != 0) return file_error("rename " + from + " to", to);
    return {};
  }

  Result<bool> create_folder(const std::string& path) override {
    if (::mkdir(path.c_str(), 0750) == 0) return true;
    if (errno != EEXIST) return file_error("create", path);
    return false;
  }

  Status sync_folder(const std::string& path) override {
    const auto folder = TRY(PosixFile::open(path, O_RDONLY));
    if (::fsync(folder->descriptor()) != 0) return file_error("fsync", path);
    return {};
  }

  Result<uint64_t> free_bytes(const std::string& folder) override {
    struct statvfs status {};
    if (::statvfs(folder.c_str(), &status) != 0) return file_error("examine", folder);
    return uint64_t{status.f_bavail} * status.f_frsize;
  }

  Result<io::FilePtr> lock_folder(const std::string& path) override {
    const std::optional<int> lock = TRY(runtime::lock_folder(path));
    if (!lock) return nullptr;
    return std::make_shared<PosixFile>(path, *lock);
  }

  Result<std::vector<std::string>> list_folder(const std::string& path) override {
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
};

}  // namespace

io::Disk& posix_disk() {
  static PosixDisk disk;
  return disk;
}

}  // namespace picket::node
