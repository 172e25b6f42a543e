#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/base/figures.hpp"
#include "common/io/clock.hpp"
#include "common/settings/settings.hpp"
#include "node/engine/channels.hpp"
#include "node/engine/effect_stream.hpp"
#include "node/engine/registry.hpp"
#include "node/engine/request_batch.hpp"
#include "node/engine/resumable_call.hpp"
#include "node/engine/session.hpp"
#include "node/engine/waiters.hpp"
#include "node/engine/watches.hpp"
#include "node/store/keyspace.hpp"

namespace picket::node {

/// What the engine needs from the process around it.
class Host {
 public:
  explicit Host(const io::Clock& clock) : clock_(clock) {}

  [[nodiscard]] Instant now() const { return clock_.now(); }
  [[nodiscard]] Duration unix_time() const { return clock_.unix_time(); }
  /// What `maxmemory` limits.
  [[nodiscard]] virtual size_t used_memory() const = 0;
  /// Frees on another thread.
  virtual void discard(Garbage garbage) = 0;
  /// Asks for the end of a turn, at which the stream's pending bytes go to the log and replicas.
  virtual void request_turn() = 0;

 protected:
  ~Host() = default;

 private:
  const io::Clock& clock_;
};

/// The checks that a command passes before it runs, in this order.
enum class GuardStage : uint8_t { Access, Placement, Memory, Storage };

/// Which commands wait instead of starting. From Writes up, no key expires or is evicted either.
enum class Hold : uint8_t { Nothing, Writes, Data, Everything };
enum class Holder : uint8_t { ClientPause, Replication, Persistence };

/// Runs commands for sessions, against the keyspace, and records their effects. It has no socket,
/// file or clock of its own. Keyspace thread only.
///
/// Invariant: between calls, unless a script is suspended, no unit is open, and the keyspace is
/// exactly what the stream up to stream().offset() makes it.
class Engine final : private KeyspaceObserver {
 public:
  using Guard = std::function<Status(const Call&)>;
  using InfoSection = std::function<void(Figures& figures)>;

  /// It knows no command until some are added to its registry.
  Engine(Settings& settings, Host& host, Random chance);

  [[nodiscard]] Settings& settings() const { return settings_; }
  [[nodiscard]] Host& host() const { return host_; }
  Keyspace& keyspace() { return keyspace_; }
  Registry& registry() { return registry_; }
  EffectStream& stream() { return stream_; }
  Channels& channels() { return channels_; }
  Watches& watches() { return watches_; }
  Waiters& waiters() { return waiters_; }
  ResumableCall& resumable() { return resumable_; }
  /// A new source of chance. All of them follow from the one that the engine was given.
  Random chance() { return Random{chance_.next()}; }

  // How services plug in.

  /// An Error refuses the command. A transaction's commands pass when queued and again, all of
  /// them, before the first one runs; a script's pass one by one.
  void add_guard(GuardStage stage, Guard guard);
  void set_observer(CallObserver& observer) { observer_ = &observer; }
  /// Gives Call::flags for a command that runs_script().
  std::function<catalog::Flags(const Call&)> flags_of_script;
  /// INFO's sections by lower-case name. Several services may add to one.
  std::multimap<std::string, InfoSection, std::less<>> info_sections;
  /// Called after CONFIG SET has changed settings(); an Error makes it undo the change.
  std::vector<std::function<Status(const Settings& before)>> on_settings_changed;
  /// Called by CONFIG RESETSTAT.
  std::vector<std::function<void()>> on_statistics_reset;
  /// Called for each new session.
  std::vector<std::function<void(Session&)>> on_session_opened;

  // Sessions.

  void open(Session& session);
  /// A session that resumable() holds is closed only by a node that is being destroyed.
  void close(Session& session);
  /// By id, which is also by age.
  [[nodiscard]] const std::map<uint64_t, Session*>& sessions() const { return sessions_; }
  /// Drops a session's transaction, watches and subscriptions, and selects database 0.
  void reset(Session& session);
  /// Where to write a message that answers no request. Use it at once and for one message.
  resp::Writer push_to(Session& session);

  // Running commands.

  /// Reads the clocks. Call it before a run of execute().
  void refresh_time();
  [[nodiscard]] Instant now() const { return now_; }
  /// Runs, queues or refuses a client's request, unless that leaves the session Postponed. A script
  /// may leave it Suspended, and the engine busy().
  void execute(Session& session, const Request& request);
  /// The two halves of a command inside a transaction or a script. Neither writes an Error.
  Status admit(const Call& call);
  Status run(const Call& call, resp::Writer& reply);
  /// Runs one unit of the stream's `bytes`, which `commands` reads out and passes to run().
  void replay_unit(Session& session, std::string_view bytes, FunctionRef<void()> commands);
  /// Makes one unit of what `changes` does outside any command, such as a slice of expiry.
  void in_unit(FunctionRef<void()> changes);
  /// Tells watchers and blocked clients of a change, and publishes `event` unless it is empty.
  void signal(int db, uint32_t event_class, std::string_view event, std::string_view key);
  void notify(int db, uint32_t event_class, std::string_view event, std::string_view key);
  /// Runs `replace`, which flushes or swaps databases, and tells those who care about their keys.
  void replace_databases(FunctionRef<void()> replace);
  /// Key changes since start-up.
  [[nodiscard]] uint64_t changes() const { return changes_; }
  void count_change() { ++changes_; }

