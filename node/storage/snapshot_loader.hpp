#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "common/base/function_ref.hpp"
#include "common/io/disk.hpp"
#include "common/io/loop.hpp"
#include "node/persist/snapshot_header.hpp"
#include "node/store/keyspace.hpp"
#include "node/store/types/limits.hpp"

/// Reads RDB files, Picket's and its peers'. Any thread.
namespace picket::node {

struct SnapshotFacts {
  SnapshotHeader header;
  /// Where a log that follows it starts. A peer's file stands at offset 1, so that it differs from
  /// no data at all, and has its checksum for a lineage.
  LogPosition position;
  int version = 0;
  uint64_t keys = 0;
  /// Less than the file's if commands follow, as in Redis's append-only file.
  uint64_t bytes = 0;
};

/// Checks the snapshot in the first `size` bytes of `file`, with little memory, and returns its
/// checksum.
Result<uint64_t> verify_checksum(const io::File& file, uint64_t size);
/// The memory that the file's writer used, if its first fields say so.
std::optional<uint64_t> stated_memory(const io::File& file);

/// `read_bytes` is how far into the file the entry ends.
using TakeEntry = FunctionRef<Status(int db, EntryPtr entry, uint64_t read_bytes)>;

/// Passes on every key, expired or not. The checksum is known only at the end.
Result<SnapshotFacts> read_snapshot(io::Loop& loop, io::Disk& disk, const std::string& path,
                                    const ContainerLimits& limits, TakeEntry take);

/// A copy of what the keyspace thread would make new entries with.
struct LoadOptions {
  ContainerLimits limits;
  UsageClock usage;
};

struct LoadedSnapshot {
  SnapshotFacts facts;
  std::shared_ptr<Keyspace> keyspace;
};

/// Loads into a new keyspace. Gives up when `cancelled`, if there is one, becomes true.
Result<LoadedSnapshot> load_snapshot(io::Loop& loop, io::Disk& disk, const std::string& path,
                                     const LoadOptions& options,
                                     const std::atomic<bool>* cancelled = nullptr);

}  // namespace picket::node
