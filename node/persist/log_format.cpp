#include "node/persist/log_format.hpp"

#include <string>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "node/rdb/bytes.hpp"

namespace picket::node {
namespace {

constexpr std::string_view kSegmentMagic = "PICKETLG";
constexpr std::string_view kSyncMarkMagic = "PICKETSY";
constexpr uint32_t kContinues = uint32_t{1} << 31;

uint64_t log_checksum(std::string_view bytes, LogPosition at) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), at.lineage ^ at.offset);
}

/// A header ends with a check of its own, so that a damaged length is not taken for a torn tail.
void seal_header(Buffer& out, size_t start, LogPosition at) {
  append_number(out, static_cast<uint32_t>(log_checksum(out.view().substr(start), at)));
}

bool is_sealed(std::string_view header, LogPosition at) {
  header.remove_suffix(sizeof(uint32_t));
  return load_number<uint32_t>(header.end()) == static_cast<uint32_t>(log_checksum(header, at));
}

Record unreadable_before(std::string_view following) {
  const bool last = following.find_first_not_of('\0') == std::string_view::npos;
  return {.state = last ? Record::State::Torn : Record::State::Damaged};
}

}  // namespace

void append_segment_header(Buffer& out, LogPosition start) {
  const size_t header = out.size();
  out.append(kSegmentMagic);
  append_number(out, kLogVersion);
  append_number(out, start.lineage);
  append_number(out, start.offset);
  seal_header(out, header, {});
}

Result<LogPosition> parse_segment_header(std::string_view bytes) {
  if (bytes.size() < kSegmentHeaderBytes || !bytes.starts_with(kSegmentMagic)) {
    return fail("no segment header at offset 0");
  }
  const auto version = load_number<uint32_t>(bytes.data() + 8);
  if (version != kLogVersion) {
    return fail("the log has version {}, and this Picket reads version {}", version, kLogVersion);
  }
  if (!is_sealed(bytes.substr(0, kSegmentHeaderBytes), {})) {
    return fail("damaged segment header at offset 0");
  }
  return LogPosition{load_number<uint64_t>(bytes.data() + 12),
                     load_number<uint64_t>(bytes.data() + 20)};
}

void append_sync_mark(Buffer& out, const SyncMark& mark) {
  const size_t start = out.size();
  out.append(kSyncMarkMagic);
  append_number(out, kSyncMarkVersion);
  append_number(out, mark.synced.lineage);
  append_number(out, mark.synced.offset);
  append_number(out, mark.open ? uint32_t{1} : uint32_t{0});
  seal_header(out, start, {});
}

std::optional<SyncMark> parse_sync_mark(std::string_view bytes) {
  if (bytes.size() != kSyncMarkBytes || !bytes.starts_with(kSyncMarkMagic) ||
      load_number<uint32_t>(bytes.data() + 8) != kSyncMarkVersion || !is_sealed(bytes, {})) {
    return std::nullopt;
  }
  return SyncMark{
      {load_number<uint64_t>(bytes.data() + 12), load_number<uint64_t>(bytes.data() + 20)},
      load_number<uint32_t>(bytes.data() + 28) != 0};
}

void append_record(Buffer& out, LogPosition at, std::string_view payload, bool ends_unit) {
  INVARIANT(!payload.empty() && payload.size() <= kMaxRecordPayload);
  const size_t header = out.size();
  append_number(out, static_cast<uint32_t>(payload.size() | (ends_unit ? 0 : kContinues)));
  append_number(out, log_checksum(payload, at));
  seal_header(out, header, at);
  out.append(payload);
}

Record parse_record(std::string_view rest, LogPosition at) {
  if (rest.size() < kRecordHeaderBytes) return {.state = Record::State::Cut};
  const std::string_view body = rest.substr(kRecordHeaderBytes);
  if (!is_sealed(rest.substr(0, kRecordHeaderBytes), at)) return unreadable_before(body);

  const auto word = load_number<uint32_t>(rest.data());
  const size_t length = word & ~kContinues;
  if (length == 0 || length > kMaxRecordPayload) return {.state = Record::State::Damaged};
  if (length > body.size()) return {.state = Record::State::Cut};
  const std::string_view payload = body.substr(0, length);
  if (load_number<uint64_t>(rest.data() + sizeof word) != log_checksum(payload, at)) {
    return unreadable_before(body.substr(length));
  }
  return {.payload = payload, .ends_unit = (word & kContinues) == 0};
}

Result<Landmark> read_batches(std::string_view segment, LogPosition start,
                              FunctionRef<void(Landmark)> on_record,
                              FunctionRef<Status(uint64_t offset, std::string_view)> on_batch,
                              SyncKnowledge known) {
  Landmark batch{start.offset, kSegmentHeaderBytes};
  std::string parts;
  for (Landmark next = batch; next.position < segment.size();) {
    const Record record = parse_record(segment.substr(next.position), {start.lineage, next.offset});
    if (record.state != Record::State::Whole) {
      const bool torn = record.state == Record::State::Torn && next.offset >= known.synced_to;
      if (torn || record.state == Record::State::Cut || next.offset >= known.unsynced_from) break;
      return fail("damaged record at offset {}", next.position);
    }
    on_record(next);
    next = {next.offset + record.payload.size(), next.position + record.size()};
    if (!record.ends_unit || !parts.empty()) parts += record.payload;
    if (!record.ends_unit) continue;

    const Status taken = on_batch(batch.offset, parts.empty() ? record.payload : parts);
    if (!taken) return fail("record at offset {}: {}", batch.position, taken.message());
    parts.clear();
    batch = next;
  }
  return batch;
}

}  // namespace picket::node
