#pragma once

#include <unordered_set>

#include "node/archive/folder.hpp"
#include "node/feed/bare_engine.hpp"
#include "node/feed/base_reader.hpp"

namespace picket::node::archive {

/// Hears how many of how many steps are done. An Error ends the work.
using OnProgress = std::function<Status(std::string_view stage, uint64_t done, uint64_t total)>;

/// Visits the changes of a series up to `until`, and fails at any damage among them.
Status for_each_change(const Folder& folder, const Series& series, Time until,
                       const OnProgress& on_progress,
                       FunctionRef<Status(const feed::Change&)> visit);

/// The cluster's data at one time. It holds in memory only the keys that changes have touched, and
/// reads the others from the bases as they are visited. That of a standby is as after its cut-over.
///
/// Invariant: once load() has succeeded, every file that is needed has been found whole.
class Cut {
 public:
  /// `series` covers `time`. It and `folder` must outlive the cut.
  Cut(const io::Clock& clock, const Folder& folder, const Series& series, Time time,
      OnProgress on_progress);

  Status load();

  [[nodiscard]] const feed::Libraries& libraries() { return touched_.libraries(); }
  /// The oldest version of RDB that is sure to have a form for each value.
  [[nodiscard]] int rdb_version() const { return rdb_version_; }

  /// Visits each key once, also if it has expired. First come those that are `is_from_base`, always
  /// in the same order.
  using Visit = FunctionRef<Status(int db, const Entry& entry, bool is_from_base)>;
  Status for_each_key(Visit visit);

 private:
  void note(const feed::Change& change);
  Status read_bases(std::string_view stage, bool reads_keys, feed::BaseReader::TakeKey take);
  Status replay(const feed::Change& change);
  [[nodiscard]] bool is_touched(std::string_view key) const;

  const Folder& folder_;
  const Series& series_;
  const Time time_;
  const OnProgress on_progress_;
  int rdb_version_ = rdb::kSharedVersion;
  /// Hashes of the names that changes use, in whatever database.
  std::unordered_set<uint64_t> names_;
  bool touches_any_key_ = false;
  topology::Holdings flushed_;
  std::vector<std::string> base_libraries_;
  feed::BareEngine touched_;
};

}  // namespace picket::node::archive
