#pragma once

#include <memory>

#include "node/replication/replicator.hpp"
#include "tests/sim/mover.hpp"

namespace picket::sim {

/// The shipped Replicator on a simulated machine, with a disk, links and clients.
class Node final : public Process, private repl::Host {
 public:
  Node(Cluster& cluster, uint16_t own_port, size_t shard);

  void start();
  /// Loses what was not written to the log.
  void crash();
  /// Loses what was not fsynced.
  void lose_power();
  /// Comes back as a new node under the old name.
  void wipe();
  /// While the disk is full, clients' writes are refused and the log takes nothing.
  void fill_disk(Duration span);
  /// SIGTERM.
  void stop();

  /// Runs a client's write or read, if this node thinks that it may.
  void serve(Key key, bool write);
  [[nodiscard]] bool is_news(const topology::Topology& topology) const;
  void on_topology(const topology::TopologyPtr& topology);
  void request_turn();

  [[nodiscard]] size_t shard() const { return shard_; }
  [[nodiscard]] topology::Report report() const;
  [[nodiscard]] const topology::Member& member() const { return member_; }
  [[nodiscard]] std::string_view data() const { return store_.stream(); }
  [[nodiscard]] Mover& mover() { return *mover_; }
  [[nodiscard]] const repl::Replicator& core() const { return *core_; }

 private:
  /// One direction of a TCP connection. An empty segment closes it.
  struct Pipe {
    Node* from;
    Node* to;
    uint64_t to_life;
    repl::LinkId link;  ///< At the receiver.
    std::deque<std::pair<Duration, std::string>> segments;
    std::string input;
  };
  struct Link {
    std::shared_ptr<Pipe> in;
    std::shared_ptr<Pipe> out;
  };
  struct HeldReply {
    repl::Ticket ticket;
    Key key = 0;
    Value value = 0;
    Value required = 0;
  };

  void dial(const Address& address) override;
  void send(repl::LinkId link, const repl::Message& message) override;
  [[nodiscard]] bool congested(repl::LinkId link) const override;
  void close(repl::LinkId link) override;
  void ask_sentinels(topology::Request request) override;
  void set_role(repl::Role role) override;
  void hold_commands(bool on) override { holding_ = on; }
  repl::Offset write_marker(const repl::Epoch& epoch) override;
  Result<size_t> apply(std::string_view bytes) override;
  [[nodiscard]] repl::LogState log_state() const override;
  void sync_log() override;
  void retain(std::optional<repl::Offset> offset) override { retained_ = offset; }
  Status spill(repl::Offset offset, std::string_view bytes) override;
  Result<std::string_view> read_stream(repl::Offset offset, size_t limit) override;
  void make_snapshot() override;
  Result<std::string_view> read_snapshot(uint64_t at, size_t limit) override;
  void drop_snapshot() override { ++snapshot_serial_; }
  Status store_snapshot(uint64_t at, std::string_view bytes) override;
  void discard_stored_snapshot() override { incoming_snapshot_.clear(); }
  void install_snapshot(repl::Offset offset) override;

  [[nodiscard]] Instant now() const { return world_.clock_of(*this); }
  [[nodiscard]] bool disk_full() const { return world_.elapsed() < full_until_; }
  void end_turn();
  void release_replies();
  void write_log();
  void do_chores();
  void try_connecting(Node& peer, uint64_t attempt);
  void transmit(const std::shared_ptr<Pipe>& pipe, std::string bytes);
  void receive(const std::shared_ptr<Pipe>& pipe);

  Cluster& cluster_;
  World& world_;
  const size_t shard_;

  // What outlives the process, with the stream up to `written_`.
  topology::Member member_;
  uint64_t clean_incarnation_ = 0;
  Store store_;
  repl::Offset log_start_ = 0;
  repl::Offset written_ = 0;
  repl::Offset synced_ = 0;
  Duration full_until_{};

  topology::TopologyPtr topology_;
  topology::Holdings owned_;
  repl::Offset handed_on_ = 0;
  repl::Offset spilled_ = 0;
  std::optional<repl::Offset> retained_;
  bool serving_ = false;
  bool holding_ = false;
  bool turn_requested_ = false;
  Instant wake_at_;
  std::deque<HeldReply> held_;
  std::map<repl::LinkId, Link> links_;
  repl::LinkId last_link_ = 0;
  uint64_t dial_serial_ = 0;
  uint64_t snapshot_serial_ = 0;
  uint64_t installs_ = 0;
  std::string outgoing_snapshot_;
  std::string incoming_snapshot_;
  std::optional<repl::Replicator> core_;
  std::optional<Mover> mover_;
};

}  // namespace picket::sim
