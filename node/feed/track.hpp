#pragma once

#include <deque>

#include "common/resp/request_parser.hpp"
#include "node/feed/bookmark.hpp"
#include "node/txn/ledger.hpp"

namespace picket::node::feed {

/// Turns one shard's stream into changes, and keeps them until their turn in the feed. It leaves
/// out the shard's own records, and what moves bring in or clear away.
///
/// Invariant: every unit whose time is at most frontier() has been added.
class Track {
 public:
  /// Changes, and what else the last of their units had.
  struct Piece {
    std::string changes;
    std::optional<txn::Record> record;
    std::string leaving_for;  ///< The shard that a sealed batch is about to go to.
  };
  /// The units that have one time.
  struct Moment {
    Place end;
    std::vector<Piece> pieces;
    size_t bytes = 0;
  };

  explicit Track(Place start) : taken_(start), received_(std::move(start)) {}

  /// Takes the stream's next bytes.
  Status add(std::string_view bytes);
  /// Forgets a unit that has come only in part, so that the next bytes are those at received().
  void rewind();
  /// The shard has sent all up to `time`.
  void on_fence(Time time, bool is_spare);

  [[nodiscard]] const Place& received() const { return received_; }
  /// Where the first moment that is still here begins.
  [[nodiscard]] Place taken() const;
  [[nodiscard]] Time frontier() const { return frontier_; }
  [[nodiscard]] size_t bytes() const { return bytes_; }
  /// Null if there is none. It is whole only if its time is at most frontier().
  [[nodiscard]] const Moment* next() const {
    return moments_.empty() ? nullptr : &moments_.front();
  }
  Moment take();

  /// The changes among the effects of a prepared transaction.
  static Result<std::string> changes_in(std::string_view effects);

 private:
  struct Unit {
    bool is_open = false;
    bool is_moved = false;
    size_t bytes = 0;
    int db = 0;
    Time time = 0;
    std::string epoch_id;
    Piece rest;
  };

  Status read_command(Args words, std::string_view bytes);
  Status read_record(const catalog::Command& command, Args words);
  void end_unit();

  Place taken_;
  Place received_;
  Time frontier_ = received_.time;
  std::deque<Moment> moments_;
  size_t bytes_ = 0;

  Buffer input_;
  resp::RequestParser parser_;
  Unit unit_{.db = received_.db};
  Changes changes_;
};

}  // namespace picket::node::feed
