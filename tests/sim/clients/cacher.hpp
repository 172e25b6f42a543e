#pragma once

#include <map>
#include <set>

#include "tests/sim/clients/traffic.hpp"

namespace picket::sim {

/// At each proxy, a client that keeps what it reads until CLIENT TRACKING tells it otherwise. Its
/// keys move with the groups. Each is written only once between two checks, so that no later change
/// hides a lost message.
class Cacher {
 public:
  /// It acts if the cluster has Features::caching, proxies and clients.
  Cacher(Site& site, Traffic& traffic, std::deque<Proxy>& proxies);

  /// Reports a value that stays stale. The cluster must be whole, and the traffic at rest.
  void check();

  /// How many kept values check() has found to be current.
  size_t confirmed = 0;

 private:
  struct Cache {
    Caller* caller = nullptr;
    bool is_tracking = false;
    bool opts_in = false;
    /// Replies as they were sent, by key in database 0.
    std::map<std::string, std::string, std::less<>> values;
    std::set<std::string> awaited;
  };

  void act();
  void connect(Cache& cache, const Proxy& proxy);
  void fill(Cache& cache);
  void add_key();
  /// Empty if it cannot be read just now.
  std::string truth_of(const std::string& key);
  void check(Cache& cache);

  World& world_;
  Traffic& traffic_;
  std::deque<Proxy>& proxies_;
  /// By port.
  std::map<uint16_t, Cache> caches_;
  std::vector<std::string> keys_;
  size_t last_key_ = 0;
};

}  // namespace picket::sim
