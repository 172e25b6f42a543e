#pragma once

#include "common/client/line.hpp"
#include "node/feed/merger.hpp"

namespace picket::node::feed {

/// The cluster that is read.
struct Source {
  io::Loop& loop;
  client::Login login;
  /// The latest that is known. The Error says why there is none.
  std::function<Result<topology::TopologyPtr>()> topology;
};

/// A shard's snapshot, from which its part of a feed starts.
struct Base {
  std::string shard;
  topology::Holdings owned;  ///< It may have other keys too, which mean nothing.
  uint64_t size = 0;
};

/// Reads the feed from each shard's primary, whoever that is. It takes bytes off the network only
/// as fast as its owner takes changes. The loop's thread.
///
/// Invariant: its bases were taken while each slot had the same owner, so they hold every key once.
class Reader {
 public:
  /// It has ended for good.
  struct Ending {
    enum Cause : uint8_t {
      Interrupted,  ///< The bases could not be had.
      Gap,          ///< Some changes are no longer kept.
      Fork,         ///< A shard no longer has writes that were read.
    } cause = Interrupted;
    std::string text;
  };
  struct Part {
    size_t base = 0;  ///< An index into bases().
    std::string bytes;
    bool is_last = false;
  };

  /// Without a bookmark it starts with bases. `on_news` is called from the loop, also ten times a
  /// second, and must not destroy it.
  Reader(const Source& source, std::optional<Bookmark> from, std::function<void()> on_news);
  ~Reader();

  [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }
  /// Empty until all are known, and with a bookmark.
  [[nodiscard]] const std::vector<Base>& bases() const { return bases_; }
  [[nodiscard]] bool needs_bases() const { return !merger_ || missing_bases_ > 0; }
  /// The next bytes of some base, if any have come.
  std::optional<Part> take_part();

  // Once it no longer needs_bases().

  /// As Merger::take(). Empty if there are none yet; time() may have advanced even so.
  std::string take(size_t bytes);
  [[nodiscard]] Time time() const { return merger_->time(); }
  /// The bases and the changes make a whole only from this time on.
  [[nodiscard]] Time whole_from() const { return whole_from_; }
  [[nodiscard]] Bookmark bookmark() const { return merger_->bookmark(); }
  /// Asks the shards to keep what follows `stored` for a later reader. They are told of the first
  /// bookmark at once, so call this before that one is stored, and after each later one.
  void keep_from(const Bookmark& stored);

  /// Notes the present moment. has_caught_up() then tells whether every write that was acknowledged
  /// before it has been taken, and makes a whole.
  void set_goal();
  [[nodiscard]] bool has_caught_up() const;

  /// Why some shard is not being read; empty if all are.
  [[nodiscard]] std::string problem() const;
  /// Whether that is because one has refused the login.
  [[nodiscard]] bool is_unwelcome() const;
  /// For how long it has not got on.
  [[nodiscard]] Duration stalled_for() const { return source_.loop.now() - advanced_at_; }

 private:
  struct Tail;
  using Frame = std::span<const resp::Value>;

  void tick();
  void follow_topology();
  void connect(Tail& tail);
  void acknowledge(Tail& tail);
  void hang_up(Tail& tail, std::string_view cause);
  void end(Ending::Cause cause, std::string text);
  /// Handles frames, as far as there is room for them. It stops with one of a base, if `part`.
  void pull(Tail& tail, std::optional<Part>* part = nullptr);
  [[nodiscard]] bool has_room(const Tail& tail, bool for_part);
  Status on_frame(Tail& tail, Frame frame, std::optional<Part>* part);
  Status on_base(Tail& tail, Frame frame);
  Status start_from_bases();

  const Source& source_;
  const std::function<void()> on_news_;
  topology::TopologyPtr topology_;
  std::string topology_problem_;
  std::optional<Merger> merger_;
  std::string cluster_;
  std::map<std::string, std::unique_ptr<Tail>> tails_;
  std::map<std::string, uint64_t> kept_from_;
  std::vector<Base> bases_;
  size_t missing_bases_ = 0;
  Time whole_from_ = 0;
  /// Counts the calls of set_goal(). Each fence says which of them it has followed.
  uint64_t goal_ = 0;
  Instant advanced_at_ = source_.loop.now();
  std::optional<Ending> ending_;
  io::Timer ticker_{source_.loop};
};

}  // namespace picket::node::feed
