#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/base/buffer.hpp"
#include "common/base/function_ref.hpp"
#include "common/base/result.hpp"

/// The bytes of a log segment: a header, then records that hold the stream.
/// docs/reference/formats.md draws both.
namespace picket::node {

inline constexpr uint32_t kLogVersion = 1;
inline constexpr uint32_t kSyncMarkVersion = 1;
inline constexpr size_t kSyncMarkBytes = 36;
inline constexpr size_t kSegmentHeaderBytes = 32;
inline constexpr size_t kRecordHeaderBytes = 16;
/// Longer batches are split, so that reading any part of the log back is cheap.
inline constexpr size_t kMaxRecordPayload = 256 << 10;

/// A place in one history of the data. A snapshot and the log that follows it share a lineage,
/// which keeps a log from being replayed on top of somebody else's snapshot.
struct LogPosition {
  uint64_t lineage = 0;
  uint64_t offset = 0;
};

void append_segment_header(Buffer& out, LogPosition start);
/// `bytes` is the start of a segment. Returns the position of its first record.
Result<LogPosition> parse_segment_header(std::string_view bytes);

/// How far a log is known to have been fsynced.
struct SyncMark {
  LogPosition synced;
  /// Its writer went on. If not, whatever follows is from a version that keeps no mark.
  bool open = false;
};

void append_sync_mark(Buffer& out, const SyncMark& mark);
/// Nothing if it is damaged, or of another version.
std::optional<SyncMark> parse_sync_mark(std::string_view bytes);

/// The checksums cover `at`, so a record is valid nowhere else. `ends_unit` is false for all but
/// the last part of a split batch.
void append_record(Buffer& out, LogPosition at, std::string_view payload, bool ends_unit);

struct Record {
  enum class State : uint8_t {
    Whole,
    Cut,      ///< The file ends inside it.
    Torn,     ///< Wrong, with nothing but zeros after it, as an interrupted write leaves it.
    Damaged,  ///< Wrong, with more data after it.
  };

  State state = State::Whole;
  std::string_view payload;
  bool ends_unit = false;

  [[nodiscard]] size_t size() const { return kRecordHeaderBytes + payload.size(); }
};

/// Reads the record at the front of `rest`, which runs to the end of its segment.
Record parse_record(std::string_view rest, LogPosition at);

/// A record's stream offset, and its position in its segment's file.
struct Landmark {
  uint64_t offset = 0;
  uint64_t position = 0;
};

/// What is known of a log's fsyncs, in stream offsets. Between the two nothing is.
struct SyncKnowledge {
  /// Before this, even the last record is damaged if it is wrong.
  uint64_t synced_to = 0;
  /// From this on, a power cut may have left holes, so any wrong record just ends the log.
  uint64_t unsynced_from = UINT64_MAX;
};

/// Visits the records of a segment that starts at `start`, and the batches of whole units that they
/// make up. Returns where the last whole batch ends, which is before the end of
/// `segment` if its tail is torn. An Error names the position.
Result<Landmark> read_batches(std::string_view segment, LogPosition start,
                              FunctionRef<void(Landmark)> on_record,
                              FunctionRef<Status(uint64_t offset, std::string_view)> on_batch,
                              SyncKnowledge known = {});

}  // namespace picket::node
