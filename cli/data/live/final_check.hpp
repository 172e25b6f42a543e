#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/data/import_target.hpp"
#include "cli/remote/store.hpp"
#include "cli/verify/findings.hpp"
#include "node/store/database.hpp"

namespace picket::cli {

/// Compares the target with fresh snapshots of the source, which is how a login that may not SCAN
/// gets to see every key. One thread.
///
/// It copies a key again where following could not have kept it right. Any other difference is a
/// finding: something else has written to the target, and that is not overwritten.
class FinalCheck {
 public:
  struct Options {
    /// The slots whose keys the streams do not describe in full.
    node::SlotMask unsure;
    /// Called often. An Error ends the check.
    std::function<Status()> keep_alive;
  };

  /// `copy` is the target, for reading.
  FinalCheck(RemoteStore& source, RemoteStore& copy, ImportTarget& target, Options options);

  /// Of the snapshot's keys, only those that `serves` accepts are compared.
  Status compare_snapshot(const std::string& path, FunctionRef<bool(int db, Slot)> serves);
  /// For a target that had no keys of its own.
  Status find_extra_keys();
  /// Fails if anything differed.
  Status conclude();

 private:
  Status compare_batch();
  Status drop_extras(std::span<const std::string> keys);
  Status judge(std::string_view key, const node::Entry* original, const node::Entry* copied);

  RemoteStore& source_;
  RemoteStore& copy_;
  ImportTarget& target_;
  const Options options_;
  Findings findings_{"the source", "the target"};
  /// Keys of the source's database `db_` that wait to be compared.
  std::vector<node::EntryPtr> batch_;
  size_t batch_bytes_ = 0;
  int db_ = 0;
  std::set<std::string> libraries_;
  uint64_t mended_ = 0;
};

}  // namespace picket::cli
