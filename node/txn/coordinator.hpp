#pragma once

#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "node/txn/attempt.hpp"

namespace picket::node::txn {

/// Since start-up.
struct Tally {
  uint64_t committed = 0;
  uint64_t retries = 0;
  uint64_t failed = 0;
};

/// The home of transactions: it makes attempts at each request until one commits, and has blocked
/// requests wait between them. Call it outside any unit, but for take().
///
/// Invariant: a request is answered in the unit that commits it, or else has had no effect. Between
/// attempts it holds no lock.
class Coordinator final : public Elsewhere {
 public:
  /// Further requests wait, oldest first. Each of these needs a stack.
  static constexpr size_t kMaxAttempts = 1024;

  Coordinator(Station& station, Participant& own, Decisions& decisions, Tally& tally);
  /// The requests that are left get no reply.
  ~Coordinator();

  [[nodiscard]] bool is_needed(const Call& call) const override;
  void take(const Call& call) override;
  void forget(const Session& session) override;

  void on(ChannelId from, Stepped stepped);
  void on(ChannelId from, const Vote& vote);
  void on(ChannelId from, const Quit& quit);
  void on(ChannelId from, const Wake& wake);
  void on(ChannelId from, const Inquiry& inquiry);
  void on_closed(ChannelId channel);

  /// Call once a turn: scripts that have yielded go on, and so do requests whose time has come.
  void begin_turn();
  /// Goes on with one request. Returns false if none can.
  bool proceed();
  /// Ends the attempts that have taken too long.
  void check_deadlines();
  /// Answers every request with `error`, which has the proxy send it again.
  void refuse_all(std::string_view error);

  /// When begin_turn() has something to do.
  [[nodiscard]] Instant next_due() const;
  [[nodiscard]] size_t size() const { return jobs_.size(); }
  /// Whether this shard has nothing left, or is about to, so that it must decide nothing more.
  [[nodiscard]] bool is_emptied() const;

 private:
  struct Job;
  struct Worker;

  [[nodiscard]] Job* job_of(const Id& id) const;
  template <class Body>
  void tell(ChannelId from, Body&& message);
  void wake(Job& job);
  void wake_at(Job& job, Instant time);
  void start(Job& job);
  void run_attempt(Job& job);
  void resume(Job& job);
  void conclude(Job& job);
  void try_again(Job& job, const Attempt::Ending& ending);
  void keep_waiting(Job& job);
  void end_attempt(Job& job);
  /// Answers it with what `reply` writes, and forgets it.
  void answer(Job& job, bool ran, FunctionRef<void(resp::Writer&)> reply);
  void refuse(Job& job, std::string_view error);
  void remove(Job& job);

  Station& station_;
  Engine& engine_ = station_.engine;
  Participant& own_;
  Decisions& decisions_;
  Tally& tally_;
  uint64_t last_number_;
  /// By number, which is also by age.
  std::map<uint64_t, std::unique_ptr<Job>> jobs_;
  std::unordered_map<const Session*, Job*> by_session_;
  std::map<uint64_t, Job*> by_attempt_;
  /// The numbers of the jobs that can go on, and of those that only lack a stack.
  std::set<uint64_t> ready_;
  std::set<uint64_t> queued_;
  std::set<std::pair<Instant, uint64_t>> timers_;
  std::vector<std::unique_ptr<Worker>> idle_workers_;
};

}  // namespace picket::node::txn
