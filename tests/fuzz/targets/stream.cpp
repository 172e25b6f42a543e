// The layers of a node's log and of a replication connection: records, frames, and the commands in
// them.
#include "node/engine/replayer.hpp"
#include "node/persist/log_format.hpp"
#include "node/persist/unit_splitter.hpp"
#include "node/replication/wire.hpp"
#include "tests/fuzz/rig.hpp"
#include "tests/fuzz/target.hpp"

namespace picket::fuzz {
namespace {

/// What has been applied is on the node's own stream, byte for byte.
void replay_in_reads(std::string_view bytes, size_t read_size) {
  if (may_make_large_value(bytes)) return;
  Rig rig;
  shrink_limits(rig.settings);
  node::Replayer replayer{rig.engine};
  size_t applied = 0;
  for (size_t end = 0; end < bytes.size();) {
    end = std::min(bytes.size(), end + read_size);
    const Result<size_t> length = replayer.apply(bytes.substr(applied, end - applied));
    if (!length) return;
    applied += *length;
  }
  INVARIANT(rig.take_stream() == bytes.substr(0, applied));
}

Result<std::string> read_segment(std::string_view segment) {
  std::string stream;
  TRY(node::read_batches(
      segment, TRY(node::parse_segment_header(segment)), [](node::Landmark) {},
      [&](uint64_t, std::string_view batch) -> Status {
        stream += batch;
        return {};
      }));
  return stream;
}

/// No fuzzer can make a checksum, so the input is written as a log, and then one bit is flipped.
/// That may cost the tail, but never gives other bytes.
void damage_log(std::string_view stream, size_t record_size) {
  Buffer segment;
  node::append_segment_header(segment, {.lineage = 7});
  size_t bit = 0;
  for (size_t at = 0; at < stream.size(); at += record_size) {
    const std::string_view payload = stream.substr(at, record_size);
    const bool ends_unit = payload.back() % 2 == 0 || at + record_size >= stream.size();
    node::append_record(segment, {7, at}, payload, ends_unit);
    bit = bit * 251 + static_cast<uint8_t>(payload.front());
  }
  INVARIANT(*read_segment(segment.view()) == stream);
  char& byte = segment.data()[bit / 8 % segment.size()];
  byte = static_cast<char>(byte ^ 1 << bit % 8);
  const Result<std::string> read = read_segment(segment.view());
  INVARIANT(!read || (stream.starts_with(*read) && read->size() < stream.size()));
}

void read_frames(std::string_view input) {
  namespace repl = node::repl;
  for (auto message = repl::decode(input); message && *message; message = repl::decode(input)) {
    Buffer first;
    Buffer second;
    repl::encode(**message, first);
    std::string_view encoded = first.view();
    repl::encode(**repl::decode(encoded), second);
    INVARIANT(encoded.empty() && first.view() == second.view());
  }
}

void split_units(std::string_view input) {
  node::UnitSplitter splitter;
  for (auto unit = splitter.next(input); unit && unit->length > 0; unit = splitter.next(input)) {
    input.remove_prefix(unit->length);
  }
}

}  // namespace

void stream(std::string_view input) {
  const unsigned choice = take_choice(input);
  const size_t piece = 1 + choice;
  switch (choice % 4) {
    case 0:
      return replay_in_reads(input, piece);
    case 1:
      (void)read_segment(input);
      return damage_log(input, piece);
    case 2:
      return read_frames(input);
    default:
      return split_units(input);
  }
}

}  // namespace picket::fuzz
