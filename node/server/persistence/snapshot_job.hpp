#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/runtime/event_loop.hpp"
#include "node/commands/engine/engine.hpp"
#include "node/persist/snapshot_walker.hpp"
#include "node/server/persistence/background.hpp"
#include "node/server/persistence/persistence.hpp"

namespace picket::node {

/// One snapshot on its way to disk. The keyspace thread walks in short slices between clients'
/// requests; `disk` checksums, writes, fsyncs and renames. Destruction cancels it, and leaves the
/// file at `path` either as it was or complete.
class SnapshotJob final : private SnapshotWalker::Sink {
 public:
  /// May destroy the job.
  using Done = std::function<void(Result<SnapshotFile>)>;

  /// The snapshot is of this moment.
  SnapshotJob(runtime::EventLoop& loop, Engine& engine, Background& disk,
              const SnapshotHeader& header, std::string temporary_path, std::string path,
              Done done);
  ~SnapshotJob();

  /// Blocks until the file is in place, and calls `done`.
  void complete_now();

 private:
  struct Output;

  void write(Buffer piece) override;
  void discard(Garbage garbage) override { engine_.host().discard(std::move(garbage)); }
  void run_slice();
  void end_walk();
  void report();

  Engine& engine_;
  Background& disk_;
  const uint64_t offset_;
  Done done_;
  std::shared_ptr<Output> output_;
  std::optional<SnapshotWalker> walker_;
  runtime::Timer rest_;
};

}  // namespace picket::node
