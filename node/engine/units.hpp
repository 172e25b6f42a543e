#pragma once

#include "common/topology/features.hpp"
#include "node/engine/effect_stream.hpp"
#include "node/engine/holds.hpp"
#include "node/engine/host.hpp"

namespace picket::node {

/// Opens and closes units: the steps that change the keyspace and the stream together, at one
/// instant. It notes on each session what the output of its units depends on.
///
/// Invariant: at most one unit is open. While none is, the keyspace is exactly what the stream
/// makes it, unless has_own_writes.
class Units {
 public:
  Units(Host& host, Keyspace& keyspace, EffectStream& stream, Holds& holds)
      : host_(host), keyspace_(keyspace), stream_(stream), holds_(holds) {}

  /// `session` is null for what the node does by itself.
  void open(Session* session);
  void close();
  [[nodiscard]] bool is_open() const { return open_; }
  [[nodiscard]] Session* session() const { return session_; }
  void forget(const Session& session) {
    if (session_ == &session) session_ = nullptr;
  }
  /// Where to write a message that answers no request. Use it at once and for one message.
  resp::Writer push_to(Session& session);

  /// Reads both clocks. Units go by the last reading, so that a batch of requests costs one.
  void refresh_time();
  /// Reads the one clock that tells how long a command took.
  Instant read_clock() { return now_ = host_.now(); }
  [[nodiscard]] Instant now() const { return now_; }

  void set_replica(bool replica) { replica_ = replica; }
  [[nodiscard]] bool is_replica() const { return replica_; }
  /// Whether a unit may expire and evict keys now.
  [[nodiscard]] bool may_remove_keys() const { return !replica_ && !holds_.any(); }
  /// Whether the node may add records of its own to the stream now.
  [[nodiscard]] bool may_record() const {
    return !replica_ && !open_ && !holds_.is_held_by(Holder::Replication) &&
           !holds_.is_held_by(Holder::Persistence);
  }
  /// In which this node is a cluster's primary; otherwise 0. Output is marked with it.
  uint64_t epoch = 0;
  /// A replica has changed its data by itself. Its stream stays its primary's, and lacks that.
  bool has_own_writes = false;
  /// What this shard owns, as the record before a flush says it; empty if none is to be written.
  std::string scope;
  /// What a unit may store and put on the stream.
  topology::FeatureLevel feature_level = topology::kTopFeatureLevel;

 private:
  Host& host_;
  Keyspace& keyspace_;
  EffectStream& stream_;
  Holds& holds_;

  Instant now_;
  Duration unix_minus_boot_{};
  bool replica_ = false;
  bool open_ = false;
  Session* session_ = nullptr;
  /// Messages for that session, which must not land inside its reply.
  Buffer deferred_pushes_;
};

}  // namespace picket::node
