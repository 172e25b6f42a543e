#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "node/replication/local.hpp"

namespace picket::node::repl {

/// An encoded probe, to be sent when the stream has been sent up to `offset`.
struct Question {
  Offset offset = 0;
  std::string bytes;
};

/// The connection to one replica.
struct Feed {
  enum class Phase : uint8_t {
    Greeting,       ///< Its Hello has not come, or was not answered yet.
    NeedsSnapshot,  ///< The stream alone cannot bring it up to date.
    Snapshot,       ///< The snapshot is being made or sent.
    Loading,
    Streaming,
  };

  Phase phase = Phase::Greeting;
  std::optional<Hello> hello;
  Offset sent = 0;
  uint64_t snapshot_sent = 0;
  Ack ack;
  Instant last_send = Instant::min();
  Instant lease_asked = Instant::min();  ///< The `lease_end` that will answer the latest Data.
  /// It has acknowledged all that the stream held a moment ago, so waiting for it costs little.
  bool keeping_up = false;
  Offset chased = 0;  ///< The stream's end at `chase_began`.
  // These three are on the Local::awake clock.
  Duration chase_began{};
  Duration last_heard{};
  std::optional<Duration> owing_since;  ///< Since when it owes an answer and made no progress.
  /// A frame that is being timed: the `lease_end` that answers it, and when it left.
  std::optional<std::pair<Instant, Duration>> timed;
  Duration round_trip{};  ///< A running average.

  std::shared_ptr<const Question> question;  ///< Until it is sent.
  bool owes_verdict = false;
  std::optional<Verdict> verdict;
  /// It has disagreed with a probe, so its acknowledgements are worth nothing.
  bool differs = false;
};

/// Redis's counters of the same names.
struct SyncCounters {
  uint64_t full = 0;
  uint64_t partial_ok = 0;
  uint64_t partial_err = 0;
};

/// Brings replicas up to date and keeps them there: from the backlog, from older bytes on disk, or
/// with a snapshot first. It does not know who is waited for. Keyspace thread only.
/// Invariant: every byte that some connection has yet to be sent is retained, so a sync never
/// restarts because the backlog moved on.
class Feeds {
 public:
  static constexpr size_t kMaxFeeds = 64;
  /// A replica process that outruns Options::lag_limit this often is refused until it restarts.
  static constexpr int kMaxOverruns = 3;

  /// Whom this node feeds.
  struct Audience {
    std::string_view cluster_id;
    uint64_t epoch = 0;
    bool open = false;
  };

  explicit Feeds(Local& local) : local_(local) {}

  void on_stream(std::string_view bytes);
  void on_accepted(ConnectionId connection);
  /// An Error means that the connection must be closed.
  Status on_message(ConnectionId connection, const Message& message);
  void on_closed(ConnectionId connection) { feeds_.erase(connection); }
  void on_snapshot_made(Result<SnapshotFile> file);

  /// Answers each Hello, but leaves one that is ahead of `audience` for the topology to catch up.
  void greet(const Audience& audience);
  /// `is_counted_on` tells the nodes whose data a snapshot must not replace yet. Returns whether
  /// there is more to send at once.
  bool send(FunctionRef<bool(std::string_view node_id)> is_counted_on);
  /// Closes every connection that was answered.
  void dismiss();
  /// Sends Farewell to those that are streaming. Nothing may pass the gate afterwards.
  void bid_farewell();

  // For readers of the stream that are no replicas.

  /// Retains the stream from `offset` on, too.
  void keep_for_readers(std::optional<Offset> offset) {
    kept_for_readers_ = offset;
    retain();
  }
  /// Empty if the bytes are not there yet; a step follows. They last until the next call.
  Result<std::string_view> read(Offset offset, size_t limit);

  // For the Auditor.

  /// The connection must be streaming, and owe no verdict.
  void ask(ConnectionId connection, std::shared_ptr<const Question> question);
  std::optional<Verdict> take_verdict(ConnectionId connection) {
    return std::exchange(feeds_.at(connection).verdict, std::nullopt);
  }
  void drop_those_that_differ();

  [[nodiscard]] const Feed* find(const Member& member) const;
  [[nodiscard]] const std::map<ConnectionId, Feed>& all() const { return feeds_; }
  [[nodiscard]] const SyncCounters& counters() const { return counters_; }
  [[nodiscard]] Duration ping_period() const;

 private:
  Status on_ack(Feed& feed, const Ack& ack);
  static Status on_verdict(Feed& feed, const Verdict& verdict);
  void admit(Feed& feed);
  void keep_evicted(Offset at, std::string_view bytes);
  void retain();
  void report_supply();
  Status check_health(const Feed& feed);
  Status send_to(ConnectionId connection, Feed& feed);
  Status send_snapshot(ConnectionId connection, Feed& feed);
  Status send_stream(ConnectionId connection, Feed& feed);
  void send_data(ConnectionId connection, Feed& feed, std::string_view bytes);
  void send_question_if_due(ConnectionId connection, Feed& feed);
  /// Refuses and closes each connection for which `check` fails.
  void refuse_unless(FunctionRef<Status(ConnectionId, Feed&)> check);

  Local& local_;
  std::map<ConnectionId, Feed> feeds_;
  bool has_more_ = false;
  std::optional<Offset> retained_;
  std::optional<Offset> kept_for_readers_;
  /// Set while a snapshot is being made or sent. It is no older than this.
  std::optional<Offset> snapshot_floor_;
  std::optional<SnapshotFile> snapshot_;
  uint64_t last_snapshot_size_ = 0;
  Duration next_snapshot_{};  ///< After a failure, none is tried before this.
  std::map<std::string, std::pair<uint64_t, int>> overruns_;  ///< By node: incarnation and count.
  SyncCounters counters_;
};

}  // namespace picket::node::repl
