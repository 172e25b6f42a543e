#pragma once

#include <memory>
#include <string_view>

#include "common/base/text.hpp"
#include "node/store/dataset.hpp"

namespace picket::node {

/// Something that the keyspace no longer holds. Dropping the last copy frees it, on any thread.
using Garbage = std::shared_ptr<const void>;

/// Hears of what the keyspace does by itself, beyond what a command asked for.
class KeyspaceObserver {
 public:
  virtual void on_created(int db, std::string_view key) = 0;
  virtual void on_missed(int db, std::string_view key) = 0;
  virtual void on_expired(int db, std::string_view key) = 0;
  /// `emptied` tells that they were the last, and the key went too.
  virtual void on_fields_expired(int db, std::string_view key, Args fields, bool emptied) = 0;
  /// Takes what is too slow to free on the keyspace thread.
  virtual void discard(Garbage garbage) = 0;

 protected:
  ~KeyspaceObserver() = default;
};

/// Lets a running snapshot keep the keyspace's state as of its start. An entry is *unsaved* while
/// its stamp is not Keyspace::stamp(); the snapshot sets the stamp once it has all of the entry.
///
/// SWAPDB exchanges datasets between databases, so the snapshot goes by the Dataset that each
/// database had at the start.
class SnapshotHook {
 public:
  /// An unsaved entry is about to change or move: save it, or the rest of it, now.
  virtual void save_now(const Dataset& from, const Entry& entry) = 0;
  /// An unsaved entry left the keyspace unchanged, and is now the snapshot's.
  virtual void adopt(const Dataset& from, EntryPtr entry) = 0;
  /// A whole dataset was flushed. It no longer changes.
  virtual void adopt(std::shared_ptr<const Dataset> flushed) = 0;
  /// Asked before a client's write to an unsaved entry starts. Return true to make that client
  /// wait while the entry is saved in chunks; it is asked again after Holds::retry_postponed().
  virtual bool postpones_write(const Dataset& from, const Entry& entry) = 0;

 protected:
  ~SnapshotHook() = default;
};

}  // namespace picket::node
