#include "node/server/metrics.hpp"

#include "common/base/numbers.hpp"
#include "common/settings/directive.hpp"
#include "node/engine/engine.hpp"

namespace picket::node {
namespace {

using monitor::Metric;

/// A field of INFO that is a number, or else counts as 1 when it reads `truth`.
struct ExportedField {
  std::string_view field;
  Metric metric;
  std::string_view truth;
};

// clang-format off
constexpr ExportedField kExportedFields[] = {
  {"connected_clients", monitor::kClients},
  {"maxclients", monitor::kMaxClients},
  {"total_connections_received", monitor::kConnections},
  {"total_commands_processed", monitor::kCommands},
  {"total_error_replies", monitor::kErrors},
  {"rejected_connections", {"rejected_connections_total", "Connections refused at maxclients."}},
  {"acl_access_denied_auth", {"failed_logins_total", "AUTH and HELLO with a wrong password."}},
  {"blocked_clients", {"blocked_clients", "Clients that wait in a blocking command."}},
  {"pubsub_clients", {"subscribed_clients", "Clients with a subscription."}},
  {"total_net_input_bytes", {"network_input_bytes_total", "Read from clients."}},
  {"total_net_output_bytes", {"network_output_bytes_total", "Written to clients."}},
  {"used_memory", {"used_memory_bytes", "Memory that counts towards maxmemory."}},
  {"maxmemory", {"max_memory_bytes", "The setting maxmemory. 0: no limit."}},
  {"used_memory_vm_eval", {"script_memory_bytes", "Lua's memory for scripts."}},
  {"used_memory_vm_functions", {"function_memory_bytes", "Lua's memory for functions."}},
  {"maxmemory_scripts", {"max_script_memory_bytes", "The setting maxmemory-scripts."}},
  {"number_of_broken_scripts", {"broken_scripts", "Stored scripts that do not compile."}},
  {"number_of_broken_libraries", {"broken_libraries", "Stored libraries that do not load."}},
  {"mem_held_output", {"held_output_bytes", "Replies that wait for replicas or the disk."}},
  {"keyspace_hits", {"keyspace_hits_total", "Reads that found their key."}},
  {"keyspace_misses", {"keyspace_misses_total", "Reads that did not."}},
  {"expired_keys", {"expired_keys_total", "Keys deleted at their deadline."}},
  {"evicted_keys", {"evicted_keys_total", "Keys deleted because of maxmemory."}},
  {"role", {"primary", "Whether this node is a primary."}, "master"},
  {"connected_slaves", {"connected_replicas", "Replicas that follow this node."}},
  {"master_link_status", {"replica_link_up", "Whether this replica follows and is in sync."}, "up"},
  {"master_repl_offset", {"replication_offset_bytes", "The end of this node's stream."}},
  {"sync_full", {"full_syncs_total", "Snapshots sent to replicas."}},
  {"sync_partial_ok", {"partial_syncs_total", "Replicas that went on from the backlog."}},
  {"copy_differences", {"copy_differences_total", "Failed replays, and audits that found this copy to differ."}},
  {"rdb_bgsave_in_progress", {"snapshot_running", "Whether a snapshot is being written."}},
  {"rdb_last_bgsave_status", {"snapshot_failing", "Whether the last snapshot failed."}, "err"},
  {"rdb_last_save_time", {"last_snapshot_time_seconds", "When one last succeeded, as Unix time."}},
  {"aof_last_write_status", {"log_failing", "Whether the log cannot be written."}, "err"},
  {"refusing_writes", {"refusing_writes", "Whether writes get MISCONF because of the disk."}},
  {"disk_free_bytes", {"disk_free_bytes", "The room that is left on the data folder's disk."}},
  {"aof_current_size", {"log_size_bytes", "The log and its snapshot, on disk."}},
};

/// A part of the lines such as "db0:keys=1,expires=0". What follows `prefix` is the label's value.
struct ExportedPart {
  std::string_view prefix;
  std::string_view label;
  std::string_view part;
  Metric metric;
  double scale = 1;
};

constexpr ExportedPart kExportedParts[] = {
  {"db", "db", ",keys=", {"keys", "Keys in a database."}},
  {"db", "db", ",expires=", {"expiring_keys", "Keys that have a deadline."}},
  {"cmdstat_", "command", ",calls=", {"command_calls_total", "Runs of a command."}},
  {"cmdstat_", "command", ",usec=", {"command_seconds_total", "Time spent in a command."}, 1e-6},
  {"cmdstat_", "command", ",failed_calls=", {"command_failures_total", "Runs that gave an error."}},
};
// clang-format on

void export_line(std::string_view field, std::string_view value, monitor::Metrics& metrics) {
  for (const ExportedField& row : kExportedFields) {
    if (row.field != field) continue;
    if (!row.truth.empty()) return metrics.add(row.metric, value == row.truth);
    if (const auto number = to_unsigned(value)) metrics.add(row.metric, *number);
  }
  for (const ExportedPart& row : kExportedParts) {
    if (!field.starts_with(row.prefix)) continue;
    const std::string parts = fmt::format(",{}", value);
    const size_t start = parts.find(row.part);
    if (start == std::string::npos) continue;
    const std::string_view rest = std::string_view{parts}.substr(start + row.part.size());
    const auto number =
        static_cast<double>(to_unsigned(rest.substr(0, rest.find(','))).value_or(0));
    metrics.add(row.metric, number * row.scale,
                {{std::string{row.label}, std::string{field.substr(row.prefix.size())}}});
  }
}

}  // namespace

void measure(Engine& engine, monitor::Metrics& metrics) {
  std::string info = "db0:keys=0,expires=0\r\n";
  for (const auto& [section, describe] : engine.info_sections) {
    if (section != "latencystats") describe(info);
  }
  for (std::string_view line : settings::split_lines(info)) {
    line = line.substr(0, line.find('\r'));
    const size_t colon = line.find(':');
    if (colon != line.npos) export_line(line.substr(0, colon), line.substr(colon + 1), metrics);
  }
  if (const std::string& shard = engine.settings().shard; !shard.empty()) {
    metrics.add({"node_info", "Always 1."}, 1, {{"shard", shard}});
  }
}

}  // namespace picket::node
