#pragma once

#include <memory>

#include "node/txn/layout.hpp"
#include "node/txn/ledger.hpp"

namespace picket::node::txn {

/// Names one connection between two primaries. Its messages arrive in order, or it closes.
using ChannelId = uint64_t;
inline constexpr ChannelId kNoChannel = 0;
inline constexpr ChannelId kToSelf = 1;

/// Carries messages. None is delivered during a call, and one for a closed channel is dropped.
class Post {
 public:
  /// The channel to that shard's primary. While there is none, one is being sought.
  virtual ChannelId reach(const std::string& shard) = 0;
  virtual void send(ChannelId channel, Message message) = 0;
  /// Sends it once all that this node has written so far survives any failover, and this node is
  /// known to have been the primary until now. That holds under any `durability`.
  virtual void vouch(ChannelId channel, Message message) = 0;

 protected:
  ~Post() = default;
};

/// What the parts of one primary's share in transactions have in common, during one epoch.
struct Station {
  /// Whether this shard has all of it, and it is not about to move.
  [[nodiscard]] bool serves(const Claim& claim) const {
    bool is_here = !overlaps(claim, closed);
    layout->for_each_owner(claim, [&](ShardIndex owner) { is_here &= owner == layout->self(); });
    return is_here;
  }
  [[nodiscard]] const std::string& own_name() const { return layout->name(layout->self()); }
  [[nodiscard]] Instant now() const { return engine.host().now(); }
  [[nodiscard]] UnixMillis clock() const { return to_millis(engine.host().unix_time()); }
  /// Whether it may add to the stream: not during a pause or a hand-over.
  [[nodiscard]] bool may_write() const { return engine.may_remove_keys(); }

  Engine& engine;
  Post& post;
  Ledger& ledger;
  std::string cluster;
  uint64_t topology_version = 0;
  std::shared_ptr<const Layout> layout;
  /// A batch that is sealed for a move, or is about to be.
  topology::Holdings closed;
  /// What expired before then may have expired on another node.
  UnixMillis serves_since = 0;
};

}  // namespace picket::node::txn
