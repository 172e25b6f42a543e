#pragma once

#include <string>

#include "common/base/buffer.hpp"
#include "node/replication/local.hpp"

namespace picket::node::repl {

/// A replica's end of the connection to one primary, in one epoch. It dials until it is destroyed,
/// which is also how a node stops acknowledging. Keyspace thread only.
///
/// Invariant: it acknowledges only what is logged, and a lease only after noting it in
/// Local::granted_until. It never acknowledges a unit that it could not replay.
class Follower {
 public:
  enum class Phase : uint8_t { Waiting, Dialing, Greeting, Receiving, Installing, Streaming };

  struct Target {
    Address address;
    std::string cluster_id;
    uint64_t epoch = 0;

    bool operator==(const Target&) const = default;
  };

  Follower(Local& local, Target target);
  Follower(const Follower&) = delete;
  ~Follower();

  void on_connected();
  /// An Error means that the connection must be closed.
  Status on_message(const Message& message);
  void on_closed(std::string_view cause);
  void on_installed(const Status& outcome);

  /// Returns the time of its next attempt to connect, if it is waiting for that.
  Instant step();

  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] Phase phase() const { return phase_; }
  /// Why the connection last broke. Empty if it never did, or is up again.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  [[nodiscard]] Offset primary_end() const { return primary_end_; }
  [[nodiscard]] Duration silence() const { return local_.awake - last_heard_; }
  [[nodiscard]] Instant down_since() const { return down_since_; }
  [[nodiscard]] uint64_t snapshot_size() const { return snapshot_size_; }
  [[nodiscard]] uint64_t snapshot_received() const { return snapshot_received_; }

 private:
  Status on_chunk(const SnapshotChunk& chunk);
  Status on_data(const Data& data);
  Status on_audit(const Audit& audit);
  Status apply(std::string_view bytes);
  void disown_data(std::string evidence);
  void acknowledge();
  void send(const Message& message);
  void hang_up(std::string_view cause);

  Local& local_;
  const Target target_;
  Phase phase_ = Phase::Waiting;
  bool linked_ = false;  ///< kUpstream is open or being opened.
  bool greeted_ = false;
  Instant next_dial_;
  Duration backoff_{};
  Instant last_send_;
  Instant down_since_;
  Duration last_heard_{};  ///< On the Local::awake clock.
  std::string problem_;

  Offset received_ = 0;
  Offset primary_end_ = 0;
  Buffer partial_unit_;
  Buffer partial_probe_;
  Instant lease_end_;
  std::optional<Ack> last_ack_;
  uint64_t snapshot_size_ = 0;
  uint64_t snapshot_received_ = 0;
};

}  // namespace picket::node::repl
