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

// clang-format off
constexpr std::string_view kIgnored[] = {
  "active-defrag-*", "active-expire-effort", "activedefrag", "activerehashing", "always-show-logo",
  "aof-load-corrupt-tail-max-size", "aof-rewrite-cpulist", "aof-rewrite-incremental-fsync",
  "aof-timestamp-enabled", "aof-use-rdb-preamble", "array-*", "availability-zone", "bgsave-cpulist",
  "bind-source-addr", "bio-cpulist", "cluster-allow-pubsubshard-when-down",
  "cluster-allow-reads-when-down", "cluster-allow-replica-migration", "cluster-announce-bus-port",
  "cluster-announce-client-ipv4", "cluster-announce-client-ipv6", "cluster-announce-client-port",
  "cluster-announce-client-tls-port", "cluster-announce-human-nodename",
  "cluster-announce-tls-port", "cluster-blacklist-ttl", "cluster-compatibility-sample-ratio",
  "cluster-config-file", "cluster-config-save-behavior", "cluster-databases",
  "cluster-link-sendbuf-limit", "cluster-manual-failover-timeout", "cluster-migration-barrier",
  "cluster-node-timeout", "cluster-port", "cluster-preferred-endpoint-type",
  "cluster-replica-no-failover", "cluster-replica-validity-factor", "cluster-require-full-coverage",
  "cluster-slave-no-failover", "cluster-slave-validity-factor",
  "cluster-slot-migration-handoff-max-lag-bytes", "cluster-slot-migration-log-max-len",
  "cluster-slot-migration-write-pause-timeout", "cluster-slot-stats-enabled",
  "commandlog-large-reply-max-len", "commandlog-large-request-max-len",
  "commandlog-reply-larger-than", "commandlog-request-larger-than", "crash-log-enabled",
  "crash-memcheck-enabled", "daemonize", "databases", "disable-thp",
  "dual-channel-replication-enabled", "dynamic-hz", "enable-module-command",
  "enable-protected-configs", "events-per-io-thread", "extended-redis-compatibility",
  "gopher-enabled", "hash-seed", "hide-user-data-from-log", "hz", "ignore-warnings", "import-mode",
  "io-threads", "io-threads-do-reads", "jemalloc-bg-thread", "key-load-delay",
  "key-memory-histograms", "list-max-ziplist-entries", "list-max-ziplist-value", "loadmodule",
  "locale-collate", "log-timestamp-format", "lookahead", "lua-enable-deprecated-api",
  "lua-enable-insecure-api", "lua-replicate-commands", "max-new-connections-per-cycle",
  "max-new-tls-connections-per-cycle", "maxmemory-clients", "maxmemory-eviction-tenacity", "mptcp",
  "no-appendfsync-on-rewrite", "oom-score-adj", "oom-score-adj-values", "prefetch-batch-max-size",
  "proc-title-template", "propagation-error-behavior", "rdb-del-sync-files", "rdb-key-save-delay",
  "rdb-save-incremental-fsync", "rdb-version-check", "rdbchecksum", "rdma-*", "rename-command",
  "repl-backlog-ttl", "repl-disable-tcp-nodelay", "repl-diskless-load", "repl-diskless-sync",
  "repl-diskless-sync-delay", "repl-diskless-sync-max-replicas", "repl-mptcp",
  "repl-ping-replica-period", "repl-ping-slave-period", "replica-announced",
  "replica-full-sync-buffer-limit", "replica-ignore-disk-write-errors", "replica-ignore-maxmemory",
  "replica-lazy-flush", "replica-read-only", "sanitize-dump-payload", "server-cpulist",
  "set-proc-title", "shutdown-on-sigint", "shutdown-on-sigterm", "slave-ignore-maxmemory",
  "slave-lazy-flush", "slave-read-only", "slot-migration-max-failover-repl-bytes",
  "slowlog-entry-max-argc", "slowlog-entry-max-string-len", "socket-mark-id",
  "stream-idmp-duration", "stream-idmp-maxsize", "supervised", "syslog-enabled", "syslog-facility",
  "syslog-ident", "tcp-backlog", "tcp-keepalive", "tls-auth-clients-user", "tls-auto-reload-interval",
  "tls-ca-cert-dir", "tls-client-key-file-pass", "tls-dh-params-file", "tls-prefer-server-ciphers",
  "tls-session-*", "unixsocket", "unixsocketgroup",
  "unixsocketperm", "use-exit-on-panic", "vset-force-single-threaded-execution", "watchdog-period",
};
// clang-format on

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

std::span<const std::string_view> ignored_names() { return kIgnored; }

bool is_ignored(std::string_view name) {
  return std::ranges::any_of(kIgnored, [&](auto pattern) { return glob_match(pattern, name); });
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
