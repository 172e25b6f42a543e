#include "node/storage/log.hpp"

#include <algorithm>

#include "common/base/log.hpp"

namespace picket::node {
namespace {

// Disk space is claimed ahead of the writes. So a full disk shows while there is still room for the
// commands that have already run, and later ones are refused before they change anything.
constexpr uint64_t kHeadroom = 256 << 10;
constexpr uint64_t kReserveStep = 4 << 20;

Status remove_segment(io::Disk& disk, const std::string& folder, uint64_t start) {
  TRY(disk.remove(segment_path(folder, start, true)));
  return disk.remove(segment_path(folder, start, false));
}

Status confirm_segment(io::Disk& disk, const std::string& folder, uint64_t start) {
  return disk.rename_durably(segment_path(folder, start, true), segment_path(folder, start, false));
}

/// The other thread may be confirming it just now, so the names are tried in that order.
Result<io::FilePtr> open_segment(io::Disk& disk, const std::string& folder, uint64_t start) {
  Result<io::FilePtr> provisional = disk.open_for_writing(segment_path(folder, start, true));
  if (provisional) return provisional;
  return disk.open_for_writing(segment_path(folder, start, false));
}

/// After a failed fsync the kernel serves pages that it will never write, even to the next run.
Status write_again(const io::File& file, const Segment& segment, uint64_t from_offset) {
  constexpr uint64_t kStep = 1 << 20;
  if (segment.end.offset <= from_offset) return {};
  const auto next = std::ranges::upper_bound(segment.landmarks, from_offset, {}, &Landmark::offset);
  uint64_t position = next == segment.landmarks.begin() ? 0 : std::prev(next)->position;
  for (; position < segment.end.position; position += kStep) {
    TRY(file.write_at(position, TRY(file.read_at(position, kStep))));
  }
  return {};
}

/// Takes the stream's bytes from `offset` on out of the records that lie in `file` from `next` on.
Result<std::string> read_records(const io::File& file, uint64_t lineage, Landmark next,
                                 uint64_t end_position, uint64_t offset, size_t limit) {
  const uint64_t one_record = Segment::kLandmarkSpacing + kRecordHeaderBytes + kMaxRecordPayload;
  const uint64_t left = end_position - next.position;
  const std::string window =
      TRY(file.read_at(next.position, std::min(left, std::max(one_record, uint64_t{limit}))));

  std::string bytes;
  for (std::string_view rest = window; bytes.size() < limit;) {
    const Record record = parse_record(rest, {lineage, next.offset});
    if (record.state != Record::State::Whole) break;
    const uint64_t skipped = offset + bytes.size() - next.offset;
    if (skipped < record.payload.size())
      bytes += record.payload.substr(skipped, limit - bytes.size());
    next = {next.offset + record.payload.size(), next.position + record.size()};
    rest.remove_prefix(record.size());
  }
  if (bytes.empty()) return fail("{}: damaged record at offset {}", file.path(), next.position);
  return bytes;
}

}  // namespace

Log::Log(io::Loop& loop, io::Disk& disk, const Settings& settings, std::string folder,
         std::function<void()> on_progress)
    : disk_(disk),
      settings_(settings),
      folder_(std::move(folder)),
      on_progress_(std::move(on_progress)),
      background_(loop, "picket-log") {}

Status Log::adopt(LogScan scan) {
  for (const std::string& path : scan.leftovers) TRY(disk_.remove(path));
  if (!scan.leftovers.empty()) TRY(disk_.sync_folder(folder_));
  for (Segment& segment : scan.segments) {
    const io::FilePtr file = TRY(open_segment(disk_, folder_, segment.start));
    TRY(file->truncate(segment.end.position));
    // A file system that copies on writing may have no room for it, and the node can still serve.
    if (const Status again = write_again(*file, segment, scan.unsynced_from); !again) {
      log::warning("{}", again.message());
    }
    TRY(file->sync());
    if (std::exchange(segment.provisional, false))
      TRY(confirm_segment(disk_, folder_, segment.start));
    segments_.push_back(std::move(segment));
  }
  lineage_ = scan.end.lineage;
  written_ = synced_ = marked_ = scan.end.offset;
  run_start_ = segments_.empty() ? written_ : segments_.front().start;
  anchored_ = true;
  return {};
}

Status Log::open(LogPosition at, bool anchored) {
  INVARIANT(!is_open());
  TRY(disk_.make_folder(folder_));
  lineage_ = at.lineage;
  reserved_ = 0;
  if (anchored_ && !segments_.empty() && segments_.back().end.offset == at.offset) {
    file_ = TRY(open_segment(disk_, folder_, segments_.back().start));
  } else {
    run_start_ = written_ = synced_ = at.offset;
    anchored_ = anchored;
    TRY(start_segment());
  }
  if (anchored_) marked_ = synced_;
  mark_is_open_ = false;
  report(reserve_headroom());
  request_sync();
  return {};
}

Status Log::open_mark() {
  if (mark_is_open_) return {};
  background_.wait();
  TRY(mark_.write({{lineage_, marked_}, true}));
  TRY(mark_.flush());
  mark_is_open_ = true;
  return {};
}

void Log::anchor() {
  anchored_ = true;
  request_sync();
}

void Log::close() {
  if (!is_open()) return;
  if (const Status flushed = seal(); !flushed) log::warning("{}", flushed.message());
  if (!anchored_) {
    // Its segments lead nowhere, and must not be taken up again.
    for (; !segments_.empty() && segments_.back().start >= run_start_; segments_.pop_back()) {
      (void)remove_segment(disk_, folder_, segments_.back().start);
    }
  }
  forget_run();
}

void Log::forget_run() {
  file_.reset();
  closed_.clear();
  unwritten_ = Buffer{};
  problem_.clear();
  sync_failed_ = false;
  sound_from_.reset();
}

Status Log::erase() {
  quiesce();
  forget_run();
  segments_.clear();
  marked_ = 0;
  const bool had_mark = TRY(mark_.remove());
  const std::vector<Segment> found = TRY(list_segments(disk_, folder_));
  for (const Segment& segment : found) TRY(remove_segment(disk_, folder_, segment.start));
  return found.empty() && !had_mark ? Status{} : disk_.sync_folder(folder_);
}

Status Log::start_segment() {
  io::FilePtr file = TRY(disk_.create(segment_path(folder_, written_, true)));
  Buffer header;
  append_segment_header(header, {lineage_, written_});
  if (Status started = file->write_at(0, header.view()); !started) {
    TRY(disk_.remove(file->path()));
    return started;
  }
  file->call_it(segment_path(folder_, written_, false));
  if (file_) closed_.push_back({file_, segments_.back().start, segments_.back().end.position});
  segments_.push_back({.start = written_, .end = {written_, header.size()}, .provisional = true});
  file_ = std::move(file);
  reserved_ = 0;
  return {};
}

void Log::roll() {
  if (!is_open() || segments_.back().start == written_) return;
  // If it fails, the present segment simply grows on.
  if (start_segment()) request_sync();
}

void Log::append(std::string_view units) {
  if (!unwritten_.empty()) return unwritten_.append(units);
  if (const Status outcome = write(units); !outcome) {
    unwritten_.append(units);
    return report(outcome);
  }
  if (problem_.empty()) report(reserve_headroom());
}

void Log::retry() {
  if (!is_open()) return;
  if (!unwritten_.empty()) {
    if (!write(unwritten_.view())) return;
    unwritten_ = Buffer{};
    background_.defer(on_progress_);
  }
  report(reserve_headroom());
}

void Log::give_back_reserve() {
  if (is_open() && file_->truncate(segments_.back().end.position)) reserved_ = 0;
}

Status Log::write(std::string_view units) {
  TRY(open_mark());
  Segment& segment = segments_.back();
  const size_t landmarks = segment.landmarks.size();
  Landmark next = segment.end;
  while (!units.empty()) {
    const std::string_view part = units.substr(0, kMaxRecordPayload);
    units.remove_prefix(part.size());
    records_.clear();
    append_record(records_, {lineage_, next.offset}, part, units.empty());
    if (Status outcome = file_->write_at(next.position, records_.view()); !outcome) {
      segment.landmarks.resize(landmarks);
      reserved_ = 0;
      TRY(file_->truncate(segment.end.position));
      return outcome;
    }
    segment.note_record(next);
    next = {next.offset + part.size(), next.position + records_.size()};
  }
  segment.end = next;
  written_ = next.offset;
  if (next.position >= settings_.aof_segment_size) roll();
  if (settings_.appendfsync == AppendFsync::Always) request_sync();
  return {};
}

Status Log::reserve_headroom() {
  // Before the reserve takes the room for it.
  TRY(open_mark());
  const uint64_t size = segments_.back().end.position;
  if (size + kHeadroom <= reserved_) return {};
  uint64_t step = std::min(kReserveStep, settings_.aof_segment_size + kHeadroom);
  if (!file_->reserve(size, step)) {
    step = kHeadroom;
    TRY(file_->reserve(size, step));
  }
  reserved_ = size + step;
  return {};
}

void Log::report(const Status& outcome) {
  if (sync_failed_ || (outcome.ok() && problem_.empty())) return;
  if (outcome) {
    log::info("the log can be written again");
    return problem_.clear();
  }
  if (problem_.empty()) log::error("refusing writes: {}", outcome.message());
  problem_ = "MISCONF Errors writing to the AOF file: " + outcome.message();
}

bool Log::wants_rescue() {
  if (!sync_failed_ || sound_from_) return sync_failed_;
  // An empty segment is written afresh under the same name, since its header may be lost too.
  const bool replaces = segments_.back().start == written_;
  if (replaces && !disk_.remove(segment_path(folder_, written_, false))) return false;
  if (!start_segment()) return false;
  if (replaces) {
    segments_.erase(segments_.end() - 2);
    closed_.pop_back();
  }
  sound_from_ = written_;
  return true;
}

void Log::on_snapshot(uint64_t offset) {
  if (!sound_from_ || offset < *sound_from_) return;
  synced_ = run_start_ = *std::exchange(sound_from_, std::nullopt);
  trim(synced_);
  std::erase_if(closed_, [&](const Closed& segment) { return segment.start < synced_; });
  // The old segments may be damaged, and would stop the next start if they outlived a crash.
  background_.run([&disk = disk_, folder = folder_] { (void)disk.sync_folder(folder); });
  sync_failed_ = false;
  retry();
  request_sync();
  background_.defer(on_progress_);
}

void Log::request_sync() {
  if (!is_open() || sync_failed_) return;
  sync_wanted_ = syncing_;
  const bool unconfirmed = anchored_ && segments_.back().provisional;
  if (syncing_ || (synced_ == written_ && closed_.empty() && !unconfirmed)) return;
  syncing_ = true;
  background_.run([this, sync = plan_sync()] { last_sync_ = sync(); },
                  [this, offset = written_] {
                    syncing_ = false;
                    on_synced(offset, last_sync_);
                    if (sync_wanted_) request_sync();
                    on_progress_();
                  });
}

void Log::quiesce() {
  // An fsync that is under way must be heard out: the kernel reports a lost write only once.
  background_.wait();
  background_.abandon();
  flushing_mark_ = false;
  if (std::exchange(syncing_, false)) on_synced(synced_, last_sync_);
}

Status Log::sync_now() {
  if (!is_open()) return {};
  retry();
  quiesce();
  if (!sync_failed_) on_synced(written_, plan_sync()());
  background_.defer(on_progress_);
  if (sync_failed_ || !unwritten_.empty()) return fail(problem_);
  return {};
}

Status Log::seal() {
  TRY(sync_now());
  if (!is_open()) return {};
  // All is on disk, whatever becomes of the mark.
  mark_is_open_ = false;
  if (mark_.write({{lineage_, marked_}, false})) (void)mark_.flush();
  return {};
}

void Log::flush_mark() {
  if (!is_open() || std::exchange(flushing_mark_, true)) return;
  background_.run([this] { (void)mark_.flush(); }, [this] { flushing_mark_ = false; });
}

std::function<Status()> Log::plan_sync() {
  std::vector<uint64_t> confirmed;
  for (auto segment = segments_.rbegin(); anchored_ && segment != segments_.rend(); ++segment) {
    if (segment->start < run_start_ || !std::exchange(segment->provisional, false)) break;
    confirmed.insert(confirmed.begin(), segment->start);
  }
  return [&disk = disk_, folder = folder_, closed = std::exchange(closed_, {}), file = file_,
          confirmed = std::move(confirmed), anchored = anchored_, &mark = mark_,
          reached = LogPosition{lineage_, written_}]() -> Status {
    for (const Closed& segment : closed) {
      TRY(segment.file->truncate(segment.size));  // Gives back the space that it reserved.
      TRY(segment.file->sync());
    }
    TRY(file->sync());
    // Its segments keep their provisional names for now, and those must last as well.
    if (!anchored) return disk.sync_folder(folder);
    for (const uint64_t start : confirmed) TRY(confirm_segment(disk, folder, start));
    (void)mark.write({reached, true});
    return {};
  };
}

void Log::on_synced(uint64_t offset, const Status& outcome) {
  if (outcome) {
    synced_ = offset;
    if (anchored_) marked_ = offset;
    return;
  }
  // The kernel may have dropped the pages, so a later fsync that succeeds would prove nothing.
  report(outcome);
  sync_failed_ = true;
}

uint64_t Log::oldest() const { return std::max(run_start_, segments_.front().start); }

uint64_t Log::bytes_on_disk() const {
  uint64_t bytes = 0;
  for (const Segment& segment : segments_) bytes += segment.end.position;
  return bytes;
}

PlannedRead Log::plan_read(uint64_t offset, size_t limit) const {
  if (!is_open() || offset < oldest() || offset >= written_ + unwritten_.size()) return nullptr;
  // The replicas must get what did not fit here, or none of them could take over.
  if (offset >= written_) {
    return [bytes = std::string{unwritten_.view().substr(offset - written_, limit)}] {
      return Result<std::string>{bytes};
    };
  }
  const Segment& segment = *--std::ranges::upper_bound(segments_, offset, {}, &Segment::start);
  const Landmark from =
      *--std::ranges::upper_bound(segment.landmarks, offset, {}, &Landmark::offset);
  return [&disk = disk_, folder = folder_, lineage = lineage_, start = segment.start, from,
          end = segment.end.position, offset, limit]() -> Result<std::string> {
    return read_records(*TRY(open_segment(disk, folder, start)), lineage, from, end, offset, limit);
  };
}

void Log::trim(uint64_t offset) {
  const size_t kept = is_open() ? 1 : 0;
  while (segments_.size() > kept && segments_.front().end.offset <= offset) {
    background_.run([&disk = disk_, folder = folder_, start = segments_.front().start] {
      const Status removed = remove_segment(disk, folder, start);
      if (!removed) log::warning("{}", removed.message());
    });
    segments_.pop_front();
  }
}

}  // namespace picket::node
