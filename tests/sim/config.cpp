#include "tests/sim/config.hpp"

#include "common/base/random.hpp"

namespace picket::sim {
namespace {

class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(~seed) {}

  bool chance(double probability) { return random_.fraction() < probability; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[random_.below(choices.size())];
  }
  /// `low`, doubled up to `doublings` times.
  size_t size(size_t low, size_t doublings) { return low << random_.below(doublings + 1); }

 private:
  Random random_;
};

void draw_storage(Dice& dice, Settings& settings) {
  settings.appendonly = dice.chance(0.9);
  if (settings.appendonly && dice.chance(0.3)) {
    settings.appendfsync = dice.chance(0.7) ? AppendFsync::Always : AppendFsync::No;
  }
  settings.aof_segment_size = dice.size(2048, 6);
  settings.auto_aof_rewrite_min_size = dice.size(4096, 6);
  settings.rdbcompression = dice.chance(0.5);
  if (dice.chance(0.5)) settings.save = dice.one_of<std::vector<SaveRule>>({{}, {{1s, 50}}});
  settings.repl_backlog_size = dice.size(64, 9);
}

void draw_memory(Dice& dice, Settings& settings) {
  using enum EvictionPolicy;
  settings.maxmemory = dice.size(6000, 1);
  settings.maxmemory_policy = dice.one_of({NoEviction, AllKeysLru, AllKeysLfu, AllKeysRandom,
                                           VolatileLru, VolatileRandom, VolatileTtl});
}

Features draw_features(Dice& dice) {
  return {.deadlines = dice.chance(0.6),
          .transactions = dice.chance(0.5),
          .scripts = dice.chance(0.3),
          .long_scripts = dice.chance(0.5),
          .blocking_pops = dice.chance(0.4),
          .pipelines = dice.chance(0.5),
          .other_database = dice.chance(0.3),
          .rarities = dice.chance(0.4),
          .chores = dice.chance(0.5)};
}

void draw_placement(Dice& dice, Config& config) {
  Settings& settings = config.settings;
  config.zones = dice.one_of<size_t>({0, 0, 2, 3});
  if (dice.chance(0.5)) settings.preferred_zone = config.zone(1);
  settings.lease_milliseconds = dice.one_of({10ms, 25ms, 25ms, 100ms});
  settings.replica_patience_milliseconds = dice.one_of({10ms, 100ms});
}

void draw_backups(Dice& dice, Config& config) {
  // A full node would evict the bank's accounts.
  config.features.backups =
      config.proxies > 0 && config.settings.maxmemory == 0 && dice.chance(0.4);
  if (!config.features.backups) return;
  // The model of deadlines has one clock.
  if (!config.features.deadlines) config.clock_skew = dice.one_of({0ms, 20ms, 500ms});
  if (dice.chance(0.7)) config.settings.repl_backlog_size = 256 << 10;
  // Time marks never rest, so a replica must be able to fsync within the primary's patience.
  if (config.settings.appendfsync == AppendFsync::Always)
    config.settings.replica_patience_milliseconds = 100ms;
  if (dice.chance(0.1)) config.settings.feed_max_lag = 64 << 10;
}

}  // namespace

Settings Config::usual_settings() {
  Settings settings;
  settings.down_after_milliseconds = 300ms;
  settings.repl_backlog_size = 1024;
  settings.hash_max_listpack_entries = 16;
  settings.set_max_listpack_entries = 16;
  settings.zset_max_listpack_entries = 16;
  settings.stream_node_max_entries = 3;
  settings.busy_reply_threshold = 5ms;
  settings.latency_tracking = false;
  return settings;
}

Config Config::drawn_from(uint64_t seed) {
  Dice dice{seed};
  Config config{.seed = seed,
                .shards = dice.one_of<size_t>({1, 1, 2}),
                .replicas = dice.one_of<size_t>({1, 1, 2}),
                .proxies = dice.one_of<size_t>({0, 1, 1, 2}),
                .features = draw_features(dice),
                .expiry_cycle = dice.chance(0.6),
                .container_bytes = dice.chance(0.2) ? 1000 : SIZE_MAX,
                .network_window = dice.size(1024, 6)};
  Settings& settings = config.settings;
  draw_storage(dice, settings);
  // A scan needs members that stay.
  if (dice.chance(0.2)) {
    draw_memory(dice, settings);
  } else if (dice.chance(0.3)) {
    const bool large = dice.chance(config.shards > 1 ? 0.3 : 0.05);
    config.features.scanned_members = large ? Features::kLarge : 60;
  }
  if (dice.chance(0.3)) {
    settings.hash_max_listpack_entries = settings.set_max_listpack_entries = 2;
    settings.zset_max_listpack_entries = settings.list_max_listpack_size = 2;
  }
  settings.cluster_enabled = dice.chance(0.3);
  settings.audit_period_milliseconds = dice.one_of({30ms, 100ms, 400ms});
  if (dice.chance(0.1)) settings.min_replicas_to_write = 1;
  if (dice.chance(0.2)) settings.held_output_limit = 1024;
  if (dice.chance(0.2)) settings.notify_keyspace_events = notify::kKeyevent | notify::kAll;
  if (dice.chance(0.2)) settings.move_ask_milliseconds = 50ms;
  if (config.features.scanned_members == Features::kLarge) {
    settings.move_rate_limit = dice.size(256 << 10, 2);
    config.network_window = 64 << 10;
  } else if (dice.chance(0.3)) {
    settings.move_rate_limit = dice.size(16 << 10, 3);
  }
  if (dice.chance(0.3)) settings.proxy_hold_milliseconds = 500ms;
  if (dice.chance(0.2)) settings.proxy_links = 2;
  if (dice.chance(0.2)) settings.proxy_buffer_limit = 2048;
  // Two replies with an entry of the large stream would exceed this, and cost the proxy its link.
  if (dice.chance(0.3) && config.features.scanned_members != Features::kLarge) {
    settings.maxmemory_stored_replies = 64 << 10;
  }
  if (config.features.scanned_members != Features::kLarge && dice.chance(0.3)) {
    config.shards = dice.one_of<size_t>({2, 2, 3});
    config.proxies = std::max<size_t>(config.proxies, 1);
  }
  config.features.across_shards = config.shards > 1 && config.proxies > 0 && dice.chance(0.9);
  config.features.caching = seed % 2 == 0;
  settings.proxy_ordered_pipelines = dice.chance(0.2);
  // Every node and every seed shares the slabs, so their state must not decide when a pass runs.
  settings.activedefrag = dice.chance(0.5);
  settings.active_defrag_ignore_bytes = settings.active_defrag_threshold_lower = 0;
  if (config.features.other_database && dice.chance(0.5)) settings.databases = 20;
  if (config.features.scanned_members != Features::kLarge && dice.chance(0.15))
    config.add_glutton();
  draw_placement(dice, config);
  draw_backups(dice, config);
  return config;
}

void Config::add_glutton() {
  features.glutton = true;
  network_window = std::min<size_t>(network_window, 8 << 10);
  settings.proxy_buffer_limit = std::min<size_t>(settings.proxy_buffer_limit, 64 << 10);
  settings.maxmemory_stored_replies = 64 << 10;
  settings.maxmemory_clients = {48 << 10};
}

}  // namespace picket::sim
