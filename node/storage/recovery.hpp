#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "node/engine/engine.hpp"
#include "node/engine/replayer.hpp"
#include "node/storage/data_folder.hpp"
#include "node/storage/log_scan.hpp"
#include "node/storage/snapshot_loader.hpp"

namespace picket::node {

LoadOptions load_options(Engine& engine);

/// Makes `loaded` the engine's data, and frees the old data on another thread.
void replace_data(Engine& engine, LoadedSnapshot& loaded);

/// Applies one unit that Redis wrote. A command that fails or is unknown is an Error.
Status apply_foreign_unit(Replayer& replayer, std::string_view commands);

/// Redis's append-only file or its manifest. Empty if there is none, or Picket has files there too.
Result<std::string> find_redis_log(io::Disk& disk, const FolderLayout& paths);

/// Rebuilds an empty engine's data from files, which it never changes.
class Recovery {
 public:
  struct Outcome {
    /// Of the snapshot, or of the base of Redis's append-only file; all zero without one.
    SnapshotFacts snapshot;
    LogScan log;
    uint64_t replayed_bytes = 0;
    uint64_t failed_commands = 0;
    std::string last_failure;
    /// The data came from Redis's append-only file, so no file of Picket's holds it yet.
    bool from_redis_log = false;
  };

  /// `on_header` takes the snapshot's extras and libraries, before any command is replayed.
  Recovery(io::Loop& loop, io::Disk& disk, Engine& engine,
           std::function<Status(const SnapshotHeader&)> on_header)
      : loop_(loop),
        disk_(disk),
        engine_(engine),
        on_header_(std::move(on_header)),
        replayer_(engine) {}

  /// Hears of all that is replayed, and of the database that it starts in.
  std::function<void(int db, std::string_view units)> on_replay;

  /// One of these, once. A folder is read as a node reads it at start-up; `path` is an RDB file,
  /// Redis's single append-only file, or the manifest of one in several parts.
  Result<Outcome> read_folder(const FolderLayout& paths, bool prefer_redis_log);
  Result<Outcome> read_file(const std::string& path);

 private:
  Status load(const std::string& path);
  Status replay(std::string_view units);
  Status read_manifest(const std::string& path);
  Status read_redis_part(const std::string& path, bool first);
  void note_replaying(std::string_view units);

  io::Loop& loop_;
  io::Disk& disk_;
  Engine& engine_;
  std::function<Status(const SnapshotHeader&)> on_header_;
  Replayer replayer_;
  Outcome outcome_;
};

}  // namespace picket::node
