#pragma once

#include <functional>
#include <string>

#include "node/engine/blocking.hpp"
#include "node/engine/command_names.hpp"
#include "node/engine/draft.hpp"
#include "node/engine/elsewhere.hpp"
#include "node/engine/parking.hpp"
#include "node/engine/resumable_call.hpp"
#include "node/engine/watches.hpp"

namespace picket::node {

/// Takes a request on its way: holds it back, refuses it, queues it in a transaction, hands it to a
/// transaction across shards, or runs it as a unit. After each unit it serves whoever that has
/// unblocked.
class Dispatcher {
 public:
  struct Parts {
    Settings& settings;
    Host& host;
    Keyspace& keyspace;
    EffectStream& stream;
    Holds& holds;
    Guards& guards;
    Units& units;
    Runner& runner;
    Blocking& blocking;
    Watches& watches;
    Changes& changes;
    Locks& locks;
  };

  explicit Dispatcher(const Parts& parts);

  /// Runs, queues or refuses a client's request, unless that leaves the session Postponed. A script
  /// may leave it Suspended, with its unit open.
  void execute(Session& session, const Request& request);
  /// Runs one unit of the stream's `bytes`, which `commands` reads out and passes to the Runner.
  void replay_unit(Session& session, std::string_view bytes, FunctionRef<void()> commands);
  /// Makes one unit of what `changes` does outside any command, such as a slice of expiry.
  void in_unit(FunctionRef<void()> changes);
  /// Ends a request that Elsewhere took, in a unit in which `answer` writes its reply. `ran` is
  /// false if it had no effect.
  void complete(Session& session, const catalog::Command& command, bool ran,
                FunctionRef<void()> answer);
  /// Goes on with whatever waited for a lock. Call it once a turn.
  void proceed();
  /// Call before a session is closed.
  void forget(const Session& session);

  // For the script that is running. After either, the script must end, and its request is undone.

  /// Returns whether the call needs a key that is locked or on another shard. The request then
  /// waits, or becomes a transaction across shards, and starts again.
  [[nodiscard]] bool is_set_back(const Call& call);
  /// The request's reply is to be `error`.
  void undo_script(std::string_view error);
  /// Ends a suspended script where it stands, with no reply, as a crash would.
  void abandon_script();

  [[nodiscard]] const CommandNames& names() const { return names_; }
  ResumableCall& resumable() { return resumable_; }
  Parking& parking() { return parking_; }
  /// Null outside a cluster.
  Elsewhere* elsewhere = nullptr;
  /// Gives Call::flags for a command that runs_script().
  std::function<catalog::Flags(const Call&)> flags_of_script;
  /// The error for requests that arrive while a script is suspended. While it is empty, they wait.
  std::string busy_error;

 private:
  /// Where a request runs.
  enum class Way : uint8_t { Here, AfterLocks, AcrossShards, InSeat };
  /// Why a script's request is being undone.
  struct Setback {
    Way way = Way::Here;
    std::optional<OwnedClaim> locked;
    std::string error;
  };

  void dispatch(Session& session, const Request& request);
  [[nodiscard]] Way way_of(const Call& call) const;
  [[nodiscard]] bool must_wait_for_locks(const Call& call) const;
  void go_elsewhere(const Call& call);
  /// Returns whether the request has its reply.
  bool start_again(const Call& call, const Setback& setback);
  void finish(Session& session, const catalog::Command& command, size_t start, bool ran);
  void refuse_unresolved(Session& session, const Request& request);
  void add_declared_flags(Call& call) const;
  void run_request(const Call& call);
  void start_script(const Call& call);
  void finish_script(const Call& call, size_t start);
  void execute_while_busy(Session& session, const Request& request);
  Status turn_away_as_busy(const Call& call);
  Status admit_request(const Call& call);
  void refuse(Session& session, const catalog::Command* command, std::string_view error);
  void enqueue(const Call& call);
  /// Closes the unit, then serves whoever it has unblocked.
  void end_unit();
  void postpone(Session& session);
  /// Removes some of the expired fields of the large hashes that `call` names. Returns true if it
  /// must be Postponed for the rest, which its look-up would otherwise remove in one long step.
  [[nodiscard]] bool shed_fields(const Call& call);

  const Settings& settings_;
  Host& host_;
  Keyspace& keyspace_;
  EffectStream& stream_;
  Holds& holds_;
  const Guards& guards_;
  Units& units_;
  Runner& runner_;
  Blocking& blocking_;
  Watches& watches_;
  Locks& locks_;
  Parking parking_{host_, locks_, holds_, [this](Session& session, const Request& request) {
                     units_.refresh_time();
                     dispatch(session, request);
                   }};
  /// Of the request that resumable_ runs.
  Draft draft_;
  int db_at_start_ = 0;
  std::optional<Setback> setback_;
  const CommandNames names_{settings_};
  bool retry_after_unit_ = false;
  ResumableCall resumable_{host_, [this](const Call& call) { run_request(call); },
                           [this](const Call& call, size_t start) { finish_script(call, start); }};
};

}  // namespace picket::node
