#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.hpp"

namespace picket::io {

/// An open file, which outlives its name. It has no position of its own, so threads may share it.
/// What is written survives a power cut only after sync().
class File {
 public:
  explicit File(std::string path) : path_(std::move(path)) {}
  File(const File&) = delete;
  virtual ~File() = default;

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Changes only path(), for a file that is about to be renamed.
  void call_it(std::string path) { path_ = std::move(path); }
  virtual Result<uint64_t> size() const = 0;

  /// Shorter than `limit` only at the end of the file.
  virtual Result<std::string> read_at(uint64_t position, size_t limit) const = 0;
  /// After an Error any part may have been written.
  virtual Status write_at(uint64_t position, std::string_view bytes) const = 0;
  virtual Status truncate(uint64_t size) const = 0;
  /// Makes sure that writes to a range will find room, without changing the file's size.
  virtual Status reserve(uint64_t position, uint64_t bytes) const = 0;
  /// Gives back, if it can, the room of the first `bytes`, which will not be read again.
  virtual void discard_front(uint64_t bytes) const = 0;
  /// Starts writing a range to disk, so that a later sync() has little left to do.
  virtual void start_writeback(uint64_t position, uint64_t bytes) const = 0;
  /// After an Error the unsynced bytes may be lost, even if the next call succeeds.
  virtual Status sync() const = 0;

 private:
  std::string path_;
};
using FilePtr = std::shared_ptr<File>;

/// A whole file as read-only memory.
class MappedFile {
 public:
  virtual ~MappedFile() = default;

  [[nodiscard]] virtual std::string_view bytes() const = 0;
  /// Takes the first `bytes` out of the process's resident memory. They stay readable.
  virtual void release(size_t bytes) const = 0;
};

/// Files and folders. A change to a name survives a power cut only once its folder is synced. Every
/// Error names the path and the cause. Any thread.
class Disk {
 public:
  /// Read-only.
  virtual Result<FilePtr> open(const std::string& path) = 0;
  virtual Result<FilePtr> open_for_writing(const std::string& path) = 0;
  /// Empties a file that is already there.
  virtual Result<FilePtr> create(const std::string& path) = 0;
  virtual Result<std::unique_ptr<MappedFile>> map(const std::string& path) = 0;
  /// A file that cannot be examined counts, so that opening it reports why.
  virtual bool exists(const std::string& path) = 0;
  /// Succeeds if the file is already gone.
  virtual Status remove(const std::string& path) = 0;
  /// Within one folder, replacing `to` in one step.
  virtual Status rename(const std::string& from, const std::string& to) = 0;

  /// Returns whether it is new.
  virtual Result<bool> create_folder(const std::string& path) = 0;
  virtual Status sync_folder(const std::string& path) = 0;
  /// The names in a folder, sorted; none if there is no such folder.
  virtual Result<std::vector<std::string>> list_folder(const std::string& path) = 0;
  /// The room that is left on the file system that holds `folder`.
  virtual Result<uint64_t> free_bytes(const std::string& folder) = 0;
  /// The folder is this caller's for as long as the result lives. Null if it is another's.
  virtual Result<FilePtr> lock_folder(const std::string& path) = 0;

  // These two also sync the folder that holds the new name.
  Status rename_durably(const std::string& from, const std::string& to);
  Status make_folder(const std::string& path);

 protected:
  ~Disk() = default;
};

}  // namespace picket::io
