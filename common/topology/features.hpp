#pragma once

#include <cstdint>

namespace picket::topology {

/// What the processes of a cluster may send to each other and store. Each level includes those
/// below it. Use what a level brings only once Topology::feature_level has reached it: until then
/// an older binary may be listening, or may be started on this very disk.
enum class FeatureLevel : uint32_t {
  /// The first release. It names no level, so a message without one means this.
  Initial = 1,
  /// Copies audit each other, with new records in the stream and new replication messages.
  /// Proxies gather keys with PICKET DUMP.
  /// Large streams and Bloom filters move in pieces.
  Audits = 2,
  /// Transactions across shards, with their records in the stream. A request on a proxy's link can
  /// wait alone, and be answered out of turn.
  Transactions = 2,
  /// The document may list databases beyond 15.
  MoreDatabases = 2,
  /// JSON documents, cuckoo filters, count-min sketches, Top-K lists and t-digests.
  JsonAndSketches = 2,
  /// Arrays, and a stream's released entries and idempotent producers.
  Redis8 = 2,
  /// The document holds settings, users, zones and spares. A hand-over may overlap its commit.
  Administration = 2,
  /// The stream tells the time, and says what moves and flushes concern.
  ChangeFeed = 2,
};

/// The highest level that this binary supports.
inline constexpr FeatureLevel kTopFeatureLevel = FeatureLevel::Audits;

/// A level is shown as its number.
constexpr uint32_t format_as(FeatureLevel level) { return static_cast<uint32_t>(level); }

}  // namespace picket::topology
