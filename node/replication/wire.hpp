#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/base/buffer.hpp"
#include "common/base/result.hpp"
#include "common/base/time.hpp"
#include "common/topology/topology.hpp"
#include "node/replication/offset.hpp"

/// The messages of a replication connection. A frame is a type byte (the index in Message), a
/// 32-bit length and the fields in order: 64-bit numbers, and texts behind a 32-bit length, all
/// little-endian. A reader ignores what follows the fields that it knows.
namespace picket::node::repl {

using topology::Member;

/// The argument of PICKET FOLLOW, which turns a client into a replica.
inline constexpr uint64_t kWireVersion = 1;
/// The most stream or snapshot bytes in one frame.
inline constexpr size_t kMaxChunk = 256 * 1024;

/// A replica's first message.
struct Hello {
  std::string cluster_id;  ///< This and the next two are blank outside a cluster.
  std::string shard;
  uint64_t epoch = 0;  ///< Whose primary it means to follow.
  Member member;
  uint64_t port = 0;
  std::string epoch_id;  ///< The epoch that its data ends in, and where.
  Offset offset = 0;
  bool takes_audits = false;  ///< Absent from a node that knows no Audit.
  std::string host;           ///< The one that it announces, if any.
};

/// The last message of a connection that the primary does not want.
struct Refusal {
  std::string reason;
};

/// Shows that the sender is alive while a snapshot is made or loaded.
struct Keepalive {};

/// The next part of a snapshot of `size` bytes, which holds the stream up to `offset`.
struct SnapshotChunk {
  Offset offset = 0;
  uint64_t size = 0;
  std::string_view bytes;
};

/// The next part of the stream, perhaps empty, and a request for a lease.
struct Data {
  Offset offset = 0;  ///< Of the first byte.
  Offset end = 0;     ///< Of the sender's stream.
  Instant sent;       ///< On the sender's clock.
  Duration lease{};   ///< Even zero covers the commands that ran before `sent`.
  std::string_view bytes;
};

/// A replica's progress, and its promise to answer no client as a primary before `lease_end`.
struct Ack {
  uint64_t epoch = 0;
  Offset logged = 0;
  Offset synced = 0;                   ///< 0 without a log.
  Instant lease_end = Instant::min();  ///< On the primary's clock: a Data's `sent` plus `lease`.
  bool disk_failing = false;           ///< As a primary it would refuse writes.

  bool operator==(const Ack&) const = default;
};

/// The next part of an encoded audit::Probe, which describes the data at `offset`. The stream has
/// been sent exactly that far.
struct Audit {
  Offset offset = 0;
  uint64_t bytes_left = 0;  ///< After these.
  std::string_view bytes;
};

/// The answer to a whole probe: its audit::Findings.
struct Verdict {
  uint64_t differences = 0;
  std::vector<std::string> lines;
};

/// The last message of a primary that has handed over. It will answer no client again, so every
/// lease is void. From FeatureLevel::Administration.
struct Farewell {};

using Message =
    std::variant<Hello, Refusal, Keepalive, SnapshotChunk, Data, Ack, Audit, Verdict, Farewell>;

void encode(const Message& message, Buffer& out);

/// Takes the first message off `input`, whose bytes it may view. Nothing if it is incomplete.
Result<std::optional<Message>> decode(std::string_view& input);

}  // namespace picket::node::repl
