#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/function_ref.hpp"
#include "common/base/result.hpp"
#include "common/io/disk.hpp"
#include "node/persist/log_format.hpp"

/// Reading a folder of log segments, without changing it. Any thread.
namespace picket::node {

/// One file of the log.
///
/// A segment is *provisional*, and has a name that says so, until everything before it is on disk.
/// So the keyspace thread can start one without waiting for an fsync, and recovery can still tell
/// a power cut (a provisional segment after a gap) from a lost file (any other after a gap).
struct Segment {
  /// Every record starts less than this far after a landmark.
  static constexpr uint64_t kLandmarkSpacing = 64 << 10;

  uint64_t start = 0;
  Landmark end;
  bool provisional = false;
  std::vector<Landmark> landmarks;

  void note_record(Landmark record);
};

std::string segment_path(const std::string& folder, uint64_t start, bool provisional);
/// Only `start` and `provisional` are filled in.
Result<std::vector<Segment>> list_segments(io::Disk& disk, const std::string& folder);

struct LogScan {
  /// Where the snapshot and the log together end.
  LogPosition end;
  /// The unbroken run of segments that ends there, if any does.
  std::vector<Segment> segments;
  /// Files that the snapshot has overtaken, or that an interruption left unconnected.
  std::vector<std::string> leftovers;
  /// Describes what an interrupted write left at the end. Empty if nothing.
  std::string torn_tail;
  /// Describes fsynced bytes that the log's files no longer reach. Empty if there are none.
  std::string shortfall;
  /// The last run did not see the stream from here on fsynced.
  uint64_t unsynced_from = UINT64_MAX;
};

/// Verifies the log in `folder`, and passes `replay` the units that follow `snapshot`, or all of
/// them if there is no snapshot. An Error names the file and the offset in it.
Result<LogScan> scan_log(io::Disk& disk, const std::string& folder,
                         std::optional<LogPosition> snapshot,
                         FunctionRef<Status(std::string_view units)> replay);

}  // namespace picket::node
