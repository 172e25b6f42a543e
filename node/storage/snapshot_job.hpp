#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/io/loop.hpp"
#include "node/engine/engine.hpp"
#include "node/persist/snapshot_walker.hpp"
#include "node/storage/background.hpp"
#include "node/storage/persistence.hpp"

namespace picket::node {

/// One snapshot on its way to disk. The keyspace thread walks in short slices between clients'
/// requests; `background` checksums, writes, fsyncs and renames. Destruction cancels it, and leaves
/// the file at `path` either as it was or complete.
///
/// Invariant: outside complete_now() the keyspace thread never waits for the disk. What clients are
/// about to change waits for it in memory, up to a limit.
class SnapshotJob final : private SnapshotWalker::Sink {
 public:
  /// May destroy the job.
  using Done = std::function<void(Result<SnapshotFile>)>;

  /// What happens at that limit.
  enum class AtLimit : uint8_t { GiveUp, HoldWrites };

  /// The snapshot is of this moment.
  SnapshotJob(io::Loop& loop, io::Disk& disk, Engine& engine, Background& background,
              const SnapshotHeader& header, std::string temporary_path, std::string path,
              AtLimit at_limit, Done done);
  ~SnapshotJob();

  /// Blocks until the file is in place, and calls `done`.
  void complete_now();
  /// Whether it has given up at the limit, in which case `done` gets an Error.
  [[nodiscard]] bool overran() const { return overran_; }

 private:
  struct Output;

  void write(Buffer piece) override;
  void discard(Garbage garbage) override { engine_.host().discard(std::move(garbage)); }
  void run_slice();
  void release_writes();
  void end_walk();
  void report();

  io::Loop& loop_;
  Engine& engine_;
  Background& background_;
  const std::shared_ptr<const SnapshotHeader> header_;
  const size_t queue_limit_;
  const AtLimit at_limit_;
  bool blocking_ = false;
  bool overran_ = false;
  Done done_;
  std::shared_ptr<Output> output_;
  std::optional<SnapshotWalker> walker_;
  io::Timer rest_;
};

}  // namespace picket::node
