#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "common/access/acl.hpp"
#include "common/frontend/client_memory.hpp"
#include "common/frontend/renaming.hpp"
#include "common/frontend/sampler.hpp"
#include "common/frontend/statistics.hpp"
#include "common/frontend/steering.hpp"
#include "proxy/relay/backend.hpp"
#include "proxy/relay/monitors.hpp"
#include "proxy/relay/relay_configuration.hpp"
#include "proxy/relay/scripts.hpp"
#include "proxy/relay/tracker.hpp"

namespace picket::proxy {

class Client;

struct RelayStats {
  uint64_t connections = 0;
  uint64_t commands = 0;
  uint64_t errors = 0;
  Histogram latencies;
};

/// Who is at the other end of an accepted connection.
struct Peer {
  uint64_t id = 0;  ///< Unique in the process.
  Address remote;
  Address local;
};

/// Everything that one thread of the proxy does, without sockets or clocks. The relays of a process
/// share nothing: each has its own copy of the settings, the users and the routes.
class Relay {
 public:
  /// How often tick() is to be called.
  static constexpr Duration kTickPeriod = 50ms;

  Relay(Host& host, Settings settings, access::Acl acl, Random random);
  ~Relay();

  void accept(std::unique_ptr<Wire> wire, Peer peer);
  void on_topology(const topology::Topology& topology);
  void tick();
  /// Ends a turn of the loop with one write for each connection that has something to send.
  void flush();

  /// Stops taking requests; each client is closed once it has the replies to those taken.
  void drain();
  [[nodiscard]] size_t client_count() const { return clients_.size(); }
  void for_each_client(FunctionRef<void(Client&)> visit);
  /// Null unless it is connected to this relay.
  [[nodiscard]] Client* find_client(uint64_t id) const;

  /// A second pause can only lengthen and widen the first.
  void pause(frontend::Pause wanted);
  void end_pause();
  [[nodiscard]] bool is_paused() const { return pause_end_.has_value(); }
  [[nodiscard]] bool pauses_reads() const { return pauses_reads_; }
  /// The time at its first call in this turn of the loop, after which a flush() must follow.
  [[nodiscard]] Instant turn_time() {
    if (!turn_time_) turn_time_ = host_.now();
    return *turn_time_;
  }

  [[nodiscard]] Host& host() const { return host_; }
  [[nodiscard]] Settings& settings() { return settings_; }
  [[nodiscard]] access::Acl& acl() { return acl_; }
  [[nodiscard]] RelayConfiguration& configuration() { return configuration_; }
  [[nodiscard]] const catalog::Renames& renames() const { return renames_; }
  [[nodiscard]] Backend& backend() { return backend_; }
  [[nodiscard]] const Routes& routes() const { return backend_.routes(); }
  [[nodiscard]] ScriptCache& scripts() { return scripts_; }
  [[nodiscard]] RelayStats& stats() { return stats_; }
  /// Of the commands that this relay has answered or refused itself.
  [[nodiscard]] frontend::CommandStatistics& own_commands() { return own_commands_; }
  [[nodiscard]] frontend::Sampler& sampler() { return sampler_; }
  [[nodiscard]] Tracker& tracker() { return tracker_; }
  [[nodiscard]] Monitors& monitors() { return monitors_; }
  [[nodiscard]] Visits& visits() { return visits_; }
  [[nodiscard]] Instant started() const { return started_; }
  [[nodiscard]] frontend::ClientMemory& client_memory() { return client_memory_; }
  [[nodiscard]] bool holds_too_much() const { return client_memory_.exceeds(client_budget()); }

  /// One write may wake thousands of blocked clients, so a turn attends to only some of those.
  enum class Urgency : uint8_t { Usual, Woken };
  /// Has flush() attend to `client`, which asks only once until then.
  void attend_later(Client& client, Urgency urgency);

 private:
  void attend_to_time_and_routes();
  /// This relay's even share of `maxmemory-clients`.
  [[nodiscard]] size_t client_budget() const;

  Host& host_;
  Settings settings_;
  access::Acl acl_;
  const catalog::Renames renames_ = frontend::renames_of(settings_);
  const Instant started_;
  Backend backend_;
  RelayConfiguration configuration_{*this};
  ScriptCache scripts_;
  RelayStats stats_;
  frontend::CommandStatistics own_commands_;
  frontend::Sampler sampler_;
  Tracker tracker_{*this};
  Monitors monitors_{*this};
  Visits visits_{backend_};
  std::optional<Instant> pause_end_;
  bool pauses_reads_ = false;
  std::optional<Instant> turn_time_;
  frontend::ClientMemory client_memory_;
  std::unordered_map<uint64_t, std::unique_ptr<Client>> clients_;
  std::vector<Client*> waiting_;
  std::deque<Client*> woken_;
  std::vector<Client*> attending_;
};

}  // namespace picket::proxy
