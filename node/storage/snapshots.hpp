#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "common/base/figures.hpp"
#include "node/storage/data_folder.hpp"
#include "node/storage/snapshot_job.hpp"

namespace picket::node {

/// Decides when snapshots are taken, one at a time. BGSAVE, the save rules, compaction and replicas
/// all want the same file, so whoever is waiting when one starts shares it. Keyspace thread only.
class Snapshots {
 public:
  using RequestId = Persistence::RequestId;

  class Owner {
   public:
    /// A snapshot starts now.
    virtual SnapshotHeader on_snapshot_starting(bool compacts) = 0;
    virtual void on_snapshot_saved(LogPosition position, bool compacts) = 0;

   protected:
    ~Owner() = default;
  };

  /// Adds SAVE, BGSAVE, BGREWRITEAOF and LASTSAVE to `engine`.
  Snapshots(io::Loop& loop, Engine& engine, DataFolder& folder, Owner& owner);

  /// The file in the folder now holds the engine's data.
  void note_loaded(uint64_t bytes);
  [[nodiscard]] uint64_t file_bytes() const { return file_bytes_; }

  RequestId request(SnapshotJob::Done done);
  void cancel(RequestId id);
  /// Does nothing while one is under way, or shortly after a failure.
  void request_compaction();
  /// Blocks, and takes the place of a snapshot that is running.
  Status save_now();
  /// While paused none runs; those that are wanted start afterwards.
  void set_paused(bool paused);
  /// Whether the other thread is done with every snapshot, so that no rename can still land.
  [[nodiscard]] bool at_rest() const { return !job_ && !winding_down_; }
  [[nodiscard]] bool compacting() const { return served_.compaction; }
  void apply_save_rules();

  /// Whether `stop-writes-on-bgsave-error` applies.
  [[nodiscard]] bool stops_writes() const;
  /// Why the last snapshot failed; empty if it did not.
  [[nodiscard]] std::string_view failure() const { return failure_; }
  void describe(Figures& figures) const;

 private:
  /// Who wants a snapshot.
  struct Demand {
    bool save = false;
    bool compaction = false;
    std::map<RequestId, SnapshotJob::Done> replicas;

    [[nodiscard]] bool any() const { return save || compaction || !replicas.empty(); }
  };

  Status save_command(Context& ctx, Args args);
  Status bgsave_command(Context& ctx, Args args);
  Status cancel_bgsave(Context& ctx);
  Status bgrewriteaof_command(Context& ctx, Args args);
  /// Returns whether the snapshot could start inside the command.
  bool start_for(const Context& ctx);
  void start_soon();
  void start();
  void interrupt();
  void finish(LogPosition position, uint64_t changes, Result<SnapshotFile> file);
  [[nodiscard]] bool may_retry() const;

  io::Loop& loop_;
  Engine& engine_;
  DataFolder& folder_;
  Owner& owner_;

  Demand waiting_;
  Demand served_;
  RequestId last_id_ = 0;
  bool paused_ = false;
  bool winding_down_ = false;
  /// The last attempt gave way to the clients' writes, so this one must not.
  bool insists_ = false;

  uint64_t file_bytes_ = 0;
  uint64_t saved_changes_ = 0;
  uint64_t saves_ = 0;
  uint64_t compactions_ = 0;
  int64_t saved_at_seconds_ = 0;
  Instant saved_at_;
  Instant started_at_;
  std::optional<Duration> last_took_;
  std::string failure_;
  bool save_failed_ = false;
  bool compaction_failed_ = false;

  io::Timer starter_;
  io::Timer reporter_;
  std::map<RequestId, std::function<void()>> reports_;
  Background background_;
  std::unique_ptr<SnapshotJob> job_;
};

}  // namespace picket::node
