// Redis Cluster's commands, answered from the topology. Those that would change it are refused.
#include <algorithm>

#include "common/base/numbers.hpp"
#include "node/commands/arguments.hpp"
#include "node/core/cluster/cluster.hpp"
#include "node/core/cluster/slot_commands.hpp"

namespace picket::node {
namespace {

using topology::NodeRecord;
using topology::Shard;

Error unknown_node(std::string_view id) { return fail("ERR Unknown node {}", id); }

/// A command's look at the cluster.
struct Inquiry {
  Context& ctx;
  const EffectStream& stream;
  const ClusterView& view;
  const topology::Topology& topology;

  [[nodiscard]] Address address_of(const NodeRecord& node) const {
    return ClusterView::address_for(ctx.session, ctx.settings, node);
  }
  [[nodiscard]] bool is_primary(const NodeRecord& node) const {
    return &node == topology.primary_of(*topology.shard(node.shard));
  }
  [[nodiscard]] bool is_online(const NodeRecord& node) const {
    return topology.shard(node.shard)->is_in_sync(node.member);
  }
  /// The primary first, if there is one.
  [[nodiscard]] std::vector<const NodeRecord*> nodes_of(const Shard& shard) const {
    std::vector<const NodeRecord*> nodes = topology.replicas_of(shard);
    if (shard.primary) nodes.insert(nodes.begin(), topology.primary_of(shard));
    return nodes;
  }
};

Status cluster_slots(const Inquiry& in, Args) {
  resp::Writer& reply = in.ctx.reply;
  std::map<topology::SlotRange, const Shard*> ranges;
  for (const Shard& shard : in.topology.shards) {
    if (!shard.primary) continue;
    for (const topology::SlotRange& range : shard.slots) ranges[range] = &shard;
  }
  reply.array(ranges.size());
  for (const auto& [range, shard] : ranges) {
    std::vector<const NodeRecord*> nodes = in.nodes_of(*shard);
    std::erase_if(nodes, [&](auto* node) { return !in.is_primary(*node) && !in.is_online(*node); });
    reply.array(2 + nodes.size());
    reply.integer(range.first);
    reply.integer(range.last);
    for (const NodeRecord* node : nodes) {
      const Address address = in.address_of(*node);
      reply.array(4);
      reply.bulk(address.host);
      reply.integer(address.port);
      reply.bulk(node->member.id);
      reply.map(0);
    }
  }
  return {};
}

void write_shard_node(const Inquiry& in, const NodeRecord& node) {
  resp::Writer& reply = in.ctx.reply;
  const Address address = in.address_of(node);
  const auto add = [&](std::string_view name, std::string_view value) {
    reply.bulk(name);
    reply.bulk(value);
  };
  reply.map(7);
  add("id", node.member.id);
  reply.bulk("port");
  reply.integer(address.port);
  add("ip", address.host);
  add("endpoint", address.host);
  add("role", in.is_primary(node) ? "master" : "replica");
  reply.bulk("replication-offset");
  // Only the sentinels know the offsets of other nodes.
  const bool own = node.member.id == in.view.self.id;
  reply.integer(own ? static_cast<int64_t>(in.stream.offset()) : 0);
  add("health", in.is_online(node) ? "online" : "loading");
}

Status cluster_shards(const Inquiry& in, Args) {
  resp::Writer& reply = in.ctx.reply;
  reply.array(in.topology.shards.size());
  for (const Shard& shard : in.topology.shards) {
    reply.map(2);
    reply.bulk("slots");
    reply.array(2 * shard.slots.size());
    for (const topology::SlotRange& range : shard.slots) {
      reply.integer(range.first);
      reply.integer(range.last);
    }
    const std::vector<const NodeRecord*> nodes = in.nodes_of(shard);
    reply.bulk("nodes");
    reply.array(nodes.size());
    for (const NodeRecord* node : nodes) write_shard_node(in, *node);
  }
  return {};
}

std::string node_line(const Inquiry& in, const NodeRecord& node) {
  const Shard& shard = *in.topology.shard(node.shard);
  const Address address = in.address_of(node);
  const bool own = node.member.id == in.view.self.id;
  const bool primary = in.is_primary(node);
  const bool usable = own || primary || in.is_online(node);
  std::string line =
      fmt::format("{} {}:{}@{} {}{}{} {} 0 0 {} {}", node.member.id, address.host, address.port,
                  control_port(address.port), own ? "myself," : "", primary ? "master" : "slave",
                  usable ? "" : ",fail", primary || !shard.primary ? "-" : shard.primary->id,
                  shard.epoch, usable ? "connected" : "disconnected");
  if (!primary) return line;
  for (const auto& [first, last] : shard.slots) {
    line += first == last ? fmt::format(" {}", first) : fmt::format(" {}-{}", first, last);
  }
  return line;
}

Status cluster_nodes(const Inquiry& in, Args) {
  std::string text;
  for (const Shard& shard : in.topology.shards) {
    for (const NodeRecord* node : in.nodes_of(shard)) text += node_line(in, *node) + "\n";
  }
  in.ctx.reply.verbatim(text);
  return {};
}

Status cluster_replicas(const Inquiry& in, Args args) {
  const NodeRecord* primary = in.topology.node(args[2]);
  if (primary == nullptr) return unknown_node(args[2]);
  if (!in.is_primary(*primary)) return fail("ERR The specified node is not a master");
  const auto replicas = in.topology.replicas_of(*in.topology.shard(primary->shard));
  in.ctx.reply.array(replicas.size());
  for (const NodeRecord* node : replicas) in.ctx.reply.bulk(node_line(in, *node));
  return {};
}

Status cluster_info(const Inquiry& in, Args) {
  size_t assigned = 0;
  size_t served = 0;
  size_t sized = 0;
  for (const Shard& shard : in.topology.shards) {
    assigned += shard.slot_count();
    if (shard.primary && in.topology.is_current(*shard.primary)) served += shard.slot_count();
    if (!shard.slots.empty()) ++sized;
  }
  in.ctx.reply.verbatim(
      fmt::format("cluster_state:{}\r\ncluster_slots_assigned:{}\r\ncluster_slots_ok:{}\r\n"
                  "cluster_slots_pfail:0\r\ncluster_slots_fail:{}\r\ncluster_known_nodes:{}\r\n"
                  "cluster_size:{}\r\ncluster_current_epoch:{}\r\ncluster_my_epoch:{}\r\n",
                  served == kSlotCount ? "ok" : "fail", assigned, served, assigned - served,
                  std::ranges::count(in.topology.nodes, false, &NodeRecord::lost), sized,
                  in.topology.version, in.view.shard != nullptr ? in.view.shard->epoch : 0));
  return {};
}

Status cluster_myid(const Inquiry& in, Args) {
  in.ctx.reply.bulk(in.view.self.id);
  return {};
}

Status cluster_myshardid(const Inquiry& in, Args) {
  in.ctx.reply.bulk(in.view.shard != nullptr ? in.view.shard->name : in.ctx.settings.shard);
  return {};
}

Status cluster_keyslot(const Inquiry& in, Args args) {
  in.ctx.reply.integer(slot_of(args[2]));
  return {};
}

Status cluster_countkeysinslot(const Inquiry& in, Args args) {
  const int64_t slot = TRY(parse_integer(args[2]));
  if (slot < 0 || slot >= kSlotCount) return fail("ERR Invalid slot");
  in.ctx.reply.integer(static_cast<int64_t>(in.ctx.keyspace.db(0).all().slot(slot).size()));
  return {};
}

Status cluster_getkeysinslot(const Inquiry& in, Args args) {
  const int64_t slot = TRY(parse_integer(args[2]));
  const int64_t limit = TRY(parse_integer(args[3]));
  if (slot < 0 || slot >= kSlotCount || limit < 0) {
    return fail("ERR Invalid slot or number of keys");
  }
  const Table<Entry>& entries = in.ctx.keyspace.db(0).all().slot(slot);
  std::vector<std::string_view> keys;
  TableCursor cursor = 0;
  do {
    cursor = entries.scan(cursor, [&](Entry* entry) { keys.push_back(entry->key()); });
  } while (cursor != 0 && std::ssize(keys) < limit);
  keys.resize(std::min<size_t>(keys.size(), limit));
  in.ctx.reply.bulks(keys);
  return {};
}

/// Nodes have no gossip of their own, hence no links and no failure reports.
Status cluster_links(const Inquiry& in, Args) {
  in.ctx.reply.array(0);
  return {};
}

Status cluster_count_failure_reports(const Inquiry& in, Args args) {
  if (in.topology.node(args[2]) == nullptr) return unknown_node(args[2]);
  in.ctx.reply.integer(0);
  return {};
}

Status acknowledge_inquiry(const Inquiry& in, Args) {
  in.ctx.reply.ok();
  return {};
}

Status refuse_topology_change(const Inquiry&, Args) {
  return fail("ERR the sentinels keep this cluster's topology; see `picket --help`");
}

/// ASKING grants no authority here: the owner of a slot serves it, and no other node does.
Status asking(const Inquiry& in, Args args) {
  in.ctx.session.asking = true;
  return acknowledge_inquiry(in, args);
}

template <bool on>
Status set_replica_reads(const Inquiry& in, Args args) {
  in.ctx.session.reads_from_replica = on;
  return acknowledge_inquiry(in, args);
}

}  // namespace

Error cluster_support_disabled() { return fail("ERR This instance has cluster support disabled"); }

void add_cluster_commands(Engine& engine, const ClusterView& view) {
  Registry& registry = engine.registry();
  const auto add = [&](std::string_view name, Status (*handler)(const Inquiry&, Args)) {
    registry.add(name, [&engine, &view, handler](Context& ctx, Args args) -> Status {
      static const topology::Topology kUnknown;
      // A client that follows redirects uses these two to stay with a replica.
      const bool chooses_reads =
          ctx.session.identity.follows_redirects &&
          (ctx.command.name == "readonly" || ctx.command.name == "readwrite");
      if (!ctx.settings.cluster_enabled && !chooses_reads) return cluster_support_disabled();
      return handler({ctx, engine.stream(), view, view.listed ? *view.listed : kUnknown}, args);
    });
  };
  add("asking", asking);
  add("readonly", set_replica_reads<true>);
  add("readwrite", set_replica_reads<false>);
  add("cluster|count-failure-reports", cluster_count_failure_reports);
  add("cluster|countkeysinslot", cluster_countkeysinslot);
  add("cluster|getkeysinslot", cluster_getkeysinslot);
  add("cluster|info", cluster_info);
  add("cluster|keyslot", cluster_keyslot);
  add("cluster|links", cluster_links);
  add("cluster|myid", cluster_myid);
  add("cluster|myshardid", cluster_myshardid);
  add("cluster|nodes", cluster_nodes);
  add("cluster|replicas", cluster_replicas);
  add("cluster|saveconfig", acknowledge_inquiry);
  add("cluster|shards", cluster_shards);
  add("cluster|slaves", cluster_replicas);
  add("cluster|slots", cluster_slots);
  for (const char* change :
       {"addslots", "addslotsrange", "bumpepoch", "delslots", "delslotsrange", "flushslots", "meet",
        "migration", "replicate", "reset", "set-config-epoch", "setslot", "syncslots"}) {
    add(fmt::format("cluster|{}", change), refuse_topology_change);
  }
  add_slot_commands(engine, view);

  engine.info_sections.emplace("cluster", [&engine](Figures& figures) {
    figures.add("cluster_enabled", engine.settings().cluster_enabled ? 1 : 0);
  });
}

}  // namespace picket::node
