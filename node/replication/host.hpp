#pragma once

#include <optional>
#include <string_view>

#include "common/base/address.hpp"
#include "common/base/result.hpp"
#include "common/topology/requests.hpp"
#include "node/replication/history.hpp"
#include "node/replication/wire.hpp"

namespace picket::node::repl {

/// The host numbers the connections of this node's replicas from 1.
using ConnectionId = uint64_t;
/// The connection to this node's primary.
inline constexpr ConnectionId kUpstream = 0;

enum class Role : uint8_t { Replica, Primary };

struct LogState {
  bool enabled = false;
  Offset start = 0;  ///< The oldest byte still on disk.
  Offset written = 0;
  Offset synced = 0;
  /// Clients' writes are refused because of the disk, which can happen without a log too.
  bool failing = false;
};

struct SnapshotFile {
  Offset offset = 0;  ///< It holds the stream up to here.
  uint64_t size = 0;
};

/// Everything that replication does to the world: the server implements it with sockets and files,
/// and the simulator with queues. A host decides nothing, and never calls the Replicator from
/// inside one of these methods. Whatever ends later comes back as one of the Replicator's events.
class Host {
 public:
  /// Opens kUpstream: on_connected() or on_closed() follows.
  virtual void dial(const Address& address) = 0;
  virtual void send(ConnectionId connection, const Message& message) = 0;
  /// Whether the peer has yet to take some bytes. A step follows when that ends.
  [[nodiscard]] virtual bool congested(ConnectionId connection) const = 0;
  /// No event of this connection follows.
  virtual void close(ConnectionId connection) = 0;
  /// May be lost, delayed or repeated. The answer is a later topology.
  virtual void ask_sentinels(topology::Request request) = 0;

  /// Has a step follow soon.
  virtual void request_step() = 0;

  /// On leaving Role::Primary, closes every connection whose output has not passed the gate.
  virtual void set_role(Role role) = 0;
  /// While on, commands that touch data wait, and nothing is added to the stream.
  virtual void hold_commands(bool on) = 0;
  /// Adds the epoch's marker to the stream. Returns the stream's new end.
  virtual Offset write_marker(const Epoch& epoch) = 0;
  /// Executes the whole units at the front of `bytes`, adds them to the stream and returns their
  /// length. The next call starts with the rest, unless kUpstream was closed in between. An Error
  /// means that one of them could not be executed as its primary did.
  virtual Result<size_t> apply(std::string_view bytes) = 0;

  /// Whether the data holds writes that this node took as a replica, which no stream has.
  [[nodiscard]] virtual bool has_own_writes() const = 0;
  /// Makes those part of the data that the stream goes on from.
  virtual void adopt_own_writes() = 0;

  [[nodiscard]] virtual LogState log_state() const = 0;
  /// Starts an fsync of all that is written.
  virtual void sync_log() = 0;
  /// Keeps the stream from `offset` on readable, or nothing.
  virtual void retain(std::optional<Offset> offset) = 0;
  /// Stores retained bytes that leave the backlog of a node without a log.
  virtual Status spill(Offset offset, std::string_view bytes) = 0;
  /// Reads from the log or the spill. Empty if the bytes are not there yet; a step follows.
  virtual Result<std::string_view> read_stream(Offset offset, size_t limit) = 0;

  /// Starts a snapshot no older than the stream's end: on_snapshot_made() follows.
  virtual void make_snapshot() = 0;
  /// Empty if the bytes are not there yet; a step follows.
  virtual Result<std::string_view> read_snapshot(uint64_t at, size_t limit) = 0;
  /// Cancels or deletes it.
  virtual void drop_snapshot() = 0;

  /// Writes a received snapshot beside the node's data. A part at 0 starts a new file.
  virtual Status store_snapshot(uint64_t at, std::string_view bytes) = 0;
  virtual void discard_stored_snapshot() = 0;
  /// Atomically replaces the data, the history and the log: on_snapshot_installed() follows.
  virtual void install_snapshot(Offset offset) = 0;

 protected:
  ~Host() = default;
};

}  // namespace picket::node::repl
