#include "node/storage/log_scan.hpp"

#include <charconv>

#include <fmt/format.h>

#include "node/storage/sync_mark.hpp"

namespace picket::node {
namespace {

class LogScanner {
 public:
  LogScanner(io::Disk& disk, const std::string& folder, std::optional<LogPosition> snapshot,
             FunctionRef<Status(std::string_view)> replay)
      : disk_(disk), folder_(folder), replay_(replay), lineage_known_(snapshot.has_value()) {
    scan_.end = snapshot.value_or(LogPosition{});
  }

  Result<LogScan> run() {
    std::vector<Segment> found = TRY(list_segments(disk_, folder_));
    for (Segment& segment : found) TRY(take(segment, &segment == &found.back()));
    drop_run_unless_it_ends_at(scan_.end.offset);
    const SyncKnowledge known = knowledge();
    scan_.unsynced_from = known.unsynced_from;
    if (scan_.end.offset < known.synced_to) {
      scan_.shortfall = fmt::format("{} ends at stream offset {}, but had been fsynced up to {}",
                                    folder_, scan_.end.offset, known.synced_to);
    }
    return std::move(scan_);
  }

 private:
  [[nodiscard]] SyncKnowledge knowledge() const {
    if (!mark_ || mark_->synced.lineage != scan_.end.lineage) return {};
    return {mark_->synced.offset, mark_->open ? mark_->synced.offset : UINT64_MAX};
  }

  Status take(Segment& segment, bool last) {
    const std::string path = segment_path(folder_, segment.start, segment.provisional);
    const auto file = TRY(disk_.map(path));
    const std::string_view bytes = file->bytes();
    const Result<LogPosition> start = parse_segment_header(bytes);
    const bool blank = bytes.size() < kSegmentHeaderBytes ||
                       bytes.find_first_not_of('\0') == std::string_view::npos;
    const bool connects = segment.start <= scan_.end.offset;
    // The very first segment is confirmed before it is used, unless data came before it.
    const bool unconnected = !connects || !lineage_known_;
    if (segment.provisional ? !start || unconnected : blank && last && connects) {
      scan_.leftovers.push_back(path);
      return {};
    }

    if (!start) return fail("{}: {}", path, start.message());
    if (start->offset != segment.start) return fail("{}: its header gives another name", path);
    if (lineage_known_ && start->lineage != scan_.end.lineage) {
      if (bytes.size() > kSegmentHeaderBytes && !segment.provisional) return stranger(path);
      scan_.leftovers.push_back(path);
      return {};
    }
    if (!connects) return gap_before(path, segment.start);
    if (!scan_.segments.empty() && segment.start < scan_.segments.back().end.offset) {
      return fail("{} overlaps the segment before it", path);
    }
    scan_.end.lineage = start->lineage;
    lineage_known_ = true;
    drop_run_unless_it_ends_at(segment.start);
    return read(segment, path, bytes);
  }

  Status read(Segment& segment, const std::string& path, std::string_view bytes) {
    // A segment is provisional only until its first fsync that counts.
    const SyncKnowledge known = segment.provisional ? SyncKnowledge{0, 0} : knowledge();
    const Result<Landmark> end = read_batches(
        bytes, {scan_.end.lineage, segment.start},
        [&](Landmark record) { segment.note_record(record); },
        [&](uint64_t offset, std::string_view units) { return replay_new(offset, units); }, known);
    if (!end) return fail("{}: {}", path, end.message());

    segment.end = *end;
    std::erase_if(segment.landmarks, [&](Landmark mark) { return mark.offset >= end->offset; });
    scan_.torn_tail.clear();
    if (end->position < bytes.size()) {
      scan_.torn_tail = fmt::format("{}: incomplete record at offset {}", path, end->position);
      if (end->offset >= known.unsynced_from) {
        scan_.torn_tail += fmt::format(", in the last {} bytes, which had not been fsynced",
                                       bytes.size() - end->position);
      }
    }
    scan_.segments.push_back(std::move(segment));
    return {};
  }

  Status replay_new(uint64_t offset, std::string_view units) {
    const uint64_t known = scan_.end.offset - offset;
    if (known >= units.size()) return {};
    scan_.end.offset = offset + units.size();
    return replay_(units.substr(known));
  }

  void drop_run_unless_it_ends_at(uint64_t offset) {
    if (scan_.segments.empty() || scan_.segments.back().end.offset == offset) return;
    for (const Segment& segment : std::exchange(scan_.segments, {})) {
      scan_.leftovers.push_back(segment_path(folder_, segment.start, segment.provisional));
    }
  }

  [[nodiscard]] Error stranger(const std::string& path) const {
    return fail(
        "{} belongs to other data than the snapshot. To start from the snapshot alone, move {} "
        "away",
        path, folder_);
  }

  [[nodiscard]] Error gap_before(const std::string& path, uint64_t start) const {
    if (!scan_.torn_tail.empty()) return fail("{}, yet the log goes on", scan_.torn_tail);
    return fail(
        "{} starts at stream offset {}, but the data before it ends at {}: the snapshot or a "
        "segment is missing, or is an older copy",
        path, start, scan_.end.offset);
  }

  io::Disk& disk_;
  const std::string& folder_;
  FunctionRef<Status(std::string_view)> replay_;
  bool lineage_known_;
  const std::optional<SyncMark> mark_ = SyncMarkFile::read(disk_, folder_);
  LogScan scan_;
};

}  // namespace

void Segment::note_record(Landmark record) {
  if (landmarks.empty() || record.position >= landmarks.back().position + kLandmarkSpacing) {
    landmarks.push_back(record);
  }
}

std::string segment_path(const std::string& folder, uint64_t start, bool provisional) {
  return fmt::format("{}/{:020}.log{}", folder, start, provisional ? ".new" : "");
}

Result<std::vector<Segment>> list_segments(io::Disk& disk, const std::string& folder) {
  std::vector<Segment> segments;
  for (const std::string& name : TRY(disk.list_folder(folder))) {
    Segment segment{.provisional = name.ends_with(".new")};
    std::from_chars(name.data(), name.data() + name.size(), segment.start);
    if (segment_path("", segment.start, segment.provisional) == "/" + name) {
      segments.push_back(segment);
    }
  }
  return segments;
}

Result<LogScan> scan_log(io::Disk& disk, const std::string& folder,
                         std::optional<LogPosition> snapshot,
                         FunctionRef<Status(std::string_view units)> replay) {
  return LogScanner{disk, folder, snapshot, replay}.run();
}

}  // namespace picket::node
