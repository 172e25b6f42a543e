#pragma once

#include <optional>

#include "common/resp/request_parser.hpp"
#include "node/core/placement/view.hpp"
#include "node/core/replication/replication.hpp"

namespace picket::node {

/// The parts of a primary that its outlets draw on.
struct Supply {
  io::Loop& loop;
  Engine& engine;
  Persistence& persistence;
  Replication& replication;
  const ClusterView& view;

  /// The end of what no failover and no restart takes back, whatever `durability` is.
  [[nodiscard]] repl::Offset released() const;
  [[nodiscard]] const repl::History& history() const { return replication.core().local().history; }
  /// Whether the stream at `offset` can still be read.
  [[nodiscard]] bool has(repl::Offset offset) const;
  /// Adds a unit that changes nothing, if that may be done now.
  [[nodiscard]] bool mark_time() const;
};

/// A connection on which a primary sends a snapshot, or its stream, to someone who is no copy of
/// the shard. Keyspace thread only.
///
/// Invariant: it sends only what is released, and holds little more than one step's bytes.
class Outlet : private io::Socket::Handler {
 public:
  Outlet(const Supply& supply, io::Socket socket);
  virtual ~Outlet();

  /// Sends what it can. The stream must be stamped. After an Error, whose text begins with a code,
  /// it is over.
  Status step();
  /// Tells the other side of that Error, if its protocol has a way.
  virtual void say_why(std::string_view /*error*/) {}

  /// Whether the next turn should bring another step.
  [[nodiscard]] bool is_behind() const { return is_behind_; }
  /// From where the stream must be kept for it.
  [[nodiscard]] virtual repl::Offset needs_from() const { return sent_; }
  /// Whether that holds for a while after it is over.
  [[nodiscard]] virtual bool will_return() const { return false; }
  [[nodiscard]] const std::string& name() const { return name_; }

 protected:
  /// Its share of a turn, so that it does not hold up clients.
  static constexpr size_t kBytesPerStep = 256 << 10;
  using Write = FunctionRef<Status(std::string_view)>;

  virtual Status hear(Args words) = 0;
  virtual Status send() = 0;

  void request_snapshot();
  /// Null until it is made, and all of it is released.
  [[nodiscard]] const SnapshotFile* snapshot() const;
  /// Returns whether the whole snapshot has been sent.
  Result<bool> send_snapshot(Write write);
  /// Sends towards `end`. Returns whether that is reached.
  Result<bool> send_stream(repl::Offset end, Write write);
  [[nodiscard]] resp::Writer out() { return resp::Writer{socket_.output()}; }
  void flush() { socket_.flush(); }
  /// Whether the other side should be shown that this one is alive.
  [[nodiscard]] bool has_been_silent() const { return supply_.loop.now() > last_send_ + 1s; }

  const Supply& supply_;
  repl::Offset sent_ = supply_.engine.stream().offset();

 private:
  struct Sending;

  void on_input() override;
  void on_drained() override;
  void on_closed(std::string_view cause) override;
  Status hear_all();
  /// Notes that there is more to send, and returns whether that may be done in this step.
  bool may_send_more();

  io::Socket socket_;
  const std::string name_ = socket_.remote().text();
  resp::RequestParser parser_;
  std::string ending_;
  bool is_behind_ = false;
  uint64_t step_began_at_ = 0;
  uint64_t taken_ = 0;
  Instant last_send_ = Instant::min();
  Instant last_sign_of_life_ = supply_.loop.now();
  std::optional<Persistence::RequestId> request_;
  std::unique_ptr<Sending> sending_;
  uint64_t snapshot_bytes_ = 0;
};

}  // namespace picket::node
