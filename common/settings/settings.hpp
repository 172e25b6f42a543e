#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/address.hpp"
#include "common/base/time.hpp"

namespace picket {

enum class ProcessRole : uint8_t { Node, Sentinel, Proxy };
enum class Durability : uint8_t { Sync, Async };
enum class AppendFsync : uint8_t { Always, EverySec, No };
enum class LogLevel : uint8_t { Debug, Verbose, Notice, Warning, Nothing };
enum class LogFormat : uint8_t { Text, Json, Logfmt };
enum class ClientCertificates : uint8_t { Required, Optional, Ignored };
enum class DefaultChannels : uint8_t { ResetChannels, AllChannels };
enum class AclScope : uint8_t { Auto, Cluster, Process };
enum class DebugCommand : uint8_t { No, Yes, Local };
enum class EvictionPolicy : uint8_t {
  NoEviction,
  AllKeysLru,
  AllKeysLfu,
  AllKeysRandom,
  VolatileLru,
  VolatileLfu,
  VolatileRandom,
  VolatileTtl,
  AllKeysLrm,
  VolatileLrm,
};

/// What clients are told, and choose their features by. A value is Lua's REDIS_VERSION_NUM.
enum class RedisVersion : uint32_t { V7 = 0x070200, V8 = 0x080800 };

constexpr std::string_view format_as(RedisVersion version) {
  return version == RedisVersion::V7 ? "7.2.0" : "8.8.0";
}

/// The bits of `notify-keyspace-events`, each with its letter.
namespace notify {
inline constexpr uint32_t kKeyspace = 1 << 0;   // K
inline constexpr uint32_t kKeyevent = 1 << 1;   // E
inline constexpr uint32_t kGeneric = 1 << 2;    // g
inline constexpr uint32_t kString = 1 << 3;     // $
inline constexpr uint32_t kList = 1 << 4;       // l
inline constexpr uint32_t kSet = 1 << 5;        // s
inline constexpr uint32_t kHash = 1 << 6;       // h
inline constexpr uint32_t kSortedSet = 1 << 7;  // z
inline constexpr uint32_t kExpired = 1 << 8;    // x
inline constexpr uint32_t kEvicted = 1 << 9;    // e
inline constexpr uint32_t kStream = 1 << 10;    // t
inline constexpr uint32_t kModule = 1 << 11;    // d, which covers Bloom filters
inline constexpr uint32_t kKeyMiss = 1 << 12;   // m
inline constexpr uint32_t kNew = 1 << 13;       // n
inline constexpr uint32_t kArray = 1 << 14;     // a
inline constexpr uint32_t kAll = kGeneric | kString | kList | kSet | kHash | kSortedSet | kExpired |
                                 kEvicted | kStream | kModule | kArray;  // A
inline constexpr uint32_t kOverwritten = 1 << 15;                        // o
inline constexpr uint32_t kTypeChanged = 1 << 16;                        // c
// The channels that name the fields of a hash.
inline constexpr uint32_t kFieldsByKey = 1 << 17;          // S
inline constexpr uint32_t kFieldsByEvent = 1 << 18;        // T
inline constexpr uint32_t kEachField = 1 << 19;            // I
inline constexpr uint32_t kFieldsByEventAndKey = 1 << 20;  // V
inline constexpr uint32_t kFields =
    kFieldsByKey | kFieldsByEvent | kEachField | kFieldsByEventAndKey;
}  // namespace notify

/// Take a snapshot when `period` has passed and at least `changes` writes were made.
struct SaveRule {
  std::chrono::seconds period{};
  uint64_t changes = 0;
};

/// A connection is closed when its unsent output passes `hard`, or stays over `soft` for
/// `soft_period`. Zero is no limit.
struct OutputLimit {
  size_t hard = 0;
  size_t soft = 0;
  std::chrono::seconds soft_period{};
};

struct OutputLimits {
  OutputLimit normal;
  OutputLimit replica{256 << 20, 64 << 20, 60s};
  OutputLimit pubsub{32 << 20, 8 << 20, 60s};
};

/// A number of bytes, or a percentage of `maxmemory`.
struct MemoryShare {
  size_t amount = 0;
  bool is_percentage = false;
};

/// What each secret's file held before it changed, for as long as that is still accepted.
struct FormerSecrets {
  std::string requirepass;
  std::string cluster_secret;
  std::string masterauth;
};

/// Every setting of every role, with its default. A field has its setting's name; table.cpp gives
/// its meaning and range. A plain value, read and changed on the thread that owns it.
struct Settings {
  ProcessRole role = ProcessRole::Node;
  std::string config_file;  ///< An absolute path, or empty when started without a file.

