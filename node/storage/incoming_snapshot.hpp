#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/io/process.hpp"
#include "node/engine/engine.hpp"
#include "node/storage/background.hpp"
#include "node/storage/snapshot_loader.hpp"

namespace picket::node {

/// Fsyncs and loads a received snapshot on another thread, while the node serves its old data. If
/// memory has no room for both, the old data leaves it once the file is known to be intact. The
/// folder's own files are never touched. Keyspace thread only.
class IncomingSnapshot {
 public:
  using Done = std::function<void(Result<LoadedSnapshot>&)>;

  /// The engine's data is changed, and a load's `done` called, only while `may_replace` is true.
  IncomingSnapshot(io::Loop& loop, io::Disk& disk, io::Process& process, Engine& engine,
                   std::function<bool()> may_replace);
  ~IncomingSnapshot() { drop(); }

  /// Drops the one before.
  void load(std::string path, Done done);
  /// Stops loading. The file, if it is still at its path, and what was loaded go in the background.
  void drop();
  /// From load() until drop().
  [[nodiscard]] bool pending() const { return job_ != nullptr; }

  /// The engine is empty, yet its stream and its history are still the old data's. Until
  /// note_refilled() it must serve nobody and be saved nowhere.
  [[nodiscard]] bool emptied() const { return emptied_; }
  void note_refilled() { emptied_ = false; }

 private:
  struct Job;
  using Step = void (IncomingSnapshot::*)();

  /// The memory that a second copy may take.
  [[nodiscard]] uint64_t spare_memory() const;
  void when_free(Step step);
  void on_examined();
  void start_loading();
  void deliver();

  io::Loop& loop_;
  io::Disk& disk_;
  io::Process& process_;
  Engine& engine_;
  std::function<bool()> may_replace_;
  Done done_;
  std::shared_ptr<Job> job_;
  bool emptied_ = false;
  Background loader_;
  io::Timer retry_;
};

}  // namespace picket::node
