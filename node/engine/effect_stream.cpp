#include "node/engine/effect_stream.hpp"

#include "common/base/numbers.hpp"
#include "common/resp/writer.hpp"

namespace picket::node {

void EffectStream::reset(Position position) {
  INVARIANT(!unit_has_effects());
  bytes_.clear();
  taken_ = position.offset;
  closed_ = position;
  db_ = position.db;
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
  if (unit_commands_ > 1) {
    bytes_.insert(closed_.offset - taken_, "*1\r\n$5\r\nMULTI\r\n");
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
