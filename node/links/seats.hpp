#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "node/engine/engine.hpp"

namespace picket::node {

/// What a link knows of one of its requests.
struct LinkRequest {
  uint64_t sequence = 0;
  bool writes = false;
  /// The proxy sends nothing after it that must follow it.
  bool is_alone = false;
  /// The reply is to tell how long the data has been as it is.
  bool wants_age = false;
};

/// The requests of one link that have to wait: for a lock, for other shards, or for an element.
/// Each has a session of its own, its *seat*, so the link goes on. Keyspace thread only.
///
/// Invariant: requests for one slot run in the order that they came, unless they are alone. A seat
/// that has been cancelled has no effect from then on.
class Seats {
 public:
  static constexpr size_t kMaxSeats = 1 << 20;

  class Link {
   public:
    /// Fails if a write must wait until the link's stored replies are acknowledged.
    virtual Status check_room() const = 0;
    /// As ReplyTap::finish(), with the whole reply in the output of `seat`.
    virtual void on_late_reply(const LinkRequest& request, const catalog::Command* command,
                               Session& seat, bool ran) = 0;
    /// Asks for a call of tidy().
    virtual void on_untidy() = 0;

   protected:
    ~Link() = default;
  };

  /// `carrier` is the link's own session.
  Seats(Engine& engine, Session& carrier, Link& link);
  ~Seats();

  [[nodiscard]] size_t size() const { return seats_.size(); }
  /// Whether the call must follow one that is here.
  [[nodiscard]] bool hold_back(const Call& call) const;
  void add(const Call& call, const LinkRequest& request);
  /// Returns false if that request has had its reply.
  bool cancel(uint64_t sequence);
  void cancel_all();
  /// Frees the seats that are over, and goes on with stalled lines. Call it outside any unit.
  void tidy();

 private:
  class Seat;
  /// A slot, or kWholeLink for a request that keeps its place among all others.
  using Line = size_t;
  static constexpr Line kWholeLink = kSlotCount;

  [[nodiscard]] std::optional<Line> line_of(const Call& call) const;
  void retire(Seat& seat);
  void start_first_of(Line line);

  Engine& engine_;
  Session& carrier_;
  Link& link_;
  std::map<uint64_t, std::unique_ptr<Seat>> seats_;
  std::map<Line, std::set<uint64_t>> lines_;
  /// All that are in some line.
  std::set<uint64_t> in_line_;
  std::vector<std::unique_ptr<Seat>> retired_;
  /// Lines that stand still until the proxy has read more.
  std::set<Line> stalled_;
};

}  // namespace picket::node
