#include "sentinel/planner/promotion.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

namespace picket::sentinel {

using namespace topology;

namespace {

using Nodes = std::vector<const NodeRecord*>;

/// An empty node waits this long to become a first primary, in case one with data is starting too.
constexpr Duration kFormingDelay = 250ms;

Position position_of(const NodeRecord& node, const View& view) {
  const Report* report = view.report(node.member);
  return report ? report->position : Position{};
}

/// The node with the greatest key; among equals, the first.
template <class Key>
const NodeRecord* best_of(const Nodes& nodes, Key key) {
  const auto best = std::ranges::max_element(nodes, {}, [&](auto* node) { return key(*node); });
  return best == nodes.end() ? nullptr : *best;
}

/// Greater is better.
auto preference(const Topology& topology, const NodeRecord& node) {
  return std::tuple{node.priority > 0, !node.leaving, -int64_t{node.priority},
                    topology.is_in_preferred_zone(node)};
}

const NodeRecord* most_preferred(const Topology& topology, const Nodes& nodes, const View& view) {
  return best_of(nodes, [&](const NodeRecord& node) {
    const Report* report = view.report(node.member);
    const bool takes_writes = node.priority > 0 && (!report || report->write_problem.empty());
    return std::tuple{view.is_up(node.member), takes_writes, preference(topology, node),
                      position_of(node, view)};
  });
}

const NodeRecord* furthest(const Topology& topology, const Nodes& nodes, const Shard& shard,
                           const View& view) {
  return best_of(nodes, [&](const NodeRecord& node) {
    const bool was_primary = shard.primary && shard.primary->id == node.member.id;
    return std::tuple{position_of(node, view), preference(topology, node), was_primary};
  });
}

Nodes ready_nodes(const Topology& topology, const Shard& shard, const View& view) {
  Nodes ready;
  for (const NodeRecord& node : topology.nodes) {
    if (node.shard == shard.name && !node.lost && view.report(node.member)) ready.push_back(&node);
  }
  return ready;
}

/// True also for a node that only this sentinel has long been unable to reach.
bool seems_alive(const Member& member, const View& view) {
  const Detector::Target* target = view.target(member);
  if (!target || target->agreed_down) return false;
  return target->up() || view.now - target->last_answer > 3 * view.detector.limits().down_after;
}

Result<const NodeRecord*> choose_first(const Topology& topology, const Shard& shard,
                                       const View& view) {
  Nodes ready = ready_nodes(topology, shard, view);
  std::erase_if(ready, [](const NodeRecord* node) { return node->priority == 0; });
  const bool waited = std::ranges::any_of(ready, [&](const NodeRecord* node) {
    return view.now - view.target(node->member)->watched_since >= kFormingDelay;
  });
  if (!waited) return fail("waiting for a node with --shard {}", shard.name);
  return furthest(topology, ready, shard, view);
}

/// The in-sync set's nodes, sorted by what is known of their disks.
struct Copies {
  Nodes complete;   ///< Still running, or restarted after a clean shutdown: each has everything.
  Nodes restarted;  ///< Each may have lost what was not yet fsynced.
  std::vector<std::string> awaited;
  bool all_awaited_are_up = true;  ///< And still reading their disks.
};

Copies take_stock(const Topology& topology, const Shard& shard, const View& view) {
  Copies copies;
  for (const Member& member : shard.in_sync) {
    const NodeRecord* node = topology.node(member.id);
    if (node->lost) continue;
    const Report* report = view.report(node->member);
    if (!report) {
      copies.awaited.push_back(node->addresses.peer.text());
      copies.all_awaited_are_up &= view.is_up(node->member);
    } else if (node->member == member || report->clean_incarnation == member.incarnation) {
      copies.complete.push_back(node);
    } else {
      copies.restarted.push_back(node);
    }
  }
  return copies;
}

Result<const NodeRecord*> choose_after_restart(const Topology& topology, const Shard& shard,
                                               const View& view) {
  const Copies copies = take_stock(topology, shard, view);
  const Nodes ready = ready_nodes(topology, shard, view);
  const auto is_eligible = [](const NodeRecord* node) { return node->priority > 0; };
  const auto keeps_log = [&](const NodeRecord* node) { return view.report(node->member)->durable; };
  const std::string last_resort = fmt::format("picket failover {} --accept-data-loss", shard.name);

  if (const NodeRecord* best = most_preferred(topology, copies.complete, view)) {
    // A node of priority 0 serves only to pass its data on, so there must be one to take it.
    const bool was_primary = best->member.id == shard.primary->id;
    if (was_primary || std::ranges::any_of(ready, is_eligible)) return best;
    return fail("the only replicas in sync have replica-priority 0");
  }
  if (!copies.awaited.empty()) {
    const std::string awaited = fmt::to_string(fmt::join(copies.awaited, ", "));
    if (copies.all_awaited_are_up) return fail("waiting for {} to load its data", awaited);
    return fail(
        "the latest writes may be only on {}. Wait for that, or restart it with its data folder, "
        "and nothing is lost. Only if the folder is gone for good: {}",
        awaited, last_resort);
  }
  // Without logs every copy is now gone, and a replica that was out of sync is better than nothing.
  if (!ready.empty() && std::ranges::none_of(ready, keeps_log))
    return furthest(topology, ready, shard, view);
  if (!copies.restarted.empty()) return furthest(topology, copies.restarted, shard, view);
  return fail(
      "every disk with the latest writes was replaced. If an old data folder still exists, restart "
      "its node with it. Only if none does: {}",
      last_resort);
}

}  // namespace

bool needs_primary(const Topology& topology, const Shard& shard, const View& view) {
  return !shard.primary || !topology.is_current(*shard.primary) ||
         view.is_agreed_down(*shard.primary);
}

const NodeRecord* choose_heir(const Topology& topology, const Shard& shard, const View& view) {
  Nodes heirs;
  for (const Member& member : shard.in_sync) {
    if (member == shard.primary || !topology.is_current(member)) continue;
    const NodeRecord* node = topology.node(member.id);
    if (node->priority > 0 && seems_alive(member, view)) heirs.push_back(node);
  }
  return most_preferred(topology, heirs, view);
}

Result<const NodeRecord*> choose_primary(const Topology& topology, const Shard& shard,
                                         const View& view) {
  if (!shard.primary) return choose_first(topology, shard, view);
  if (const NodeRecord* heir = choose_heir(topology, shard, view)) return heir;
  return choose_after_restart(topology, shard, view);
}

const NodeRecord* choose_despite_loss(const Topology& topology, const Shard& shard,
                                      const View& view) {
  return furthest(topology, ready_nodes(topology, shard, view), shard, view);
}

void promote(Shard& shard, const NodeRecord& node, const View& view) {
  const auto is_same_node = [&](const Member& member) { return member.id == node.member.id; };
  shard.deposed = shard.primary && !is_same_node(*shard.primary) ? shard.primary : std::nullopt;
  std::erase_if(shard.in_sync, is_same_node);
  shard.in_sync.insert(shard.in_sync.begin(), node.member);
  shard.primary = node.member;
  shard.successor.reset();
  shard.handed_over = shard.overlapped = false;
  shard.epoch = std::max(shard.epoch, position_of(node, view).epoch) + 1;
  ++shard.revision;
}

}  // namespace picket::sentinel
