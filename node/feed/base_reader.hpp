#pragma once

#include "common/topology/topology.hpp"
#include "node/persist/rdb/file_reader.hpp"

namespace picket::node::feed {

/// Reads a base as its bytes come, holding little more than the largest value.
class BaseReader {
 public:
  using TakeKey = FunctionRef<Status(int db, EntryPtr entry)>;

  /// Keys outside `owned` are passed over.
  explicit BaseReader(topology::Holdings owned) : owned_(std::move(owned)) {}

  /// Damage may show only with the last part.
  Status add(std::string_view part, bool is_last, TakeKey take);

  /// Both are known before the first key.
  [[nodiscard]] int rdb_version() const { return version_; }
  [[nodiscard]] const std::vector<std::string>& libraries() const { return libraries_; }

 private:
  const topology::Holdings owned_;
  int version_ = 0;
  std::vector<std::string> libraries_;
  /// A file's header, perhaps the number of a database, and from `unread_` on what is still to
  /// read.
  std::string window_;
  size_t unread_ = 0;
  size_t next_try_ = 0;
  int db_ = 0;
  uint64_t checksum_ = 0;
};

}  // namespace picket::node::feed
