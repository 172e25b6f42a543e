#pragma once

#include <map>

#include "node/engine/fiber.hpp"
#include "node/txn/decisions.hpp"
#include "node/txn/participant.hpp"

namespace picket::node::txn {

/// An operation, and the shard that is to run it.
struct Errand {
  ShardIndex shard = 0;
  Operation operation;
};

/// One try at a transaction, at its home. Its steps are taken on a fiber, which waits for the
/// shards' answers.
///
/// Invariant: once it has ended, it takes no step and is never committed. Unless it was committed,
/// destroying it aborts it.
class Attempt {
 public:
  struct Terms {
    Id id;
    Age age;
    UnixMillis clock = 0;
    Duration patience{};
    bool is_exclusive = false;
  };
  struct Ending {
    Setback setback = Setback::None;
    std::string error;
    /// The shard that could not be reached, or did not vote, if that was the cause.
    std::string silent_shard;
  };

  Attempt(Station& station, Participant& own, Fiber& fiber, Terms terms);
  Attempt(const Attempt&) = delete;
  ~Attempt();

  [[nodiscard]] const Id& id() const { return terms_.id; }
  [[nodiscard]] const Layout& layout() const { return *layout_; }
  [[nodiscard]] bool has_ended() const { return ending_.setback != Setback::None; }
  [[nodiscard]] const Ending& ending() const { return ending_; }
  /// The latest time that any of its shards has told.
  [[nodiscard]] UnixMillis latest_clock() const { return latest_clock_; }

  // For the fiber. Each fails once the attempt has ended.

  /// One step at each shard that has an errand. The outcomes are in the order of the errands.
  Result<std::vector<Outcome>> run(std::vector<Errand> errands);
  Result<Outcome> run(Errand errand);
  /// Lets the node have a turn.
  Status yield();
  /// Only before anything has been read.
  void renew_clock() { terms_.clock = std::max(station_.clock(), latest_clock_); }
  Status collect_votes();

  /// Both keep an earlier ending.
  Error end(Ending ending);
  Error refuse(std::string_view error) { return end({Setback::Refused, std::string{error}}); }

  void on(ChannelId from, Stepped stepped);
  void on(ChannelId from, const Vote& vote);
  void on(ChannelId from, const Quit& quit);
  void on_closed(ChannelId channel);
  void check_votes(Instant now);
  /// Whether the fiber has what it waits for.
  [[nodiscard]] bool can_go_on() const { return has_ended() || awaited_ == 0; }
  [[nodiscard]] bool has_yielded() const { return has_yielded_; }
  /// Whether a shard fell silent in the middle of it.
  [[nodiscard]] bool has_met_silence() const;

  // Once all have voted.

  [[nodiscard]] bool changes_anything() const;
  /// In the open unit.
  void commit(Decisions& decisions);

 private:
  struct Member {
    ChannelId channel = kNoChannel;
    bool is_awaited = false;
    bool has_left = false;
    bool is_prepared = false;
    size_t locked_keys = 0;
    std::vector<Outcome> outcomes;
  };

  /// Null unless an answer is due on that channel.
  Member* take_answer(ChannelId from);
  Status wait();
  Status check_limits();

  Station& station_;
  Participant& own_;
  Fiber& fiber_;
  Terms terms_;
  const std::shared_ptr<const Layout> layout_ = station_.layout;
  std::map<ShardIndex, Member> members_;
  size_t awaited_ = 0;
  size_t bytes_ = 0;
  UnixMillis latest_clock_ = 0;
  Instant votes_due_ = Instant::max();
  Ending ending_;
  bool has_yielded_ = false;
  bool is_committed_ = false;
};

}  // namespace picket::node::txn