  // Process and network
  std::vector<std::string> bind{"*", "-::*"};
  uint16_t port = 6379;  ///< 26379 for a sentinel. Zero: it is not opened.
  std::string unixsocket;
  std::string unixsocketperm = "0";  ///< In octal. Zero: as the umask has it.
  std::string unixsocketgroup;
  size_t tcp_backlog = 4096;
  size_t io_threads = 0;  ///< Zero: chosen from the cores.
  std::chrono::seconds tcp_keepalive{300};
  std::string dir = ".";  ///< Absolute, and in existence, by the time that a role starts.
  bool protected_mode = true;
  std::string announce_host;   ///< Empty: the address that this process connects from.
  uint16_t announce_port = 0;  ///< Zero: `port`.
  std::string public_host;     ///< For clients outside the peers' network. Empty: there are none.
  uint16_t public_port = 0;    ///< Zero: the announced port.
  std::vector<std::string> internal_networks;  ///< CIDR blocks whose clients get announce_host.
  std::string availability_zone;
  LogLevel loglevel = LogLevel::Notice;
  LogFormat log_format = LogFormat::Text;
  std::string logfile;
  bool hide_user_data_from_log = false;
  std::string pidfile;
  std::chrono::seconds shutdown_timeout{10};
  std::vector<std::string> shutdown_on_sigint{"default"};
  std::vector<std::string> shutdown_on_sigterm{"default"};

  // Clients
  RedisVersion redis_version = RedisVersion::V8;
  size_t maxclients = 10000;
  size_t databases = 16;
  std::chrono::seconds timeout{0};
  size_t proto_max_bulk_len = 512 << 20;
  size_t client_query_buffer_limit = 1 << 30;
  OutputLimits client_output_buffer_limit;
  uint32_t notify_keyspace_events = 0;
  size_t tracking_table_max_keys = 1000000;
  Millis busy_reply_threshold{5000};

  // Access
  std::string requirepass;
  std::string requirepass_file;
  std::string cluster_secret;
  std::string cluster_secret_file;
  std::chrono::seconds secret_grace_seconds{600};
  FormerSecrets former;
  AclScope acl_scope = AclScope::Auto;  ///< Settled once the sentinels have been heard.
  std::string aclfile;
  std::vector<std::vector<std::string>> users;  ///< Each `user` line: a name, then its rules.
  std::vector<std::vector<std::string>> rename_command;  ///< Each line: old and new names in turn.
  size_t acllog_max_len = 128;
  DefaultChannels acl_pubsub_default = DefaultChannels::ResetChannels;
  DebugCommand enable_debug_command = DebugCommand::No;
  bool allow_drills = false;

  // TLS
  uint16_t tls_port = 0;
  bool tls_cluster = false;
  bool tls_replication = false;
  std::string tls_cert_file;
  std::string tls_key_file;
  std::string tls_key_file_pass;
  std::string tls_client_cert_file;
  std::string tls_client_key_file;
  std::string tls_client_key_file_pass;
  std::string tls_ca_cert_file;
  std::string tls_ca_cert_dir;
  ClientCertificates tls_auth_clients = ClientCertificates::Required;
  bool tls_verify_hosts = false;
  std::string tls_protocols;
  std::string tls_ciphers;
  std::string tls_ciphersuites;

  // HTTP
  uint16_t http_port = 0;  ///< Zero: derived from main_port(); none for a standalone node.
  std::string http_password;
  std::string http_password_file;
  bool http_tls = false;

  // Cluster
  std::vector<Address> sentinels;
  std::string shard;
  size_t nodes_per_shard = 0;
  bool cluster_enabled = false;
  std::vector<Address> peers;
  std::vector<std::string> shards;
  size_t quorum = 0;  ///< Zero: a majority of the sentinels.
  Millis down_after_milliseconds{1000};
  Millis node_stall_milliseconds{30000};
  Millis failover_timeout{10000};
  std::string preferred_zone;
  Millis spare_after_milliseconds{300000};
  bool accept_data_loss = false;
  bool force_new_quorum = false;
  size_t max_feature_level = 0;  ///< Zero: no limit.
  size_t transaction_max_keys = size_t{1} << 27;
  size_t transaction_max_bytes = size_t{2} << 30;
  Millis transaction_max_milliseconds{60000};
  size_t move_rate_limit = 0;  ///< Bytes a second. Zero: no limit.
  Millis move_ask_milliseconds{0};

  // Replication
  Durability durability = Durability::Sync;
  Millis lease_milliseconds{25};
  Millis replica_patience_milliseconds{100};
  Millis audit_period_milliseconds{100};
  size_t held_output_limit = 64 << 20;
  size_t replica_priority = 100;
  Address replicaof;  ///< An empty host: none.
  std::string masteruser;
  std::string masterauth;
  std::string masterauth_file;
  size_t repl_backlog_size = 16 << 20;
  std::chrono::seconds repl_timeout{60};
  size_t feed_max_lag = 1 << 30;
  bool standby = false;
  size_t min_replicas_to_write = 0;
  std::chrono::seconds min_replicas_max_lag{10};
  bool replica_serve_stale_data = true;
  bool replica_read_only = true;

