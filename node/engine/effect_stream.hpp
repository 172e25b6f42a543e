#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "common/base/buffer.hpp"
#include "common/base/text.hpp"
#include "common/io/clock.hpp"

namespace picket::node {

/// The bytes that the log stores and replicas receive: each change, as a RESP command that has the
/// same effect whenever it runs. An offset counts these bytes from the start of history.
///
/// Invariant: pending() holds whole units. A unit is one command, or several between MULTI and
/// EXEC, and is applied, acknowledged and cut off only as a whole.
///
/// While it is timed, the first unit after each stamp() begins with a *time mark*, which holds for
/// the units up to the next. Marks rise, in microseconds since 1970, by a hybrid logical clock.
class EffectStream {
 public:
  /// A point between two units, with all that is needed to go on from it.
  struct Position {
    uint64_t offset = 0;
    int db = 0;
  };

  /// A point inside the open unit.
  struct Point {
    Position position;
    size_t commands = 0;
  };

  /// Commands that have been taken out of the stream. They begin in database 0, and end in `db`.
  struct Effects {
    Buffer bytes;
    int db = 0;
  };

  /// While off, which suits a node with neither log nor replica, nothing is recorded.
  void set_enabled(bool enabled) { enabled_ = enabled; }
  [[nodiscard]] bool enabled() const { return enabled_; }

  void set_timed(bool timed) { timed_ = timed; }
  [[nodiscard]] bool is_timed() const { return timed_; }
  /// Gives the units since the last call their time. Call it before anything reads pending().
  void stamp(const io::Clock& clock) {
    if (open_mark_) fill_mark(clock.unix_time());
  }
  /// Has each mark that is yet to be stamped be later than `time`.
  void observe(uint64_t time);
  /// For a mark that another node has made.
  void note_mark(uint64_t time) {
    observe(time);
    last_mark_ = time;
  }
  [[nodiscard]] uint64_t last_mark() const { return last_mark_; }

  /// The end of the last whole unit.
  [[nodiscard]] uint64_t offset() const { return closed_.offset; }
  [[nodiscard]] Position position() const { return closed_; }
  /// Goes on from a snapshot's position, dropping what is pending.
  void reset(Position position);

  /// Whole units that have not been taken yet. They end at offset().
  [[nodiscard]] std::string_view pending() const {
    return bytes_.view().substr(0, closed_.offset - taken_);
  }
  void take_pending();

  /// Adds to the open unit a command that works on database `db`.
  void append(int db, Args words);
  void append_encoded(int db, std::string_view command);
  /// Adds to the open unit a command for which the database does not matter.
  void append(Args words) { append(db_, words); }
  void append(std::initializer_list<std::string_view> words) {
    append({words.begin(), words.end()});
  }

  /// Adds one of the effects that stand in for the running command.
  void append_rewritten(int db, Args words);
  /// Adds the removal of something expired, ahead of those effects. The command ran as if it had
  /// been gone all along, even if it looked at the key only after it had stated its effects.
  void append_expiry(int db, Args words);
  /// Call before and after each command, also inside a transaction or a script.
  void separate_commands() { rewritten_from_.reset(); }

  [[nodiscard]] Point point() const { return {{taken_ + bytes_.size(), db_}, unit_commands_}; }
  /// Adds to `effects` all that follows `from`.
  void copy_since(const Point& from, Effects& effects) const;
  /// Drops all that follows `to`.
  void rewind(const Point& to);
  void append(const Effects& effects);

  [[nodiscard]] bool unit_has_effects() const { return unit_commands_ > 0; }
  void close_unit();
  /// Forgets the open unit's effects.
  void drop_unit();

  /// Adds a whole unit as another node made it, after which `db` is selected.
  void append_unit(std::string_view unit, int db);

 private:
  void select(int db);
  void fill_mark(Duration unix_time);

  Buffer bytes_;
  uint64_t taken_ = 0;
  Position closed_;
  int db_ = 0;
  /// Where the running command's rewritten effects begin, once it has any.
  std::optional<Position> rewritten_from_;
  size_t unit_commands_ = 0;
  bool enabled_ = false;

  bool timed_ = false;
  uint64_t clock_ = 0;
  uint64_t last_mark_ = 0;
  /// The offset of the digits that stamp() is to write.
  std::optional<uint64_t> open_mark_;
};

}  // namespace picket::node
