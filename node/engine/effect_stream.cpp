#include "node/engine/effect_stream.hpp"

#include <algorithm>

#include "common/base/numbers.hpp"
#include "common/resp/writer.hpp"

namespace picket::node {
namespace {

constexpr std::string_view kMulti = "*1\r\n$5\r\nMULTI\r\n";
constexpr std::string_view kMultiAndMark =
    "*1\r\n$5\r\nMULTI\r\n*3\r\n$6\r\nPICKET\r\n$4\r\nTIME\r\n$16\r\n0000000000000000\r\n";
constexpr size_t kMarkDigits = 16;
/// In the year 2255, which leaves the digits room to count on.
constexpr uint64_t kLatestTime = 9'000'000'000'000'000;

}  // namespace

void EffectStream::reset(Position position) {
  INVARIANT(!unit_has_effects());
  bytes_.clear();
  taken_ = position.offset;
  closed_ = position;
  db_ = position.db;
  open_mark_.reset();
}

void EffectStream::observe(uint64_t time) {
  clock_ = std::max(clock_, std::min(time, kLatestTime));
}

void EffectStream::fill_mark(Duration unix_time) {
  ++clock_;
  observe(to_micros(unix_time));
  last_mark_ = clock_;
  const NumberText digits{clock_};
  const std::string_view text = digits;
  const size_t end = *std::exchange(open_mark_, std::nullopt) - taken_ + kMarkDigits;
  std::ranges::copy(text, bytes_.data() + end - text.size());
}

void EffectStream::take_pending() {
  constexpr size_t kKeptCapacity = 1 << 20;
  bytes_.consume(closed_.offset - taken_);
  bytes_.recycle(kKeptCapacity);
  taken_ = closed_.offset;
}

void EffectStream::append(int db, Args words) {
  if (!enabled_) return;
  select(db);
  resp::Writer{bytes_}.bulks(words);
  ++unit_commands_;
}

void EffectStream::append_encoded(int db, std::string_view command) {
  if (!enabled_) return;
  select(db);
  bytes_.append(command);
  ++unit_commands_;
}

void EffectStream::append_rewritten(int db, Args words) {
  if (!enabled_) return;
  if (!rewritten_from_) rewritten_from_ = {taken_ + bytes_.size(), db_};
  append(db, words);
}

void EffectStream::append_expiry(int db, Args words) {
  if (!rewritten_from_) return append(db, words);
  Buffer removal;
  resp::Writer out{removal};
  if (db != rewritten_from_->db) out.bulks({"SELECT", NumberText{db}});
  out.bulks(words);
  if (db != rewritten_from_->db) out.bulks({"SELECT", NumberText{rewritten_from_->db}});
  bytes_.insert(rewritten_from_->offset - taken_, removal.view());
  rewritten_from_->offset += removal.size();
  ++unit_commands_;
}

void EffectStream::copy_since(const Point& from, Effects& effects) const {
  if (unit_commands_ == from.commands) return;
  if (effects.db != from.position.db) {
    resp::Writer{effects.bytes}.bulks({"SELECT", NumberText{from.position.db}});
  }
  effects.bytes.append(bytes_.view().substr(from.position.offset - taken_));
  effects.db = db_;
}

void EffectStream::rewind(const Point& to) {
  bytes_.truncate(to.position.offset - taken_);
  db_ = to.position.db;
  unit_commands_ = to.commands;
  rewritten_from_.reset();
}

void EffectStream::append(const Effects& effects) {
  if (!enabled_ || effects.bytes.empty()) return;
  select(0);
  bytes_.append(effects.bytes.view());
  db_ = effects.db;
  // All that matters is that there may be several.
  unit_commands_ += 2;
}

void EffectStream::close_unit() {
  const bool marks = timed_ && !open_mark_ && unit_commands_ > 0;
  if (marks) open_mark_ = closed_.offset + kMultiAndMark.size() - kMarkDigits - 2;
  if (marks || unit_commands_ > 1) {
    bytes_.insert(closed_.offset - taken_, marks ? kMultiAndMark : kMulti);
    bytes_.append("*1\r\n$4\r\nEXEC\r\n");
  }
  unit_commands_ = 0;
  closed_ = {taken_ + bytes_.size(), db_};
}

void EffectStream::drop_unit() {
  bytes_.truncate(closed_.offset - taken_);
  unit_commands_ = 0;
  db_ = closed_.db;
}

void EffectStream::append_unit(std::string_view unit, int db) {
  INVARIANT(!unit_has_effects());
  bytes_.append(unit);
  db_ = db;
  close_unit();
}

void EffectStream::select(int db) {
  if (db == db_) return;
  // Inside the unit, or a replica could acknowledge the SELECT alone and so pass the unit's mark.
  db_ = db;
  resp::Writer{bytes_}.bulks({"SELECT", NumberText{db}});
  ++unit_commands_;
}

}  // namespace picket::node