  // Commands that answer later.

  /// Leaves the running command, which may_block(), without a reply. A zero `timeout` is for ever.
  WaitId suspend(Context& ctx, Millis timeout, LateReply on_timeout);
  Status block(Context& ctx, const Await& await);
  /// Answers a waiting command. Returns false if that wait is over. Inside another command the
  /// answer is written when that one ends.
  bool resume(WaitId id, LateReply reply);
  void time_out_waits();

  // The node's circumstances.

  /// A replica expires nothing. Becoming one ends every wait for keys with an UNBLOCKED error.
  void set_replica(bool replica);
  [[nodiscard]] bool is_replica() const { return replica_; }
  /// In which this node is a cluster's primary; otherwise 0. Output is marked with it.
  uint64_t epoch = 0;
  void set_hold(Holder holder, Hold hold);
  /// Whether this node may expire and evict keys now.
  [[nodiscard]] bool may_remove_keys() const { return !replica_ && hold_ == Hold::Nothing; }
  /// Whether the expiry cycle runs; test rigs switch it off.
  bool expires_actively = true;
  /// Eviction's verdict on the running request. A script that may go on regardless clears it.
  bool out_of_memory = false;
  /// While the running snapshot can take no more, writes are Postponed.
  bool snapshot_lags = false;
  /// If set, a request for which it is true is Postponed. A slot move seals its batch with it.
  std::function<bool(const Call&)> postpones;
  /// Has every Postponed session offer its request again.
  void retry_postponed();

  /// Whether a command is running. Other code sees true only while a script is suspended: it must
  /// then leave the keyspace, the stream's open unit and the role alone, and try again later.
  [[nodiscard]] bool busy() const { return unit_open_; }
  /// The error for requests that arrive meanwhile. While it is empty, they wait.
  std::string busy_error;

 private:
  void on_created(int db, std::string_view key) override;
  void on_missed(int db, std::string_view key) override;
  void on_expired(int db, std::string_view key) override;
  void on_fields_expired(int db, std::string_view key, Args fields, bool emptied) override;
  void discard(Garbage garbage) override { host_.discard(std::move(garbage)); }

  void execute_while_busy(Session& session, const Request& request);
  Status turn_away_as_busy(const Call& call);
  [[nodiscard]] bool must_wait(const Call& call);
  void postpone(Session& session);
  Status admit_request(const Call& call);
  void refuse(Session& session, const catalog::Command* command, std::string_view error);
  void enqueue(const Call& call);
  void run_request(const Call& call);
  void start_script(const Call& call);
  void finish_script(const Call& call, size_t start);
  void add_declared_flags(Call& call) const;
  void begin_unit(Session* session);
  void finish_request(Session& session, const catalog::Command* command, size_t start, bool ran);
  void close_unit();
  /// Closes the unit, then serves whoever it has unblocked.
  void end_unit();

  WaitId start_wait(Context& ctx, Millis timeout, Waiters::Wait wait);
  void serve_waiters();
  void serve_key(const Waiters::ReadyKey& ready);
  /// Runs `reply` as a unit of the waiting session. The wait ends unless it blocks again.
  void answer(WaitId id, FunctionRef<Status(resp::Writer&)> reply);

  Settings& settings_;
  Host& host_;
  Random chance_;
  Keyspace keyspace_{this, chance()};
  Registry registry_;
  EffectStream stream_;
  Channels channels_{*this};
  Watches watches_{keyspace_};
  Waiters waiters_;
  std::vector<std::pair<GuardStage, Guard>> guards_;
  CallObserver* observer_ = nullptr;

  std::map<uint64_t, Session*> sessions_;
  uint64_t last_session_id_ = 0;
  std::vector<Session*> postponed_;
  std::vector<std::pair<WaitId, LateReply>> due_answers_;
  std::array<Hold, 3> holds_{};
  Hold hold_ = Hold::Nothing;
  bool replica_ = false;

  Instant now_;
  Duration unix_minus_boot_{};
  uint64_t changes_ = 0;

  // The open unit.
  bool unit_open_ = false;
  Session* current_ = nullptr;
  /// Messages for the current session, which must not land inside its reply.
  Buffer deferred_pushes_;
  /// Set by block(): the command that just returned has written no reply.
  bool blocked_ = false;
  bool retry_after_unit_ = false;
  ResumableCall resumable_{host_, [this](const Call& call) { run_request(call); },
                           [this](const Call& call, size_t start) { finish_script(call, start); }};
};

}  // namespace picket::node
