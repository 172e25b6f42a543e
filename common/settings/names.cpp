#include "common/settings/names.hpp"

#include <algorithm>
#include <numeric>

#include "common/base/text.hpp"

namespace picket::settings {
namespace {

constexpr Alias kAliases[] = {
    {"hash-max-ziplist-entries", "hash-max-listpack-entries"},
    {"hash-max-ziplist-value", "hash-max-listpack-value"},
    {"list-max-ziplist-size", "list-max-listpack-size"},
    {"zset-max-ziplist-entries", "zset-max-listpack-entries"},
    {"zset-max-ziplist-value", "zset-max-listpack-value"},
    {"lua-time-limit", "busy-reply-threshold"},
    {"slaveof", "replicaof"},
    {"slave-priority", "replica-priority"},
    {"slave-serve-stale-data", "replica-serve-stale-data"},
    {"slave-read-only", "replica-read-only"},
    {"min-slaves-to-write", "min-replicas-to-write"},
    {"min-slaves-max-lag", "min-replicas-max-lag"},
    {"primaryauth", "masterauth"},
    {"primaryuser", "masteruser"},
    {"replica-announce-ip", "announce-host"},
    {"replica-announce-port", "announce-port"},
    {"slave-announce-ip", "announce-host"},
    {"slave-announce-port", "announce-port"},
    {"cluster-announce-ip", "announce-host"},
    {"cluster-announce-hostname", "announce-host"},
    {"cluster-announce-port", "announce-port"},
    {"commandlog-execution-slower-than", "slowlog-log-slower-than"},
    {"commandlog-slow-execution-max-len", "slowlog-max-len"},
};

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::span<const Alias> aliases() { return kAliases; }

std::string normal_name(std::string_view written) {
  std::string name = to_lower(written);
  std::ranges::replace(name, '_', '-');
  return name;
}

const Setting* find(std::string_view name) {
  for (const Alias& entry : kAliases) {
    if (entry.alias == name) name = entry.name;
  }
  for (const Setting* setting : all()) {
    if (setting->name == name) return setting;
  }
  return nullptr;
}

std::string_view nearest_name(std::string_view name) {
  std::string_view nearest;
  size_t least = 3;
  for (const Setting* setting : all()) {
    if (name.size() > setting->name.size() + least) continue;
    if (const size_t distance = edit_distance(name, setting->name); distance < least) {
      least = distance;
      nearest = setting->name;
    }
  }
  return nearest;
}

}  // namespace picket::settings
