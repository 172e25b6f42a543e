#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/topology/requests.hpp"
#include "node/replication/gate.hpp"

/// The decisions that make a move safe, without keys, sockets or clocks: the server and the
/// simulator both follow them. Keyspace thread only.
namespace picket::node::migration {

/// What a topology asks of one node. It points into that topology.
struct Duties {
  Duties() = default;
  Duties(const topology::Topology& topology, const topology::Shard& shard, bool is_primary);

  [[nodiscard]] bool sends(uint64_t attempt) const;
  [[nodiscard]] bool receives(uint64_t attempt) const;
  /// What the node must delete. An incoming batch is among it until its import has begun.
  [[nodiscard]] topology::Holdings leftovers(bool importing) const;

  bool primary = false;
  topology::Holdings hidden;
  const topology::Move* outgoing = nullptr;
  const topology::Move* incoming = nullptr;  ///< Until it is handed off.
};

/// The source's way through one attempt.
/// Invariant: once the hand-off has been asked for, only a commit ends the seal.
class Sending {
 public:
  enum class Phase : uint8_t { Opening, Copying, Sealed, HandingOff, Asking, Ending };

  explicit Sending(topology::Attempt attempt) : attempt_(std::move(attempt)) {}

  void on_begun() { phase_ = Phase::Copying; }
  /// No command may touch the batch from now on. `end` is that of the source's stream.
  void seal(repl::Offset end);
  /// Returns the request for the hand-off, once, when that is safe. `target_ready` says that the
  /// target has answered END, and `replicated` tells what the source's own in-sync set has.
  [[nodiscard]] std::optional<topology::HandOff> hand_off(bool target_ready,
                                                          const repl::Gate& replicated);
  /// Returns whether that is news.
  bool on_handed_off();
  [[nodiscard]] bool may_abandon() const { return phase_ < Phase::HandingOff; }
  void abandon();

  [[nodiscard]] const topology::Attempt& attempt() const { return attempt_; }
  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] std::string_view phase_name() const;
  [[nodiscard]] bool is_sealed() const;

 private:
  topology::Attempt attempt_;
  Phase phase_ = Phase::Opening;
  repl::Offset sealed_at_ = 0;
};

/// The target's way through one attempt.
class Receiving {
 public:
  /// END has come. `end` is that of the target's stream.
  void seal(repl::Offset end) { sealed_at_ = end; }

  /// From END on the batch may become this shard's at any moment, so requests for it wait.
  [[nodiscard]] bool is_sealed() const { return sealed_at_.has_value(); }
  /// Whether END may be answered. `replicated` tells what the in-sync set has.
  [[nodiscard]] bool is_ready(const repl::Gate& replicated) const;

 private:
  std::optional<repl::Offset> sealed_at_;
};

}  // namespace picket::node::migration
