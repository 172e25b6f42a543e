#pragma once

#include <bitset>
#include <deque>
#include <functional>
#include <string>
#include <string_view>

#include "cli/data/selection.hpp"
#include "cli/remote/server.hpp"
#include "common/base/function_ref.hpp"
#include "node/feed/libraries.hpp"
#include "node/store/entry.hpp"

namespace picket::cli {

/// Where an import goes: a proxy, or a standalone node. Commands are pipelined, so a failure shows
/// in a later call. Every `db` is the source's number. One thread.
///
/// Invariant: unless it is merging, it writes only to databases that were empty at the start.
class ImportTarget {
 public:
  /// Takes the error that a command got, or nothing. Returning an Error ends the import.
  using OnReply = std::function<Status(std::string_view error)>;

  static Result<ImportTarget> open(const Endpoint& endpoint, Selection selection, bool merging);

  [[nodiscard]] const Endpoint& endpoint() const { return server_->endpoint(); }
  [[nodiscard]] const Selection& selection() const { return selection_; }
  [[nodiscard]] bool is_merging() const { return merging_; }
  /// Returns the target's number for a database that is about to get keys, if it may.
  Result<int> claim(int db);
  [[nodiscard]] bool has_claimed(int db) const { return db < kDatabaseCount && claimed_[db]; }

  Status send(int db, Args words, OnReply on_reply);
  /// For a command that must succeed. `what` names it in the Error.
  Status require(int db, Args words, std::string what);
  /// The same for a command that concerns no database.
  Status require(Args words, std::string what);
  /// Replaces a key by a payload of DUMP.
  Status restore(int db, std::string_view key, UnixMillis deadline, std::string_view payload);
  Status copy(int db, const node::Entry& entry);
  Status erase(int db, std::string_view key);
  Status erase_if(int db, FunctionRef<bool(std::string_view key)> unwanted);
  /// Loads these, and deletes the others that this import has loaded.
  Status set_libraries(const node::feed::Libraries& wanted);
  /// Waits for every reply.
  Status settle();

  [[nodiscard]] uint64_t keys_copied() const { return keys_copied_; }
  /// Fails if the target has evicted keys since open().
  Status check_room();

 private:
  ImportTarget() = default;
  Status examine_databases();
  Status enqueue(Args words, OnReply on_reply);
  uint64_t evictions();

  std::unique_ptr<RemoteServer> server_;
  Selection selection_;
  bool merging_ = false;
  int database_count_ = 1;                ///< The target's.
  std::bitset<kDatabaseCount> occupied_;  ///< By the target's numbers.
  std::bitset<kDatabaseCount> claimed_;
  std::deque<OnReply> unanswered_;
  int selected_ = 0;
  node::feed::Libraries loaded_;
  uint64_t keys_copied_ = 0;
  uint64_t evictions_at_start_ = 0;
};

}  // namespace picket::cli
