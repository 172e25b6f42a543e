#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.hpp"
#include "common/io/disk.hpp"
#include "common/io/loop.hpp"
#include "common/io/process.hpp"
#include "common/settings/settings.hpp"
#include "node/storage/read_ahead.hpp"

namespace picket::node {

class DataFolder;
class Engine;
struct SnapshotHeader;

/// State beside the keys that snapshots carry, such as the epoch history.
struct SnapshotExtra {
  std::string name;
  /// Called at the snapshot's point in time.
  std::function<std::string()> save;
  /// Replaces the state whenever a snapshot is loaded; the text is empty if it had none.
  std::function<Status(std::string_view)> load;
};

/// The source of every function library. They are stored as Redis stores them, so peers load them.
struct SnapshotLibraries {
  std::function<std::vector<std::string>()> save;
  std::function<Status(const std::vector<std::string>&)> load;
};

/// A finished snapshot. The file stays readable when a later snapshot takes its name.
struct SnapshotFile {
  std::shared_ptr<const io::File> file;
  uint64_t size = 0;
  uint64_t offset = 0;  ///< It holds the effects of the stream up to here.
  std::shared_ptr<const SnapshotHeader> header;
};

/// A node's data folder: one snapshot, and the log of the stream that follows it.
///
/// Invariant: whenever the process dies, the folder recovers to a whole number of units that
/// includes everything up to written(). Keyspace thread only; no callback is ever made from inside
/// the call that asked for it.
class Persistence {
 public:
  using RequestId = uint64_t;

  /// Locks the folder, and adds to `engine` its commands, its INFO section, its reaction to CONFIG
  /// SET and the guard that refuses writes while the disk fails.
  static Result<std::unique_ptr<Persistence>> open(io::Loop& loop, io::Disk& disk,
                                                   io::Process& process, Engine& engine);
  ~Persistence();

  // Start-up and shutdown.

  void add_extra(SnapshotExtra extra);
  void set_libraries(SnapshotLibraries libraries);
  [[nodiscard]] std::vector<std::string> library_sources() const;
  /// Loads the snapshot, replays the log and fsyncs it. Call once, after the additions. Offsets go
  /// on from where they were; data that Redis wrote has no extras and starts at offset 1.
  Status recover();
  /// What went wrong if recover() met logged commands that failed; otherwise empty.
  [[nodiscard]] const std::string& replay_failure() const;
  /// Acts on CONFIG SET. Calling it again does nothing.
  Status reconfigure(const Settings& before);
  enum class FinalSave : uint8_t { IfConfigured, Always, Never };
  /// Fsyncs the log and takes the last snapshot. After an Error the node can go on serving.
  Status prepare_shutdown(FinalSave save);

  /// Saves a snapshot and loads it again, for DEBUG RELOAD.
  Status reload();
  /// The data has changes that the log lacks, so nothing more may be logged on top of them until a
  /// snapshot has them. Saves one now; if that fails, writes are refused until one succeeds.
  void save_unlogged_changes();

  // The log. All offsets are the stream's.

  /// Takes the stream's next bytes, whole units, and writes them with one system call.
  void append(std::string_view units);
  /// Whether a log is kept. If not, the three offsets below are simply the end of the stream.
  [[nodiscard]] bool logging() const;
  /// How far write(2) has taken the log. It lags append() only while the disk fails.
  [[nodiscard]] uint64_t written() const;
  [[nodiscard]] uint64_t synced() const;
  /// No reply or acknowledgement may pass this: synced() with `appendfsync always`, else written().
  [[nodiscard]] uint64_t committed() const;
  /// Has the stream so far fsynced soon. Requests share fsyncs.
  void request_sync();
  /// Adds a listener for when those offsets move outside append().
  void on_progress(std::function<void()> listener);
  /// The error for clients' writes while the disk fails; otherwise empty.
  [[nodiscard]] std::string_view write_refusal() const;

  /// Its cause, in a few words for an operator; empty if there is none.
  [[nodiscard]] std::string write_problem() const;
  /// Whether a replica may apply more of its primary's stream, or must wait for the disk.
  [[nodiscard]] bool takes_stream() const;

  /// The lowest offset that plan_read() can serve.
  [[nodiscard]] uint64_t oldest() const;
  /// Up to `limit` bytes from `offset`. Null if the log has none there.
  [[nodiscard]] PlannedRead plan_read(uint64_t offset, size_t limit) const;
  /// Keeps the log from `offset` on, whatever snapshots are taken, unless the disk is all but full.
  void pin(std::optional<uint64_t> offset);

  // Snapshot syncs.

  /// Asks for a snapshot that starts no earlier than now. Requests that wait together share one.
  RequestId request_snapshot(std::function<void(Result<SnapshotFile>)> done);
  /// Drops the callback, and stops the snapshot if nobody else wants it.
  void cancel_snapshot(RequestId id);

  [[nodiscard]] io::Disk& disk() const;
  /// A new path in the folder. Whatever is left at such paths is removed at the next start.
  [[nodiscard]] std::string temporary_path();
  /// Loads the snapshot at a temporary path on another thread, then in one step makes it the
  /// node's data, on disk and in memory; the stream and the log start again at its offset. After an
  /// Error the old data is untouched. The file is gone either way. If the old data had to leave
  /// memory first, clients get LOADING, and a failure ends the process: its folder still has it.
  void install(const std::string& path, std::function<void(Status)> done);
  /// Drops the callback of an install(), and abandons that unless the old data has left memory.
  void cancel_install();

  /// Whether an install() has left memory without data.
  [[nodiscard]] bool loading() const;

  // A small text that outlives restarts. Both calls wait for the disk.

  /// Empty if none was ever saved.
  Result<std::string> load_state() const;
  Status save_state(std::string_view state);
  [[nodiscard]] DataFolder& folder();

 private:
  struct State;
  explicit Persistence(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace picket::node
