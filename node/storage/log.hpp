#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/buffer.hpp"
#include "common/io/disk.hpp"
#include "common/settings/settings.hpp"
#include "node/storage/background.hpp"
#include "node/storage/log_scan.hpp"
#include "node/storage/read_ahead.hpp"
#include "node/storage/sync_mark.hpp"

namespace picket::node {

/// Writes the stream to segment files, and reads it back. write(2) runs on the keyspace thread, so
/// that a reply can follow at once; fsync and deletion run beside it.
/// Invariant: synced() <= written(), and both lie between units.
class Log {
 public:
  /// `on_progress` hears of changes to the offsets that happen outside append().
  Log(io::Loop& loop, io::Disk& disk, const Settings& settings, std::string folder,
      std::function<void()> on_progress);

  /// Takes over what recovery found: cuts a torn tail, drops leftovers and fsyncs the rest.
  Status adopt(LogScan scan);
  /// Starts taking append() at `at`. Unless `anchored`, no snapshot leads up to there yet, and the
  /// new segments count for nothing until anchor() reports one.
  Status open(LogPosition at, bool anchored);
  void anchor();
  /// Stops taking append(). The files stay until trim() removes them.
  void close();
  /// Closes, and removes every file.
  Status erase();
  [[nodiscard]] bool is_open() const { return file_ != nullptr; }
  [[nodiscard]] bool anchored() const { return anchored_; }

  /// What cannot be written is kept, and tried again by retry(), which also renews the reserve.
  void append(std::string_view units);
  void retry();
  /// Frees the room that is held for coming writes, until the next append() or retry().
  void give_back_reserve();
  /// Why clients should not write now; otherwise empty.
  [[nodiscard]] const std::string& problem() const { return problem_; }

  /// After a failed fsync nothing written so far can be trusted, and the way out is a snapshot that
  /// makes it needless. Returns whether one is wanted now, having started the segment to follow it.
  bool wants_rescue();
  /// A snapshot of the stream up to `offset` is on disk.
  void on_snapshot(uint64_t offset);

  void request_sync();
  /// Blocks until everything that append() took is on disk.
  Status sync_now();
  /// The same, and notes on disk that this run leaves nothing unsynced. It may still go on.
  Status seal();
  /// Starts to bring the note of the last fsync to disk too.
  void flush_mark();

  [[nodiscard]] uint64_t written() const { return written_; }
  [[nodiscard]] uint64_t synced() const { return synced_; }
  [[nodiscard]] uint64_t oldest() const;
  [[nodiscard]] uint64_t bytes_on_disk() const;
  [[nodiscard]] size_t segment_count() const { return segments_.size(); }
  [[nodiscard]] size_t unwritten_bytes() const { return unwritten_.size(); }
  [[nodiscard]] bool syncing() const { return syncing_; }

  /// Up to `limit` bytes of what append() took, written or not. Null if it has none at `offset`.
  [[nodiscard]] PlannedRead plan_read(uint64_t offset, size_t limit) const;
  /// Starts a new segment, so that trim() can remove all that was written so far.
  void roll();
  /// Removes the segments that hold nothing from `offset` on.
  void trim(uint64_t offset);

 private:
  /// A segment that is finished but perhaps not on disk.
  struct Closed {
    std::shared_ptr<const io::File> file;
    uint64_t start = 0;
    uint64_t size = 0;
  };

  /// Waits for the other thread, and drops its reports.
  void quiesce();
  void forget_run();
  Status start_segment();
  Status write(std::string_view units);
  /// No record is written until the mark on disk says that some may follow it.
  Status open_mark();
  Status reserve_headroom();
  void report(const Status& outcome);
  /// The work that brings everything written so far to disk, for any thread.
  std::function<Status()> plan_sync();
  void on_synced(uint64_t offset, const Status& outcome);

  io::Disk& disk_;
  const Settings& settings_;
  const std::string folder_;
  std::function<void()> on_progress_;

  std::deque<Segment> segments_;
  std::shared_ptr<const io::File> file_;
  std::vector<Closed> closed_;
  uint64_t lineage_ = 0;
  /// Segments before this offset are from an earlier time that the log was open.
  uint64_t run_start_ = 0;
  uint64_t written_ = 0;
  uint64_t synced_ = 0;
  /// What the mark may say: like `synced_`, but it stands still while the log is not anchored.
  uint64_t marked_ = 0;
  uint64_t reserved_ = 0;
  bool anchored_ = false;
  bool syncing_ = false;
  bool sync_wanted_ = false;
  bool sync_failed_ = false;
  bool flushing_mark_ = false;
  bool mark_is_open_ = false;
  /// While `sync_failed_`: the start of the first segment that the failure cannot have touched.
  std::optional<uint64_t> sound_from_;
  Buffer records_;
  Buffer unwritten_;
  std::string problem_;
  /// The other thread's while `syncing_`.
  Status last_sync_;
  /// The other thread's while that has a job.
  SyncMarkFile mark_{disk_, folder_};
  Background background_;
};

}  // namespace picket::node
