#include "common/settings/table.hpp"

#include <array>

namespace picket::settings {
namespace {

using S = Settings;
constexpr int kLiveOnNode = kNode | kLive;
constexpr int kLiveOnAll = kEveryRole | kLive;
constexpr int64_t kMegabyte = 1 << 20;
constexpr Range kPositive{1, INT32_MAX};
constexpr Range kPortOrZero{0, UINT16_MAX};

// clang-format off
constexpr Setting kProcess[] = {
  {"bind", &S::bind, kEveryRole,
   "Addresses to listen on. A leading - marks one that the machine may lack."},
  {"port", &S::port, kEveryRole,
   "The RESP port, from which the others are derived. A sentinel's default is 26379. 0: none.",
   kPortOrZero},
  {"unixsocket", &S::unixsocket, kEveryRole | kForgiving,
   "A Unix socket that serves RESP as well. Empty: none."},
  {"unixsocketperm", &S::unixsocketperm, kEveryRole | kOctal | kForgiving,
   "Its permissions, in octal. 0: as the umask leaves them."},
  {"unixsocketgroup", &S::unixsocketgroup, kEveryRole | kForgiving, "The group that it belongs to."},
  {"tcp-backlog", &S::tcp_backlog, kEveryRole | kForgiving,
   "Connections that may wait to be accepted. The kernel's somaxconn caps it."},
  {"io-threads", &S::io_threads, kNode | kForgiving,
   "Threads that serve connections, with the one that runs commands. 0: half the usable cores, "
   "from 1 to 8.", {0, 128}},
  {"tcp-keepalive", &S::tcp_keepalive, kLiveOnAll | kForgiving,
   "Idle seconds after which TCP probes a connection, and drops a dead one in as many again. "
   "0: never."},
  {"dir", &S::dir, kEveryRole,
   "The data folder, created if missing. Other relative paths start here."},
  {"protected-mode", &S::protected_mode, kLiveOnAll,
   "Serve only loopback clients while the default user has no password."},
  {"announce-host", &S::announce_host, kEveryRole,
   "The name or address at which other processes reach this one. Empty: detected."},
  {"announce-port", &S::announce_port, kEveryRole,
   "The port at which other processes reach this one. 0: the same as port.", kPortOrZero},
  {"public-host", &S::public_host, kEveryRole,
   "The name or address given to clients outside the cluster's own network."},
  {"public-port", &S::public_port, kEveryRole,
   "The port given with public-host. 0: the announced port.", kPortOrZero},
  {"internal-networks", &S::internal_networks, kEveryRole,
   "CIDR blocks whose clients are given announce-host instead of public-host."},
  {"availability-zone", &S::availability_zone, kEveryRole | kZoneName | kForgiving,
   "The zone that this process runs in. Empty: none is known."},
  {"loglevel", &S::loglevel, kLiveOnAll, "The least important messages to log."},
  {"log-format", &S::log_format, kEveryRole, "The form of each line of the log."},
  {"logfile", &S::logfile, kEveryRole,
   "A file to append the log to, opened again on SIGHUP. Empty: standard output."},
  {"hide-user-data-from-log", &S::hide_user_data_from_log, kLiveOnAll | kForgiving,
   "End each line of the log where it would first quote something, such as a key."},
  {"pidfile", &S::pidfile, kEveryRole, "A file that holds the process id while it runs."},
  {"shutdown-timeout", &S::shutdown_timeout, kLiveOnAll,
   "Seconds that a hand-over may delay a shutdown."},
  {"shutdown-on-sigint", &S::shutdown_on_sigint, kLiveOnNode | kForgiving,
   "The options of SHUTDOWN that SIGINT stands for: save or nosave, now, force."},
  {"shutdown-on-sigterm", &S::shutdown_on_sigterm, kLiveOnNode | kForgiving,
   "The same for SIGTERM."},
};

constexpr Setting kClients[] = {
  {"redis-version", &S::redis_version, kEveryRole,
   "The version that clients are told, 8.8 or 7.2. Where their replies differ, it chooses."},
  {"maxclients", &S::maxclients, kLiveOnAll, "The most connections at one time.", kPositive},
  {"databases", &S::databases, kLiveOnNode | kForgiving,
   "How many SELECT offers; more if a higher one has keys. A cluster has the most that any node "
   "has ever asked for, and at least 16.", {1, 256}},
  {"timeout", &S::timeout, kLiveOnAll,
   "Seconds after which a node or a proxy closes an idle client. 0: never."},
  {"proto-max-bulk-len", &S::proto_max_bulk_len, kLiveOnAll | kBytes,
   "The longest argument, and the longest string value. A sentinel keeps to 1 MB.",
   {kMegabyte, INT64_MAX}},
  {"client-query-buffer-limit", &S::client_query_buffer_limit, kLiveOnAll | kBytes,
   "Unprocessed input at which a node or a proxy closes a client.", {kMegabyte, INT64_MAX}},
  {"client-output-buffer-limit", &S::client_output_buffer_limit, kLiveOnAll,
   "Unsent output at which a node or a proxy closes a client: class, hard limit, soft limit, "
   "seconds. The class of replicas has no effect."},
  {"notify-keyspace-events", &S::notify_keyspace_events, kLiveOnNode,
   "The classes of keyspace notification to publish, as Redis's letters."},
  {"tracking-table-max-keys", &S::tracking_table_max_keys, kLiveOnNode,
   "The most keys remembered for client-side caching. 0: no limit."},
  {"busy-reply-threshold", &S::busy_reply_threshold, kLiveOnNode,
   "Milliseconds after which a running script makes other clients get BUSY."},
};

constexpr Setting kAccess[] = {
  {"requirepass", &S::requirepass, kLiveOnAll | kSecret, "The default user's password."},
  {"requirepass-file", &S::requirepass_file, kEveryRole, "A file that holds requirepass."},
  {"cluster-secret", &S::cluster_secret, kEveryRole | kSecret,
   "What the processes of a cluster, and admin commands, prove to each other. Empty: masterauth."},
  {"cluster-secret-file", &S::cluster_secret_file, kEveryRole, "A file that holds cluster-secret."},
  {"secret-grace-seconds", &S::secret_grace_seconds, kLiveOnAll,
   "How long the old secret still counts once its file has changed."},
  {"acl-scope", &S::acl_scope, kLiveOnAll | kOneStart,
   "Whose users ACL changes at a proxy. auto: the cluster's, unless that was upgraded from the "
   "first release."},
  {"aclfile", &S::aclfile, kEveryRole, "A file of ACL users."},
  {"user", &S::users, kEveryRole, "An ACL user: its name, then its rules. May be repeated."},
  {"rename-command", &S::rename_command, kEveryRole | kOneStart,
   "A command, then its new name, or an empty one to remove it. May be repeated."},
  {"acllog-max-len", &S::acllog_max_len, kLiveOnAll, "Entries kept in ACL LOG."},
  {"acl-pubsub-default", &S::acl_pubsub_default, kLiveOnAll, "The channels of a new user."},
  {"enable-debug-command", &S::enable_debug_command, kEveryRole, "Who may run DEBUG."},
  {"masteruser", &S::masteruser, kLiveOnAll | kOwn,
   "The user that this process logs in to nodes as."},
  {"masterauth", &S::masterauth, kLiveOnAll | kSecret,
   "The password that this process gives to nodes, if there is no cluster-secret."},
  {"masterauth-file", &S::masterauth_file, kEveryRole, "A file that holds masterauth."},
  {"allow-drills", &S::allow_drills, kLiveOnAll, "Let picket drill disturb this process."},
};

constexpr Setting kTls[] = {
  {"tls-port", &S::tls_port, kEveryRole, "A RESP port that speaks TLS. 0: none.", kPortOrZero},
  {"tls-cluster", &S::tls_cluster, kEveryRole,
   "Use TLS between processes, and be known by tls-port. Implied by port 0."},
  {"tls-replication", &S::tls_replication, kEveryRole, "Has the effect of tls-cluster."},
  {"tls-cert-file", &S::tls_cert_file, kLiveOnAll | kOwn,
   "This process's certificate chain, as PEM. Every TLS file is read again when it changes."},
  {"tls-key-file", &S::tls_key_file, kLiveOnAll | kOwn, "The certificate's private key, as PEM."},
  {"tls-key-file-pass", &S::tls_key_file_pass, kLiveOnAll | kSecret,
   "The passphrase of encrypted keys."},
  {"tls-client-cert-file", &S::tls_client_cert_file, kLiveOnAll | kOwn,
   "The certificate for connections that this process makes. Empty: tls-cert-file."},
  {"tls-client-key-file", &S::tls_client_key_file, kLiveOnAll | kOwn,
   "That certificate's private key."},
  {"tls-client-key-file-pass", &S::tls_client_key_file_pass, kLiveOnAll | kSecret | kForgiving,
   "That key's passphrase. Empty: tls-key-file-pass."},
  {"tls-ca-cert-file", &S::tls_ca_cert_file, kLiveOnAll | kOwn,
   "The authorities whose certificates are trusted, as PEM."},
  {"tls-ca-cert-dir", &S::tls_ca_cert_dir, kLiveOnAll | kOwn | kForgiving,
   "A folder of further authorities, under the names that `openssl rehash` gives them."},
  {"tls-auth-clients", &S::tls_auth_clients, kEveryRole,
   "Whether clients must show a certificate. With optional, the gRPC port still asks for one."},
  {"tls-verify-hosts", &S::tls_verify_hosts, kEveryRole,
   "Require a peer's certificate to name the host that was dialled."},
  {"tls-protocols", &S::tls_protocols, kLiveOnAll | kOwn,
   "TLSv1.2, TLSv1.3, or both. Empty: both."},
  {"tls-ciphers", &S::tls_ciphers, kLiveOnAll | kOwn, "OpenSSL's cipher list for TLS 1.2."},
  {"tls-ciphersuites", &S::tls_ciphersuites, kLiveOnAll | kOwn,
   "OpenSSL's cipher suites for TLS 1.3."},
};

constexpr Setting kHttp[] = {
  {"http-port", &S::http_port, kEveryRole,
   "The port of metrics, probes and the status page. 0: port + 4200, or none on a standalone node.",
   kPortOrZero},
  {"http-password", &S::http_password, kEveryRole | kSecret,
   "Asked for by everything on the HTTP port but the probes."},
  {"http-password-file", &S::http_password_file, kEveryRole, "A file that holds http-password."},
  {"http-tls", &S::http_tls, kEveryRole, "Serve HTTPS with tls-cert-file."},
};

constexpr Setting kCluster[] = {
  {"sentinels", &S::sentinels, kNode | kProxy,
   "The sentinels' addresses. A node without them is a standalone server."},
  {"shard", &S::shard, kNode | kShardName,
   "The shard that this node belongs to. With sentinels and without it, the node is a spare."},
  {"nodes-per-shard", &S::nodes_per_shard, kNode,
   "Without shard: joins shardK, where K is the number that ends the first label of announce-host, "
   "divided by this. For StatefulSets.", {0, 16}},
  {"cluster-enabled", &S::cluster_enabled, kLiveOnNode,
   "Look like Redis Cluster even with one shard. With several, nodes always do."},
  {"peers", &S::peers, kSentinel, "Every sentinel's address, this one's included."},
  {"shards", &S::shards, kSentinel | kShardName, "The shards that a new cluster is founded with."},
  {"quorum", &S::quorum, kSentinel | kLive,
   "Votes that make a node count as down. 0: a majority of the sentinels."},
  {"down-after-milliseconds", &S::down_after_milliseconds, kLiveOnAll,
   "Silence after which a process is taken for down.", kPositive},
  {"node-stall-milliseconds", &S::node_stall_milliseconds, kNode | kSentinel | kLive,
   "How long a node that answers heartbeats may go without executing anything.", kPositive},
  {"failover-timeout", &S::failover_timeout, kNode | kSentinel | kLive,
   "Milliseconds after which the sentinels give up a planned hand-over.", kPositive},
  {"preferred-zone", &S::preferred_zone, kSentinel | kLive | kZoneName,
   "Among replicas of equal priority, one in this zone is promoted first."},
  {"spare-after-milliseconds", &S::spare_after_milliseconds, kSentinel | kLive,
   "How long a node must have been down before a spare takes its place.", kPositive},
  {"accept-data-loss", &S::accept_data_loss, kNode | kSentinel | kOneStart,
   "Allow a recovery that may discard acknowledged writes."},
  {"force-new-quorum", &S::force_new_quorum, kSentinel | kOneStart,
   "Recover from the permanent loss of most sentinels, starting from this one's state."},
  {"max-feature-level", &S::max_feature_level, kSentinel | kLive | kOwn,
   "Keep the cluster's feature level from rising past this, to allow a rollback. 0: no limit.",
   {0, 1000}},
};

constexpr Setting kReplication[] = {
  {"durability", &S::durability, kLiveOnNode,
   "sync: reply once every in-sync replica has the write. async: reply at once."},
  {"lease-milliseconds", &S::lease_milliseconds, kNode,
   "How long a primary may serve reads without hearing from its replicas.", {1, 60000}},
  {"replica-patience-milliseconds", &S::replica_patience_milliseconds, kLiveOnNode,
   "How long clients wait for a silent replica that the shard can do without.", kPositive},
  {"audit-period-milliseconds", &S::audit_period_milliseconds, kLiveOnNode,
   "How often a primary compares a little of its data with its replicas'. 0: never.", {0, 3600000}},
  {"held-output-limit", &S::held_output_limit, kLiveOnNode | kBytes,
   "Replies waiting for replicas at which a primary stops reading requests.", {1024, INT64_MAX}},
  {"transaction-max-keys", &S::transaction_max_keys, kLiveOnNode,
   "The most keys that one transaction across shards may lock.", kPositive},
  {"transaction-max-bytes", &S::transaction_max_bytes, kLiveOnNode | kBytes,
   "The most that one transaction across shards may send to its shards and get back.", {1024, UINT32_MAX}},
  {"transaction-max-milliseconds", &S::transaction_max_milliseconds, kLiveOnNode,
   "The longest that one transaction across shards may take, with its retries.", kPositive},
  {"move-rate-limit", &S::move_rate_limit, kLiveOnNode | kBytes,
   "Bytes a second at which a node copies slots to another shard. 0: no limit.", {0, INT64_MAX}},
  {"move-ask-milliseconds", &S::move_ask_milliseconds, kLiveOnNode,
   "How long a node answers `ASK` for each batch of slots that it has handed off.", {0, 3'600'000}},
  {"replica-priority", &S::replica_priority, kLiveOnNode | kOwn,
   "Among in-sync replicas the lowest is promoted first. 0: never."},
  {"replicaof", &S::replicaof, kNode, "The host and port that a standalone node follows."},
  {"repl-backlog-size", &S::repl_backlog_size, kLiveOnNode | kBytes,
   "Recent writes kept in memory for replicas that reconnect.", {1, INT64_MAX}},
  {"repl-timeout", &S::repl_timeout, kLiveOnNode,
   "Seconds of silence after which a replication connection is closed.", kPositive},
  {"feed-max-lag", &S::feed_max_lag, kLiveOnNode | kBytes,
   "How much of its stream a node keeps for a backup, a mirror or a stock replica that lags.", {0, INT64_MAX}},
  {"standby", &S::standby, kLiveOnNode,
   "Refuse writes, but for those of `picket mirror`, which sets this and clears it."},
  {"min-replicas-to-write", &S::min_replicas_to_write, kLiveOnNode,
   "Refuse writes with fewer in-sync replicas than this."},
  {"min-replicas-max-lag", &S::min_replicas_max_lag, kLiveOnNode,
   "Seconds of lag beyond which a standalone node's replica does not count."},
  {"replica-serve-stale-data", &S::replica_serve_stale_data, kLiveOnNode,
   "Let a replica answer reads while it has no link to its primary."},
  {"replica-read-only", &S::replica_read_only, kLiveOnNode | kForgiving,
   "With no, a replica without sentinels takes writes, which stay on that replica."},
};

constexpr Setting kPersistence[] = {
  {"save", &S::save, kLiveOnNode,
   "Pairs of seconds and changes after which a snapshot is taken. Empty: none."},
  {"dbfilename", &S::dbfilename, kNode | kFileName, "The snapshot's file name."},
  {"rdbcompression", &S::rdbcompression, kLiveOnNode, "Compress long strings in snapshots."},
  {"stop-writes-on-bgsave-error", &S::stop_writes_on_bgsave_error, kLiveOnNode,
   "Refuse writes while snapshots fail."},
  {"appendonly", &S::appendonly, kLiveOnNode, "Keep a log of every write."},
  {"appendfsync", &S::appendfsync, kLiveOnNode, "When the log is forced to disk."},
  {"appenddirname", &S::appenddirname, kNode | kFileName, "The log's folder, inside dir."},
  {"appendfilename", &S::appendfilename, kNode | kFileName,
   "The name of a Redis append-only file to take over."},
  {"aof-load-truncated", &S::aof_load_truncated, kLiveOnNode,
   "Cut off a torn last record at start-up, instead of stopping."},
  {"aof-segment-size", &S::aof_segment_size, kLiveOnNode | kBytes,
   "The size at which the log starts a new file.", {1024, INT64_MAX}},
  {"auto-aof-rewrite-percentage", &S::auto_aof_rewrite_percentage, kLiveOnNode,
   "Growth since the last compaction that starts another. 0: never."},
  {"auto-aof-rewrite-min-size", &S::auto_aof_rewrite_min_size, kLiveOnNode | kBytes,
   "The smallest log that is compacted automatically."},
};

constexpr Setting kMemory[] = {
  {"maxmemory", &S::maxmemory, kLiveOnNode | kBytes, "The limit on memory for data. 0: none."},
  {"maxmemory-policy", &S::maxmemory_policy, kLiveOnNode, "What is evicted at the limit."},
  {"maxmemory-samples", &S::maxmemory_samples, kLiveOnNode,
   "Keys compared for each eviction.", kPositive},
  {"maxmemory-clients", &S::maxmemory_clients, kLiveOnNode | kProxy | kForgiving,
   "The limit on all clients' buffers together, in bytes or, at a node, as a percentage of "
   "maxmemory. Over it, the largest client is closed. 0: none."},
  {"maxmemory-stored-replies", &S::maxmemory_stored_replies, kLiveOnNode | kBytes,
   "The limit on the replies that a shard keeps for proxies. It is outside maxmemory.",
   {64 << 10, INT64_MAX}},
  {"maxmemory-scripts", &S::maxmemory_scripts, kLiveOnNode | kBytes,
   "The limit on Lua's memory for scripts, and again for functions. It is outside maxmemory.",
   {4 * kMegabyte, INT64_MAX}},
  {"activedefrag", &S::activedefrag, kLiveOnNode,
   "Move small values together in the background, so that freed memory goes back to the system."},
  {"active-defrag-ignore-bytes", &S::active_defrag_ignore_bytes, kLiveOnNode | kBytes,
   "Gaps of fewer bytes in all are left alone."},
  {"active-defrag-threshold-lower", &S::active_defrag_threshold_lower, kLiveOnNode,
   "So are gaps of less than this percentage of the small values' bytes.", {0, 1000}},
  {"lfu-log-factor", &S::lfu_log_factor, kLiveOnNode, "Higher makes LFU counters rise slower."},
  {"lfu-decay-time", &S::lfu_decay_time, kLiveOnNode,
   "Idle minutes that lower an LFU counter by one. 0: no decay."},
  {"lazyfree-lazy-eviction", &S::lazyfree_lazy_eviction, kLiveOnNode,
   "No effect: large evicted values are always freed in the background."},
  {"lazyfree-lazy-expire", &S::lazyfree_lazy_expire, kLiveOnNode,
   "No effect: large expired values are always freed in the background."},
  {"lazyfree-lazy-server-del", &S::lazyfree_lazy_server_del, kLiveOnNode,
   "No effect: large overwritten values are always freed in the background."},
  {"lazyfree-lazy-user-del", &S::lazyfree_lazy_user_del, kLiveOnNode,
   "No effect: DEL always acts as UNLINK."},
  {"lazyfree-lazy-user-flush", &S::lazyfree_lazy_user_flush, kLiveOnNode,
   "Make ASYNC the default of FLUSHDB and FLUSHALL."},
};

constexpr Setting kCompactForms[] = {
  {"hash-max-listpack-entries", &S::hash_max_listpack_entries, kLiveOnNode,
   "The most fields in a compact hash."},
  {"hash-max-listpack-value", &S::hash_max_listpack_value, kLiveOnNode | kBytes,
   "The longest field or value in a compact hash."},
  {"list-max-listpack-size", &S::list_max_listpack_size, kLiveOnNode,
   "Elements in one block of a list, or -1 to -5 for blocks of 4 KB to 64 KB.",
   {INT32_MIN, INT32_MAX}},
  {"list-compress-depth", &S::list_compress_depth, kLiveOnNode,
   "No effect: lists are never compressed."},
  {"set-max-intset-entries", &S::set_max_intset_entries, kLiveOnNode,
   "The most members in a compact set of integers."},
  {"set-max-listpack-entries", &S::set_max_listpack_entries, kLiveOnNode,
   "The most members in any other compact set."},
  {"set-max-listpack-value", &S::set_max_listpack_value, kLiveOnNode,
   "The longest member of a compact set."},
  {"zset-max-listpack-entries", &S::zset_max_listpack_entries, kLiveOnNode,
   "The most members in a compact sorted set."},
  {"zset-max-listpack-value", &S::zset_max_listpack_value, kLiveOnNode | kBytes,
   "The longest member of a compact sorted set."},
  {"stream-node-max-bytes", &S::stream_node_max_bytes, kLiveOnNode | kBytes,
   "The size of one block of a stream. 0: no limit."},
  {"stream-node-max-entries", &S::stream_node_max_entries, kLiveOnNode,
   "Entries in one block of a stream. 0: no limit."},
  {"stream-idmp-duration", &S::stream_idmp_duration, kLiveOnNode,
   "Seconds for which a new stream remembers an idempotent XADD.", {1, 86'400}},
  {"stream-idmp-maxsize", &S::stream_idmp_maxsize, kLiveOnNode,
   "How many of them it remembers for each producer.", {1, 10'000}},
  {"hll-sparse-max-bytes", &S::hll_sparse_max_bytes, kLiveOnNode | kBytes,
   "The size at which a HyperLogLog becomes dense."},
};

constexpr Setting kDiagnostics[] = {
  {"slowlog-log-slower-than", &S::slowlog_log_slower_than, kLiveOnNode,
   "Microseconds from which a command enters SLOWLOG. -1: none does.", {-1, INT64_MAX}},
  {"slowlog-max-len", &S::slowlog_max_len, kLiveOnNode, "Entries kept in SLOWLOG."},
  {"commandlog-request-larger-than", &S::commandlog_request_larger_than, kLiveOnNode,
   "Bytes from which a request enters COMMANDLOG. -1: none does.", {-1, INT64_MAX}},
  {"commandlog-large-request-max-len", &S::commandlog_large_request_max_len, kLiveOnNode,
   "Large requests kept in COMMANDLOG."},
  {"commandlog-reply-larger-than", &S::commandlog_reply_larger_than, kLiveOnNode,
   "Bytes from which a reply puts its command in COMMANDLOG. -1: none does.", {-1, INT64_MAX}},
  {"commandlog-large-reply-max-len", &S::commandlog_large_reply_max_len, kLiveOnNode,
   "Commands with large replies kept in COMMANDLOG."},
  {"cluster-slot-stats-enabled", &S::cluster_slot_stats_enabled, kLiveOnNode | kForgiving,
   "Count each slot's time and traffic, for CLUSTER SLOT-STATS."},
  {"latency-monitor-threshold", &S::latency_monitor_threshold, kLiveOnNode,
   "Milliseconds from which LATENCY records an event. 0: off."},
  {"latency-tracking", &S::latency_tracking, kLiveOnNode,
   "Keep a histogram of each command's duration."},
  {"latency-tracking-info-percentiles", &S::latency_tracking_info_percentiles, kLiveOnNode,
   "The percentiles in INFO latencystats."},
};

constexpr Setting kProxying[] = {
  {"proxy-threads", &S::proxy_threads, kProxy,
   "Threads that serve clients. 0: one for each core.", {0, 256}},
  {"proxy-links", &S::proxy_links, kProxy,
   "Shared connections from each thread to each primary.", {1, 64}},
  {"proxy-hold-milliseconds", &S::proxy_hold_milliseconds, kProxy | kLive,
   "How long a request waits for a shard that has no reachable primary.", kPositive},
  {"proxy-buffer-limit", &S::proxy_buffer_limit, kProxy | kLive | kBytes,
   "Requests queued for one shard at which its clients are made to wait.", {1024, INT64_MAX}},
  {"proxy-replica-reads", &S::proxy_replica_reads, kProxy | kLive,
   "Send reads to replicas, which may lag."},
  {"proxy-split-commands", &S::proxy_split_commands, kProxy | kLive,
   "Send `MGET`, `MSET`, `DEL` and their kin to each shard separately, which is not atomic."},
  {"proxy-ordered-pipelines", &S::proxy_ordered_pipelines, kProxy | kLive,
   "Start a client's pipelined command only when the one before it is answered."},
};

constexpr Group kGroups[] = {
  {"Process and network", kProcess},
  {"Clients", kClients},
  {"Access", kAccess},
  {"TLS", kTls},
  {"HTTP", kHttp},
  {"Cluster", kCluster},
  {"Replication", kReplication},
  {"Persistence", kPersistence},
  {"Memory", kMemory},
  {"Compact forms", kCompactForms},
  {"Diagnostics", kDiagnostics},
  {"Proxy", kProxying},
};
// clang-format on

}  // namespace

std::span<const Group> groups() { return kGroups; }

const std::vector<const Setting*>& all() {
  static const auto rows = [] {
    std::vector<const Setting*> found;
    for (const Group& group : kGroups) {
      for (const Setting& setting : group.settings) found.push_back(&setting);
    }
    return found;
  }();
  return rows;
}

std::string_view role_name(ProcessRole role) {
  constexpr std::array kNames{"node", "sentinel", "proxy"};
  return kNames[static_cast<size_t>(role)];
}

Settings defaults(ProcessRole role) {
  Settings settings{.role = role};
  if (role == ProcessRole::Sentinel) settings.port = 26379;
  return settings;
}

}  // namespace picket::settings
