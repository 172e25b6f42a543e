#pragma once

#include <map>

#include "node/txn/station.hpp"

namespace picket::node::txn {

/// The home's side of a command that blocks across shards: its places in the lines of its keys.
/// Destroying it gives them up.
class Vigil {
 public:
  /// `number` names it in messages.
  Vigil(Station& station, uint64_t number) : station_(station), number_(number) {}
  Vigil(const Vigil&) = delete;
  ~Vigil() { leave(); }

  /// The command is about to look at its keys again.
  void begin_turn();
  /// It has found nothing, and waits. Returns false if some shard cannot be asked just now.
  bool rest(const Call& call);
  /// Whether it should look again.
  [[nodiscard]] bool is_woken() const;
  /// Whether it had a place, and must take all anew.
  [[nodiscard]] bool is_lost() const { return is_lost_; }

  void on(ChannelId from, const Wake& wake);
  void on_closed(ChannelId channel) { is_lost_ |= places_.contains(channel); }

 private:
  enum class Place : uint8_t { Waiting, Woken, InTurn };

  bool take_places(const Call& call);
  void leave();

  Station& station_;
  const uint64_t number_;
  std::map<ChannelId, Place> places_;
  bool is_lost_ = false;
};

}  // namespace picket::node::txn
