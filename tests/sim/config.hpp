#pragma once

#include "common/settings/settings.hpp"

namespace picket::sim {

/// What clients do besides plain commands.
struct Features {
  /// So many members are too many to save or move in one step.
  static constexpr size_t kLarge = 1100;

  bool deadlines = false;
  bool transactions = false;  ///< MULTI, also under WATCH.
  bool scripts = false;
  bool long_scripts = false;  ///< Some of the scripts keep their nodes busy.
  bool blocking_pops = false;
  bool pipelines = false;
  bool other_database = false;
  /// Groups whose keys lie on several shards, which are used through the proxies.
  bool across_shards = false;
  /// Commands that the model does not know, on keys of their own. Only their copies are checked.
  bool rarities = false;
  /// Snapshots, compactions, messages, reports and other commands without keys.
  bool chores = false;
  /// A Cacher keeps values at each proxy.
  bool caching = false;
  /// Beside the others, a Glutton asks for too much.
  bool glutton = false;
  /// A backup and a mirror follow the cluster. They need a proxy.
  bool backups = false;
  /// The size of a hash, a set and a sorted set that are scanned all the while; 0 for none.
  size_t scanned_members = 0;
};

/// The shape of a cluster, and of its clients' work.
struct Config {
  uint64_t seed = 1;
  size_t shards = 1;
  size_t replicas = 1;
  size_t proxies = 0;
  size_t zones = 0;
  bool clients = true;
  Features features;
  /// Of every process, but for those that tell it who it is.
  Settings settings = usual_settings();
  /// Off, an expired key stays until it is looked at, as it may for long in a large keyspace.
  bool expiry_cycle = true;
  /// What a node's container allows. Nothing enforces it, but a node plans its full syncs by it.
  size_t container_bytes = SIZE_MAX;
  size_t network_window = 64 << 10;
  /// With backups, the most by which a node's wall clock is ahead.
  Duration clock_skew{};
  /// Whether the sentinels' use of the real processor is measured.
  bool timed = false;

  /// The zone of a shard's nth node, and of the nth sentinel and proxy. Empty without zones.
  [[nodiscard]] std::string zone(size_t nth) const {
    return zones == 0 ? "" : "zone" + std::to_string(nth % zones);
  }
  /// The defaults, with times and sizes that suit a run of seconds and kilobytes.
  static Settings usual_settings();
  /// Adds a Glutton, and budgets that its kilobytes pass.
  void add_glutton();
  /// The cluster that a seed stands for.
  static Config drawn_from(uint64_t seed);
};

}  // namespace picket::sim
