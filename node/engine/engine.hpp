#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/base/figures.hpp"
#include "node/engine/changes.hpp"
#include "node/engine/dispatcher.hpp"
#include "node/engine/sessions.hpp"

namespace picket::node {

/// The parts that run commands against a keyspace, wired together for the services that plug into
/// them. It has no socket, file or clock of its own. A command sees only its Context. Keyspace
/// thread only, as is every part.
class Engine final {
 public:
  using InfoSection = std::function<void(Figures& figures)>;

  /// It knows no command until some are added to its registry.
  Engine(Settings& settings, Host& host, Random chance);
  Engine(const Engine&) = delete;

  [[nodiscard]] Settings& settings() const { return settings_; }
  [[nodiscard]] Host& host() const { return host_; }
  /// A new source of chance. All of them follow from the one that the engine was given.
  Random chance() { return Random{chance_.next()}; }

  Keyspace& keyspace() { return keyspace_; }
  EffectStream& stream() { return stream_; }
  Registry& registry() { return registry_; }
  Sessions& sessions() { return sessions_; }
  Dispatcher& dispatcher() { return dispatcher_; }
  Holds& holds() { return holds_; }
  Guards& guards() { return guards_; }
  Units& units() { return units_; }
  Runner& runner() { return runner_; }
  Blocking& blocking() { return blocking_; }
  Waiters& waiters() { return waiters_; }
  Watches& watches() { return watches_; }
  Channels& channels() { return channels_; }
  Changes& changes() { return changes_; }
  Locks& locks() { return locks_; }

  /// Whether a unit is open. Outside a command that is so only while a script is suspended: leave
  /// the keyspace, the stream's open unit and the role alone then, and try again later.
  [[nodiscard]] bool busy() const { return units_.is_open(); }
  [[nodiscard]] bool is_replica() const { return units_.is_replica(); }
  /// Whether this node takes writes while it is a replica.
  [[nodiscard]] bool is_writable_as_replica() const {
    return !settings_.replica_read_only && settings_.sentinels.empty();
  }
  [[nodiscard]] bool may_remove_keys() const { return units_.may_remove_keys(); }
  void in_unit(FunctionRef<void()> changes) { dispatcher_.in_unit(changes); }

  // What concerns several parts.

  /// A replica expires nothing. Becoming one ends every wait for keys with an UNBLOCKED error.
  void set_replica(bool replica);
  void set_observer(CallObserver& observer);
  /// A session whose script is suspended is closed only by a node that is being destroyed.
  void close(Session& session);

  // What services tell each other.

  /// INFO's sections by lower-case name. Several services may add to one.
  std::multimap<std::string, InfoSection, std::less<>> info_sections;
  /// Called after CONFIG SET has changed settings(); an Error makes it undo the change.
  std::vector<std::function<Status(const Settings& before)>> on_settings_changed;
  /// Called by CONFIG RESETSTAT.
  std::vector<std::function<void()>> on_statistics_reset;
  struct SlotLoad {
    Duration time{};
    uint64_t request_bytes = 0;
    uint64_t reply_bytes = 0;
  };
  /// For each slot, once `cluster-slot-stats-enabled` has had a command counted.
  std::vector<SlotLoad> slot_loads;
  /// Whether the expiry cycle runs; test rigs switch it off.
  bool expires_actively = true;
  /// Eviction's verdict on the running request. A script that may go on regardless clears it.
  bool out_of_memory = false;

 private:
  Settings& settings_;
  Host& host_;
  Random chance_;
  // The keyspace tells it of what it frees, to the very end.
  Changes changes_{settings_, host_, keyspace_, units_, {stream_, watches_, waiters_, channels_}};
  Keyspace keyspace_{&changes_, chance()};
  EffectStream stream_;
  Registry registry_;
  Guards guards_;
  Holds holds_{keyspace_};
  Units units_{host_, keyspace_, stream_, holds_};
  Channels channels_{units_};
  Watches watches_{keyspace_, chance()};
  Waiters waiters_;
  Locks locks_{host_, keyspace_};
  Runner runner_{registry_,
                 units_,
                 {settings_, keyspace_, stream_, units_, changes_, blocking_, runner_, waiters_,
                  watches_, channels_}};
  Blocking blocking_{host_, keyspace_, units_, guards_, runner_, waiters_, locks_};
  Sessions sessions_{host_, holds_, waiters_, watches_, channels_};
  Dispatcher dispatcher_{{settings_, host_, keyspace_, stream_, holds_, guards_, units_, runner_,
                          blocking_, watches_, changes_, locks_}};
};

}  // namespace picket::node