  // Persistence
  std::vector<SaveRule> save{{3600s, 1}, {300s, 100}, {60s, 10000}};
  std::string dbfilename = "dump.rdb";
  bool rdbcompression = true;
  bool stop_writes_on_bgsave_error = true;
  bool appendonly = true;
  AppendFsync appendfsync = AppendFsync::EverySec;
  std::string appenddirname = "appendonlydir";
  std::string appendfilename = "appendonly.aof";
  bool aof_load_truncated = true;
  size_t aof_segment_size = 64 << 20;
  size_t auto_aof_rewrite_percentage = 100;
  size_t auto_aof_rewrite_min_size = 64 << 20;

  // Memory
  size_t maxmemory = 0;
  EvictionPolicy maxmemory_policy = EvictionPolicy::NoEviction;
  size_t maxmemory_samples = 5;
  MemoryShare maxmemory_clients;
  size_t maxmemory_stored_replies = 256 << 20;
  size_t maxmemory_scripts = size_t{1} << 30;
  bool activedefrag = true;
  size_t active_defrag_ignore_bytes = 4 << 20;
  size_t active_defrag_threshold_lower = 5;  ///< Percent.
  size_t lfu_log_factor = 10;
  size_t lfu_decay_time = 1;  ///< Minutes.
  bool lazyfree_lazy_eviction = true;
  bool lazyfree_lazy_expire = true;
  bool lazyfree_lazy_server_del = true;
  bool lazyfree_lazy_user_del = false;
  bool lazyfree_lazy_user_flush = false;

  // Compact forms
  size_t hash_max_listpack_entries = 512;
  size_t hash_max_listpack_value = 64;
  int64_t list_max_listpack_size = -2;  ///< Entries, or -1 to -5 for 4 KB to 64 KB.
  size_t list_compress_depth = 0;
  size_t set_max_intset_entries = 512;
  size_t set_max_listpack_entries = 128;
  size_t set_max_listpack_value = 64;
  size_t zset_max_listpack_entries = 128;
  size_t zset_max_listpack_value = 64;
  size_t stream_node_max_bytes = 4096;
  size_t stream_node_max_entries = 100;
  size_t stream_idmp_duration = 100;  ///< Seconds.
  size_t stream_idmp_maxsize = 100;
  size_t hll_sparse_max_bytes = 3000;

  // Diagnostics
  int64_t slowlog_log_slower_than = 10000;  ///< Microseconds. Negative: off.
  size_t slowlog_max_len = 128;
  int64_t commandlog_request_larger_than = 1 << 20;  ///< Negative: off.
  size_t commandlog_large_request_max_len = 128;
  int64_t commandlog_reply_larger_than = 1 << 20;  ///< Negative: off.
  size_t commandlog_large_reply_max_len = 128;
  bool cluster_slot_stats_enabled = false;
  Millis latency_monitor_threshold{0};
  bool latency_tracking = true;
  std::vector<double> latency_tracking_info_percentiles{50, 99, 99.9};

  // Proxy
  size_t proxy_threads = 0;  ///< Zero: one for each core.
  size_t proxy_links = 1;    ///< From each thread to each primary.
  Millis proxy_hold_milliseconds{15000};
  size_t proxy_buffer_limit = 64 << 20;
  bool proxy_replica_reads = false;
  bool proxy_split_commands = false;
  bool proxy_ordered_pipelines = false;

  /// Redis's settings that mean nothing here, kept so that CONFIG GET returns what was set.
  struct Ignored {
    std::string name;
    std::string value;
  };
  std::vector<Ignored> ignored;

  /// Whether the connections that this process makes use TLS.
  [[nodiscard]] bool dials_with_tls() const {
    return tls_cluster || tls_replication || (port == 0 && (tls_port != 0 || unixsocket.empty()));
  }
  /// The RESP port that names this process, and from which its other ports are derived.
  [[nodiscard]] uint16_t main_port() const {
    return dials_with_tls() && tls_port != 0 ? tls_port : port;
  }
  [[nodiscard]] uint16_t announced_port() const {
    return announce_port != 0 ? announce_port : main_port();
  }
  /// Zero if there is none.
  [[nodiscard]] uint16_t open_http_port() const {
    if (http_port != 0) return http_port;
    return role == ProcessRole::Node && sentinels.empty() ? 0 : picket::http_port(main_port());
  }
  /// What every gRPC call carries.
  [[nodiscard]] const std::string& control_secret() const {
    return cluster_secret.empty() ? masterauth : cluster_secret;
  }
};

}  // namespace picket
