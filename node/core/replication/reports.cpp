// ROLE and INFO replication, with Redis's fields. In a cluster "online" and "up" also mean that the
// replica is in the in-sync set, since tools wait for those words before they trust a failover.
#include "common/base/numbers.hpp"
#include "node/core/replication/replication_commands.hpp"

namespace picket::node {
namespace {

using repl::Feed;
using repl::Follower;

struct ReplicaLine {
  std::string host;
  uint64_t port = 0;
  std::string_view state;
  repl::Offset offset = 0;
  Duration lag{};
};

int64_t whole_seconds(Duration span) { return to_millis(span) / 1000; }

std::vector<ReplicaLine> replica_lines(const Replication& replication) {
  const repl::Replicator& core = replication.core();
  std::vector<ReplicaLine> lines;
  for (const auto& [connection, feed] : core.feeds().all()) {
    if (feed.phase == Feed::Phase::Greeting) continue;
    const bool streams = feed.phase == Feed::Phase::Streaming;
    const std::string_view state = streams && core.is_in_sync(feed.hello->member) ? "online"
                                   : streams || feed.snapshot_sent > 0            ? "send_bulk"
                                                                                  : "wait_bgsave";
    const std::string& announced = feed.hello->host;
    lines.push_back({announced.empty() ? replication.connections().remote_host(connection)
                                       : printable(announced),
                     feed.hello->port, state, feed.ack.logged,
                     core.local().awake - feed.last_heard});
  }
  return lines;
}

Address primary_address(const Engine& engine, const Replication& replication) {
  const Follower* follower = replication.core().follower();
  return follower != nullptr ? follower->target().address : engine.settings().replicaof;
}

bool is_caught_up(const Replication& replication) {
  const repl::Replicator& core = replication.core();
  return replication.link_up() && core.is_in_sync(core.local().self.member);
}

bool is_syncing(const Replication& replication) {
  if (const RedisFollower* foreign = replication.redis_follower()) return foreign->syncing();
  const Follower* follower = replication.core().follower();
  return follower != nullptr && follower->phase() >= Follower::Phase::Greeting &&
         !is_caught_up(replication);
}

repl::Offset reported_offset(const Replication& replication) {
  const RedisFollower* foreign = replication.redis_follower();
  return foreign != nullptr ? foreign->offset() : replication.core().local().end();
}

void write_role(const Engine& engine, const Replication& replication, resp::Writer& reply) {
  const auto offset = static_cast<int64_t>(reported_offset(replication));
  if (engine.is_replica()) {
    const Address primary = primary_address(engine, replication);
    reply.array(5);
    reply.bulk("slave");
    reply.bulk(primary.host);
    reply.integer(primary.port);
    reply.bulk(is_caught_up(replication) ? "connected"
               : is_syncing(replication) ? "sync"
                                         : "connect");
    reply.integer(is_caught_up(replication) ? offset : -1);
    return;
  }
  std::vector<ReplicaLine> lines = replica_lines(replication);
  std::erase_if(lines, [](const ReplicaLine& line) { return line.state != "online"; });
  reply.array(3);
  reply.bulk("master");
  reply.integer(offset);
  reply.array(lines.size());
  for (const ReplicaLine& line : lines) {
    reply.bulks({line.host, NumberText{line.port}, NumberText{line.offset}});
  }
}

void describe_upstream(const Engine& engine, const Replication& replication, Figures& figures) {
  const Address primary = primary_address(engine, replication);
  const Follower* follower = replication.core().follower();
  const bool up = replication.link_up();
  figures.add("master_host", primary.host);
  figures.add("master_port", primary.port);
  figures.add_state(
      {"master_link_status", {"replica_link_up", "Whether this replica follows and is in sync."}},
      is_caught_up(replication), "up", "down");
  figures.add("master_last_io_seconds_ago",
              up && follower != nullptr ? whole_seconds(follower->silence()) : -1);
  figures.add("master_sync_in_progress", is_syncing(replication) ? 1 : 0);
  figures.add("slave_read_repl_offset", reported_offset(replication));
  figures.add("slave_repl_offset", reported_offset(replication));
  if (follower != nullptr && follower->phase() == Follower::Phase::Receiving) {
    figures.add("master_sync_total_bytes", follower->snapshot_size());
    figures.add("master_sync_read_bytes", follower->snapshot_received());
  }
  if (follower != nullptr && !up) {
    figures.add("master_link_down_since_seconds",
                whole_seconds(replication.core().local().now - follower->down_since()));
    figures.add("master_link_error", printable(follower->problem()));
  }
  figures.add("slave_priority", engine.settings().replica_priority);
  figures.add("slave_read_only", engine.is_writable_as_replica() ? 0 : 1);
  figures.add("replica_has_own_writes", replication.core().local().host.has_own_writes() ? 1 : 0);
  figures.add("replica_announced", 1);
}

void describe_stream(const Engine& engine, const Replication& replication, Figures& figures) {
  const repl::Local& local = replication.core().local();
  const std::vector<repl::Epoch>& epochs = local.history.epochs();
  const bool has_earlier = epochs.size() > 1;
  figures.add("master_replid", epochs.empty() ? local.self.member.id : epochs.back().id);
  figures.add("master_replid2", has_earlier ? epochs.end()[-2].id : std::string(40, '0'));
  figures.add(
      {"master_repl_offset", {"replication_offset_bytes", "The end of this node's stream."}},
      reported_offset(replication));
  figures.add("second_repl_offset",
              has_earlier ? static_cast<int64_t>(epochs.back().start) + 1 : -1);
  const bool active = local.backlog.capacity() > 0;
  figures.add("repl_backlog_active", active ? 1 : 0);
  figures.add("repl_backlog_size", engine.settings().repl_backlog_size);
  figures.add("repl_backlog_first_byte_offset", active ? local.backlog.start() + 1 : 0);
  figures.add("repl_backlog_histlen", local.end() - local.backlog.start());
  figures.add("repl_epoch", local.history.current().number);
}

void describe_replication(const Engine& engine, const Replication& replication, Figures& figures) {
  const Settings& settings = engine.settings();
  figures.add_state({"role", {"primary", "Whether this node is a primary."}}, !engine.is_replica(),
                    "master", "slave");
  if (engine.is_replica()) describe_upstream(engine, replication, figures);
  const std::vector<ReplicaLine> lines = replica_lines(replication);
  figures.add({"connected_slaves", {"connected_replicas", "Replicas that follow this node."}},
              lines.size());
  if (settings.min_replicas_to_write > 0) {
    figures.add("min_slaves_good_slaves",
                replication.core().good_replicas(settings.min_replicas_max_lag));
  }
  for (size_t i = 0; i < lines.size(); ++i) {
    const auto& [host, port, state, offset, lag] = lines[i];
    figures.add(fmt::format("slave{}", i),
                fmt::format("ip={},port={},state={},offset={},lag={}", host, port, state, offset,
                            whole_seconds(lag)));
  }
  figures.add("master_failover_state",
              replication.core().is_handing_over() ? "failover-in-progress" : "no-failover");
  describe_stream(engine, replication, figures);
}

}  // namespace

void add_replication_reports(Engine& engine, const Replication& replication) {
  engine.registry().add("role", [&engine, &replication](Context& ctx, Args) {
    write_role(engine, replication, ctx.reply);
    return Status{};
  });
  engine.info_sections.emplace(
      "replication", [&](Figures& figures) { describe_replication(engine, replication, figures); });
  engine.info_sections.emplace("stats", [&](Figures& figures) {
    const repl::SyncCounters& counters = replication.core().feeds().counters();
    figures.add({"sync_full", {"full_syncs_total", "Snapshots sent to replicas."}}, counters.full);
    figures.add(
        {"sync_partial_ok", {"partial_syncs_total", "Replicas that went on from the backlog."}},
        counters.partial_ok);
    figures.add("sync_partial_err", counters.partial_err);
    figures.add(
        {"copy_differences",
         {"copy_differences_total", "Failed replays, and audits that found this copy to differ."}},
        replication.core().local().differences.count);
    figures.add("total_net_repl_input_bytes", replication.connections().input_bytes);
    figures.add("total_net_repl_output_bytes", replication.connections().output_bytes);
  });
  engine.info_sections.emplace("memory", [&](Figures& figures) {
    figures.add("mem_replication_backlog", replication.core().local().backlog.capacity());
  });
}

}  // namespace picket::node
