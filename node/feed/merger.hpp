#pragma once

#include <map>
#include <set>

#include "node/feed/track.hpp"

namespace picket::node::feed {

/// Puts the tracks of all shards in the order of their times. It decides; Reader brings the bytes.
///
/// Invariant: a change is passed on only when no shard can have an earlier one to come, and all the
/// parts of a transaction across shards at the time of its decision. So the changes up to any time
/// are a state that the cluster has been in. From one bookmark the order is always the same.
class Merger {
 public:
  explicit Merger(Bookmark from);

  /// For a shard whose base holds this ledger. Call it before anything else.
  Status add_ledger(const std::string& shard, std::string_view saved);
  /// Null if the shard is not followed.
  [[nodiscard]] Track* track(const std::string& shard);
  /// Follows a shard from `start`, or starts again with one that has sent nothing yet.
  void follow(Place start);
  /// The shard has left the cluster. Fails if the feed lacks some of its writes.
  Status retire(const std::string& shard);
  [[nodiscard]] std::vector<std::string> followed() const;

  /// The next changes, until they pass `bytes`. Fails if the feed has a gap after time().
  Result<std::string> take(size_t bytes);
  [[nodiscard]] Time time() const { return time_; }
  /// The latest time that any shard has reached.
  [[nodiscard]] Time latest_time() const;
  [[nodiscard]] Bookmark bookmark() const;

 private:
  using Tracks = std::map<std::string, Track>;

  [[nodiscard]] Time limit() const;
  Tracks::iterator earliest(Time limit);
  [[nodiscard]] Status check_hand_offs(const Track::Moment& moment) const;
  Status pass_on(const std::string& shard, Track::Piece piece, std::string& out);
  Status note(const std::string& shard, const txn::Prepared& prepared);
  /// Adds to `out` the changes of each promise that `is_decided`.
  void keep_promises(FunctionRef<bool(const txn::Id&)> is_decided, std::string& out);

  const std::string cluster_;
  Time time_;
  Tracks tracks_;
  std::set<std::string> retired_;
  std::map<std::pair<txn::Id, std::string>, Promise> promises_;
  std::set<txn::Id> decided_;
};

}  // namespace picket::node::feed
