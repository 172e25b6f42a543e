#pragma once

#include <string>

#include "common/io/disk.hpp"
#include "node/feed/bookmark.hpp"

/// Archives of the change feed. docs/reference/formats.md has the format, in which the order of the
/// fields below is a part. One thread.
namespace picket::node::archive {

using feed::Time;

inline constexpr uint32_t kVersion = 1;

struct StoredBase {
  std::string shard;
  std::string owned;  ///< As topology::holdings_text() gives it.
  uint64_t parcels = 0;
  uint64_t bytes = 0;
};

/// A base of each shard, and the changes that follow them. It needs no other series.
struct Series {
  [[nodiscard]] std::string base_name(size_t base, uint64_t parcel) const;
  [[nodiscard]] std::string changes_name(uint64_t parcel) const;
  [[nodiscard]] uint64_t base_bytes() const;

  std::string id;  ///< Sixteen hex digits, with which the names of its files begin.
  Time from = 0;   ///< It covers the times from this...
  Time until = 0;  ///< ...to this.
  std::vector<StoredBase> bases;
  uint64_t change_parcels = 0;
  uint64_t change_bytes = 0;
  Time last_parcel_ends = 0;
};

struct Manifest {
  std::vector<Series> series;  ///< The oldest first.
  feed::Bookmark bookmark;     ///< The end of the last.
};

/// A parcel of changes. It holds those that are later than the end of the one before, or than 0.
struct ChangeParcel {
  Time after = 0;
  Time until = 0;
  std::string changes;
};

/// The files of an archive, each of which is compressed, and checksummed together with its name.
class Folder {
 public:
  /// No file is larger, before compression.
  static constexpr uint64_t kMaxFileBytes = uint64_t{16} << 30;

  Folder(io::Disk& disk, std::string path) : disk_(disk), path_(std::move(path)) {}

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] io::Disk& disk() const { return disk_; }
  [[nodiscard]] bool has_manifest() const;

  Result<Manifest> read_manifest() const;
  Result<ChangeParcel> read_changes(const std::string& name) const;
  Result<std::string> read(const std::string& name) const;
  /// As read(), but only checks.
  Status verify(const std::string& name) const;

  /// Makes this and every file that was written before outlast a power cut.
  Status write_manifest(const Manifest& manifest) const;
  Status write_changes(const std::string& name, const ChangeParcel& parcel) const;
  Status write(const std::string& name, std::string_view bytes) const;
  /// The names of the files that look like some series'.
  Result<std::vector<std::string>> parcel_names() const;
  Status remove(const std::string& name) const { return disk_.remove(path_of(name)); }

 private:
  [[nodiscard]] std::string path_of(const std::string& name) const { return path_ + "/" + name; }
  Result<std::string> read_compressed(const std::string& name) const;
  Status write_as(const std::string& file_name, const std::string& name,
                  std::string_view bytes) const;

  io::Disk& disk_;
  const std::string path_;
};

}  // namespace picket::node::archive
