#include "common/settings/ignored.hpp"

#include <algorithm>

#include "common/base/text.hpp"

namespace picket::settings {
namespace {

// clang-format off
constexpr Unhonoured kUnhonoured[] = {
  {"aof-load-corrupt-tail-max-size", "0",
   "only an unsynced tail is dropped; `picket check` examines other damage"},
  {"aof-timestamp-enabled", "no", "the log has no timestamps; keep snapshots to go back to"},
  {"bind-source-addr", "",
   "routing chooses the source address; set announce-host if peers must use another"},
  {"cluster-announce-bus-port", "0",
   "the gRPC port is always the announced port plus 3100; set announce-port"},
  {"cluster-announce-client-ipv4", "", "set public-host"},
  {"cluster-announce-client-ipv6", "", "set public-host"},
  {"cluster-announce-client-port", "0", "set public-port"},
  {"cluster-announce-client-tls-port", "0", "set public-port"},
  {"cluster-announce-tls-port", "0", "set announce-port"},
  {"cluster-databases", "1",
   "set databases; a cluster has at least 16, and the ACL rule -select keeps a user to database 0"},
  {"cluster-node-timeout", "15000", "set down-after-milliseconds"},
  {"cluster-port", "0", "the gRPC port is always port plus 3100"},
  {"cluster-preferred-endpoint-type", "ip",
   "clients are given announce-host or public-host; set it to a name"},
  {"cluster-replica-no-failover", "no", "this replica may be promoted; set replica-priority 0"},
  {"cluster-slave-no-failover", "no", "this replica may be promoted; set replica-priority 0"},
  {"daemonize", "no", "Picket stays in the foreground; run it under a service manager"},
  {"hash-seed", "", "each process draws its own, and a scan survives a failover without one"},
  {"import-mode", "no", "keys expire and are evicted as usual; copy data in with `picket import`"},
  {"loadmodule", "", "modules are not loaded; JSON, the sketches and CL.THROTTLE are built in"},
  {"locale-collate", "", "SORT ALPHA and scripts compare bytes; sort by locale in the client"},
  {"oom-score-adj", "no", "set it in the service manager, as with systemd's OOMScoreAdjust"},
  {"rdb-del-sync-files", "no",
   "a full sync leaves its snapshot in dir; to keep data off disks, put dir on a tmpfs"},
  {"rdma-port", "0", "RDMA is not served; use port or unixsocket"},
  {"replica-announced", "yes",
   "SENTINEL REPLICAS lists every replica; keep clients off this one with ACL rules"},
  {"replica-ignore-maxmemory", "yes",
   "a replica never evicts by itself; give it its primary's memory"},
  {"sentinel client-reconfig-script", "", "no script is run; subscribe to +switch-master"},
  {"sentinel notification-script", "",
   "no script is run; use the shipped alerts, or subscribe to the events"},
  {"sentinel sentinel-pass", "",
   "sentinels prove themselves to each other with cluster-secret; set that"},
  {"sentinel sentinel-user", "",
   "sentinels prove themselves to each other with cluster-secret; set that"},
  {"server-cpulist", "", "pin the whole process, as with taskset or systemd's CPUAffinity"},
  {"slave-ignore-maxmemory", "yes",
   "a replica never evicts by itself; give it its primary's memory"},
  {"socket-mark-id", "0", "packets are not marked; match them by user or cgroup"},
  {"supervised", "no",
   "the service manager is not notified; use Type=exec, as the shipped units do"},
  {"syslog-enabled", "no",
   "the log goes to standard output or logfile; let the service manager forward it"},
  {"tls-auth-clients-user", "off",
   "a certificate logs nobody in; clients start as the default user, and must send AUTH"},
};

constexpr std::string_view kHarmless[] = {
  "active-defrag-cycle-*", "active-defrag-max-scan-fields", "active-defrag-threshold-upper",
  "active-expire-effort", "activerehashing", "always-show-logo",
  "aof-rewrite-cpulist", "aof-rewrite-incremental-fsync", "aof-use-rdb-preamble", "array-*",
  "bgsave-cpulist", "bio-cpulist", "cluster-allow-pubsubshard-when-down",
  "cluster-allow-reads-when-down", "cluster-allow-replica-migration",
  "cluster-announce-human-nodename", "cluster-blacklist-ttl", "cluster-compatibility-sample-ratio",
  "cluster-config-file", "cluster-config-save-behavior", "cluster-link-sendbuf-limit",
  "cluster-manual-failover-timeout", "cluster-migration-barrier", "cluster-replica-validity-factor",
  "cluster-require-full-coverage", "cluster-slave-validity-factor",
  "cluster-slot-migration-handoff-max-lag-bytes", "cluster-slot-migration-log-max-len",
  "cluster-slot-migration-write-pause-timeout", "crash-log-enabled",
  "crash-memcheck-enabled", "disable-thp", "dual-channel-replication-enabled", "dynamic-hz",
  "enable-module-command", "enable-protected-configs", "events-per-io-thread",
  "extended-redis-compatibility", "gopher-enabled", "hz", "ignore-warnings", "io-threads-do-reads",
  "jemalloc-bg-thread", "key-load-delay", "key-memory-histograms", "list-max-ziplist-entries",
  "list-max-ziplist-value", "log-timestamp-format", "lookahead", "lua-enable-deprecated-api",
  "lua-enable-insecure-api", "lua-replicate-commands", "max-new-connections-per-cycle",
  "max-new-tls-connections-per-cycle", "maxmemory-eviction-tenacity", "mptcp",
  "no-appendfsync-on-rewrite", "oom-score-adj-values", "prefetch-batch-max-size",
  "proc-title-template", "propagation-error-behavior", "rdb-key-save-delay",
  "rdb-save-incremental-fsync", "rdb-version-check", "rdbchecksum", "rdma-*", "repl-backlog-ttl",
  "repl-disable-tcp-nodelay", "repl-diskless-load", "repl-diskless-sync",
  "repl-diskless-sync-delay", "repl-diskless-sync-max-replicas", "repl-mptcp",
  "repl-ping-replica-period", "repl-ping-slave-period", "replica-full-sync-buffer-limit",
  "replica-ignore-disk-write-errors", "replica-lazy-flush", "sanitize-dump-payload",
  "set-proc-title", "slave-lazy-flush", "slot-migration-max-failover-repl-bytes",
  "slowlog-entry-max-argc", "slowlog-entry-max-string-len",
  "syslog-facility", "syslog-ident", "tls-auto-reload-interval",
  "tls-dh-params-file", "tls-prefer-server-ciphers", "tls-session-*", "use-exit-on-panic",
  "vset-force-single-threaded-execution", "watchdog-period",
};
// clang-format on

const Unhonoured* find_unhonoured(std::string_view name) {
  const auto* found = std::ranges::find(kUnhonoured, name, &Unhonoured::name);
  return found == std::end(kUnhonoured) ? nullptr : found;
}

}  // namespace

std::span<const Unhonoured> unhonoured() { return kUnhonoured; }

std::span<const std::string_view> harmless_names() { return kHarmless; }

bool is_ignored(std::string_view name) {
  return find_unhonoured(name) != nullptr ||
         std::ranges::any_of(kHarmless, [&](auto pattern) { return glob_match(pattern, name); });
}

std::string_view advice_on(std::string_view name, std::string_view value) {
  const Unhonoured* setting = find_unhonoured(name);
  return setting == nullptr || iequals(value, setting->usual) ? "" : setting->advice;
}

}  // namespace picket::settings
