#pragma once

#include <optional>
#include <string>

#include "common/topology/topology.hpp"
#include "node/persist/snapshot_header.hpp"
#include "node/storage/data_folder.hpp"

namespace picket::node {

class Persistence;

/// Keeps what the node's shard owns beside its data: in a file, and in each snapshot. A move leaves
/// other shards' keys in both, and a tool that reads them has no sentinels to ask. The node itself
/// never acts on it. Keyspace thread only.
///
/// Invariant: the file counts only if it names the incarnation of `node.state`, so one that an
/// older Picket has not kept up to date is passed over.
class HoldingsRecord {
 public:
  /// Make it before the data is recovered.
  explicit HoldingsRecord(Persistence& persistence);

  /// Call before the new incarnation is saved. Zero for a node without sentinels, which owns all.
  void begin(uint64_t incarnation);
  void update(const topology::Holdings& owned);

  /// None if nothing is recorded.
  static Result<std::optional<topology::Holdings>> in_folder(io::Disk& disk, const FolderLayout&);
  static Result<std::optional<topology::Holdings>> in_snapshot(const SnapshotHeader& header);

 private:
  void save();

  DataFolder& folder_;
  uint64_t incarnation_ = 0;
  std::optional<topology::Holdings> owned_;
  bool saved_ = false;
};

}  // namespace picket::node
