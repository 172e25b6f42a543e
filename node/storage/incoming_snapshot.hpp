#pragma once

#include <functional>
#include <memory>
#include <string>

#include "node/engine/engine.hpp"
#include "node/storage/background.hpp"
#include "node/storage/snapshot_loader.hpp"

namespace picket::node {

/// Fsyncs and loads a received snapshot on another thread, while the node serves its old data.
/// Keyspace thread only.
class IncomingSnapshot {
 public:
  using Done = std::function<void(Result<LoadedSnapshot>&)>;

  IncomingSnapshot(io::Loop& loop, io::Disk& disk, Engine& engine)
      : loop_(loop), disk_(disk), engine_(engine), loader_(loop, "picket-load"), retry_(loop) {}
  ~IncomingSnapshot() { drop(); }

  /// Drops the one before. `done` comes while no command runs, so it may replace the engine's data.
  void load(std::string path, Done done);
  /// Stops loading. The file, if it is still at its path, and what was loaded go in the background.
  void drop();
  /// From load() until drop().
  [[nodiscard]] bool pending() const { return job_ != nullptr; }

 private:
  struct Job;
  void deliver();

  io::Loop& loop_;
  io::Disk& disk_;
  Engine& engine_;
  Done done_;
  std::shared_ptr<Job> job_;
  Background loader_;
  io::Timer retry_;
};

}  // namespace picket::node
