#pragma once

#include <deque>
#include <map>
#include <memory>

#include "common/io/loop.hpp"
#include "common/io/socket.hpp"
#include "node/replication/gate.hpp"
#include "node/txn/station.hpp"

namespace picket::node {

/// The connections over which one primary, during one epoch, speaks of transactions with the
/// others. It dials each when first asked for it. Keyspace thread only.
///
/// Invariant: a channel that stays open has lost no message, and its other end has been heard
/// lately.
class Peers final : public txn::Post {
 public:
  /// How often tick() is to be called.
  static constexpr Duration kTickPeriod = 50ms;

  struct Letter {
    txn::ChannelId from = txn::kNoChannel;
    /// None if the channel has closed. A Ping tells that it has opened.
    std::optional<txn::Message> message;
  };

  Peers(io::Loop& loop, Engine& engine);
  ~Peers();

  txn::ChannelId reach(const std::string& shard) override;
  void send(txn::ChannelId channel, txn::Message message) override;
  void vouch(txn::ChannelId channel, txn::Message message) override;

  /// Closes the channels to nodes that are no longer primaries.
  void follow(topology::TopologyPtr topology, std::string_view own_shard);
  /// Takes a connection that another primary has made.
  void adopt(io::Socket socket);
  std::optional<Letter> take_letter();
  /// Sends all that `gate` passes.
  void end_turn(const repl::Gate& gate);
  /// Closes silent channels and, if nothing `needs` them, those that have long been unused.
  void tick(bool needed);

  [[nodiscard]] bool is_empty() const { return channels_.empty(); }
  [[nodiscard]] bool awaits_gate() const { return !vouched_.empty(); }

 private:
  class Channel;
  struct Vouched {
    txn::ChannelId channel;
    txn::Message message;
    std::optional<repl::Ticket> ticket;  ///< Known once its turn has ended.
  };

  void deliver(Letter letter);
  void close(txn::ChannelId channel);

  io::Loop& loop_;
  Engine& engine_;
  topology::TopologyPtr topology_;
  std::string own_shard_;
  txn::ChannelId last_id_ = txn::kToSelf;
  std::map<txn::ChannelId, std::unique_ptr<Channel>> channels_;
  /// Those that this node has dialled, by shard.
  std::map<std::string, txn::ChannelId> dialled_;
  std::map<std::string, Instant> next_dial_;
  std::vector<txn::ChannelId> unflushed_;
  std::deque<Letter> inbox_;
  std::deque<Vouched> vouched_;
};

}  // namespace picket::node
