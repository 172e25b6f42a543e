#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/result.hpp"

namespace picket::node {

/// An open file. Every Error names the path and the cause. It has no position of its own, so
/// threads may share it.
class File {
 public:
  /// Read-only; also opens a folder, to sync it.
  static Result<File> open(std::string path);
  static Result<File> open_for_writing(std::string path);
  /// Empties a file that is already there.
  static Result<File> create(std::string path);

  File(File&& other) noexcept
      : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~File();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Changes only path(), for a file that is about to be renamed.
  void call_it(std::string path) { path_ = std::move(path); }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  Result<uint64_t> size() const;

  /// Shorter than `limit` only at the end of the file.
  Result<std::string> read_at(uint64_t position, size_t limit) const;
  Status write_at(uint64_t position, std::string_view bytes) const;
  Status truncate(uint64_t size) const;
  /// Makes sure that writes to a range will find room, without changing the file's size.
  Status reserve(uint64_t position, uint64_t bytes) const;
  /// Starts writing a range to disk, so that a later sync() has little left to do.
  void start_writeback(uint64_t position, uint64_t bytes) const;
  Status sync() const;

 private:
  File(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}
  static Result<File> open(std::string path, int flags);

  std::string path_;
  int descriptor_;
};

/// A whole file as read-only memory.
class MappedFile {
 public:
  static Result<MappedFile> open(const std::string& path);
  MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  ~MappedFile();

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  /// Takes the first `bytes` out of the process's resident memory. They stay readable.
  void release(size_t bytes) const;

 private:
  explicit MappedFile(std::string_view bytes) : bytes_(bytes) {}

  std::string_view bytes_;
};

bool file_exists(const std::string& path);
/// Succeeds if the file is already gone.
Status remove_file(const std::string& path);
/// Renames within one folder, and syncs the folder.
Status rename_durably(const std::string& from, const std::string& to);
Status make_folder(const std::string& path);
Status sync_folder(const std::string& path);
/// The names in a folder, sorted; none if there is no such folder.
Result<std::vector<std::string>> list_folder(const std::string& path);

}  // namespace picket::node
