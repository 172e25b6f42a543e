#pragma once

#include <array>
#include <map>

#include "common/base/heavy_hitters.hpp"
#include "common/base/random.hpp"
#include "common/base/time.hpp"

namespace picket::frontend {

/// Finds the busiest keys and clients from a sample of the requests, while somebody watches. One
/// thread.
///
/// Invariant: it takes about kSamplesPerSecond, however many requests there are.
class Sampler {
 public:
  static constexpr uint64_t kSamplesPerSecond = 250;
  static constexpr Duration kWatchLasts = 10s;
  /// How many of each list PICKET TOP gives.
  static constexpr size_t kListed = 20;

  /// Keeps it on for kWatchLasts.
  void watch(Instant now);
  /// Call several times a second.
  void tick(Instant now);
  [[nodiscard]] bool is_on() const { return is_on_; }

  /// How many requests the present one stands for; 0 if it is not in the sample.
  uint64_t draw() { return --countdown_ > 0 ? 0 : take_sample(); }
  void add_key(int db, std::string_view key, uint64_t weight);
  void add_client(uint64_t id, uint64_t weight);

  // Rates are requests a second, over the last few seconds.
  struct HotKey {
    int db = 0;
    std::string key;
    uint64_t rate = 0;
  };
  struct BusyClient {
    uint64_t id = 0;
    uint64_t rate = 0;
  };
  [[nodiscard]] std::vector<HotKey> hot_keys(Instant now) const;
  [[nodiscard]] std::vector<BusyClient> busy_clients(Instant now) const;

 private:
  enum List : uint8_t { kKeys, kClients };
  struct Window {
    Instant start;
    std::array<HeavyHitters, 2> lists;
  };

  uint64_t take_sample();
  [[nodiscard]] std::map<std::string, uint64_t> rates_of(List list, Instant now) const;

  bool is_on_ = false;
  Instant watched_;
  Instant ticked_;
  std::array<Window, 2> windows_;  ///< The newer first.
  Random random_{1};
  uint64_t stride_ = 1;
  int64_t countdown_ = 1;
  // Since the last tick.
  uint64_t samples_ = 0;
  uint64_t requests_ = 0;
};

}  // namespace picket::frontend
