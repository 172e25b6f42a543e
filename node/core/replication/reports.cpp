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

template <class Value>
void add_info_field(std::string& text, std::string_view name, const Value& value) {
  text += fmt::format("{}:{}\r\n", name, value);
}

std::vector<ReplicaLine> replica_lines(const Replication& replication) {
  const repl::Replicator& core = replication.core();
  std::vector<ReplicaLine> lines;
  for (const auto& [link, feed] : core.feeds().all()) {
    if (feed.phase == Feed::Phase::Greeting) continue;
    const bool streams = feed.phase == Feed::Phase::Streaming;
    const std::string_view state = streams && core.is_in_sync(feed.hello->member) ? "online"
                                   : streams || feed.snapshot_sent > 0            ? "send_bulk"
                                                                                  : "wait_bgsave";
    lines.push_back({replication.links().remote_host(link), feed.hello->port, state,
                     feed.ack.logged, core.local().awake - feed.last_heard});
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

void describe_upstream(const Engine& engine, const Replication& replication, std::string& text) {
  const Address primary = primary_address(engine, replication);
  const Follower* follower = replication.core().follower();
  const bool up = replication.link_up();
  add_info_field(text, "master_host", primary.host);
  add_info_field(text, "master_port", primary.port);
  add_info_field(text, "master_link_status", is_caught_up(replication) ? "up" : "down");
  add_info_field(text, "master_last_io_seconds_ago",
                 up && follower != nullptr ? whole_seconds(follower->silence()) : -1);
  add_info_field(text, "master_sync_in_progress", is_syncing(replication) ? 1 : 0);
  add_info_field(text, "slave_read_repl_offset", reported_offset(replication));
  add_info_field(text, "slave_repl_offset", reported_offset(replication));
  if (follower != nullptr && follower->phase() == Follower::Phase::Receiving) {
    add_info_field(text, "master_sync_total_bytes", follower->snapshot_size());
    add_info_field(text, "master_sync_read_bytes", follower->snapshot_received());
  }
  if (follower != nullptr && !up) {
    add_info_field(text, "master_link_down_since_seconds",
                   whole_seconds(replication.core().local().now - follower->down_since()));
    add_info_field(text, "master_link_error", printable(follower->problem()));
  }
  add_info_field(text, "slave_priority", engine.settings().replica_priority);
  add_info_field(text, "slave_read_only", 1);
  add_info_field(text, "replica_announced", 1);
}

void describe_stream(const Engine& engine, const Replication& replication, std::string& text) {
  const repl::Local& local = replication.core().local();
  const std::vector<repl::Epoch>& epochs = local.history.epochs();
  const bool has_earlier = epochs.size() > 1;
  add_info_field(text, "master_replid", epochs.empty() ? local.self.member.id : epochs.back().id);
  add_info_field(text, "master_replid2", has_earlier ? epochs.end()[-2].id : std::string(40, '0'));
  add_info_field(text, "master_repl_offset", reported_offset(replication));
  add_info_field(text, "second_repl_offset",
                 has_earlier ? static_cast<int64_t>(epochs.back().start) + 1 : -1);
  const bool active = local.backlog.capacity() > 0;
  add_info_field(text, "repl_backlog_active", active ? 1 : 0);
  add_info_field(text, "repl_backlog_size", engine.settings().repl_backlog_size);
  add_info_field(text, "repl_backlog_first_byte_offset", active ? local.backlog.start() + 1 : 0);
  add_info_field(text, "repl_backlog_histlen", local.end() - local.backlog.start());
  add_info_field(text, "repl_epoch", local.history.current().number);
}

void describe_replication(const Engine& engine, const Replication& replication, std::string& text) {
  const Settings& settings = engine.settings();
  add_info_field(text, "role", engine.is_replica() ? "slave" : "master");
  if (engine.is_replica()) describe_upstream(engine, replication, text);
  const std::vector<ReplicaLine> lines = replica_lines(replication);
  add_info_field(text, "connected_slaves", lines.size());
  if (settings.min_replicas_to_write > 0) {
    add_info_field(text, "min_slaves_good_slaves",
                   replication.core().good_replicas(settings.min_replicas_max_lag));
  }
  for (size_t i = 0; i < lines.size(); ++i) {
    const auto& [host, port, state, offset, lag] = lines[i];
    text += fmt::format("slave{}:ip={},port={},state={},offset={},lag={}\r\n", i, host, port, state,
                        offset, whole_seconds(lag));
  }
  add_info_field(text, "master_failover_state",
                 replication.core().is_handing_over() ? "failover-in-progress" : "no-failover");
  describe_stream(engine, replication, text);
}

}  // namespace

void add_replication_reports(Engine& engine, const Replication& replication) {
  engine.registry().add("role", [&replication](Context& ctx, Args) {
    write_role(ctx.engine, replication, ctx.reply);
    return Status{};
  });
  engine.info_sections.emplace(
      "replication", [&](std::string& text) { describe_replication(engine, replication, text); });
  engine.info_sections.emplace("stats", [&](std::string& text) {
    const repl::SyncCounters& counters = replication.core().feeds().counters();
    add_info_field(text, "sync_full", counters.full);
    add_info_field(text, "sync_partial_ok", counters.partial_ok);
    add_info_field(text, "sync_partial_err", counters.partial_err);
    add_info_field(text, "copy_differences", replication.core().local().differences.count);
    add_info_field(text, "total_net_repl_input_bytes", replication.links().input_bytes);
    add_info_field(text, "total_net_repl_output_bytes", replication.links().output_bytes);
  });
  engine.info_sections.emplace("memory", [&](std::string& text) {
    add_info_field(text, "mem_replication_backlog", replication.core().local().backlog.capacity());
  });
}

}  // namespace picket::node
