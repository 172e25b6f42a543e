#include "tests/sim/cluster.hpp"

#include <algorithm>

#include "common/base/log.hpp"
#include "common/topology/holdings.hpp"
#include "node/engine/engine.hpp"
#include "proxy/relay/relay.hpp"
#include "tests/sim/checks/copies.hpp"

namespace picket::sim {
namespace {

constexpr uint16_t kFirstNodePort = 11;
constexpr uint16_t kFirstLonePort = 40'001;
/// Longer than the longest probation of a flapping replica.
constexpr Duration kSettlingTime = 60s;
/// Requests in flight are settled only once the cluster has been whole for a while.
constexpr Duration kCalm = 600ms;
/// The clients go on for this long after the faults have ended.
constexpr Duration kAftermath = 400ms;

/// Clients change some settings at single nodes, but never this one, nor a user.
bool has_adopted(Node& node, const topology::Configuration& wanted) {
  const topology::Adoption adoption = node.report().adoption;
  const auto* samples = find_assignment(wanted.settings, "maxmemory-samples");
  bool has_value = false;
  node.with_engine([&](node::Engine& engine) {
    has_value =
        std::to_string(engine.settings().maxmemory_samples) ==
        (samples != nullptr ? samples->value : std::to_string(node.settings.maxmemory_samples));
  });
  return has_value && adoption.version == wanted.version && adoption.failure.empty();
}

}  // namespace

Cluster::Cluster(Config chosen) : Site(std::move(chosen)) {
  const auto start_soon = [this](Server& server) {
    world.after(world.between(1ms, 300ms), [&server] { server.start(); });
  };
  for (size_t shard = 0; shard < config.shards; ++shard) {
    for (size_t copy = 0; copy <= config.replicas; ++copy) {
      start_soon(nodes.emplace_back(*this, kFirstNodePort + nodes.size(), shard));
      nodes.back().zone = config.zone(copy);
    }
  }
  while (proxies.size() < config.proxies) {
    start_soon(proxies.emplace_back(*this, kFirstProxyPort + proxies.size()));
    proxies.back().zone = config.zone(proxies.size());
  }
  for (Process* process : processes()) process->clock_rate = 0.95 + 0.1 * world.random.fraction();
  if (!config.clients) return;
  inspect_now_and_then();
  if (config.settings.durability == Durability::Sync) watch_the_gates();
}

Node& Cluster::add_lone_node() {
  Node& node = lone_nodes_.emplace_back(*this, kFirstLonePort + lone_nodes_.size(), 0);
  node.settings.sentinels.clear();
  node.settings.shard.clear();
  return node;
}

Node& Cluster::add_spare(std::string zone) {
  Node& node = add_lone_node();
  node.settings.sentinels = quorum.addresses();
  node.zone = std::move(zone);
  return node;
}

bool Cluster::settle() {
  log::info("THE FAULTS END");
  world.heal();
  for (Node& node : nodes) node.disk.repair();
  if (!becomes_whole()) return false;

  if (!std::exchange(prepared_, true)) {
    for (const Words& write : traffic.preparation()) {
      if (!is_acknowledged(traffic.groups.back(), write, world.elapsed() + 5s, nullptr)) {
        world.report("the new cluster takes no write");
      }
    }
  }
  if (!makes_progress(5s)) world.report("the cluster is whole, but takes no write");
  for (const Proxy& proxy : proxies) {
    if (!makes_progress(5s, &proxy)) world.report(fmt::format("proxy {} is stuck", proxy.port));
  }
  traffic.recorder.end_unknown_writes();
  read_everything();
  cacher.check();
  for (Node& node : nodes) {
    Node& leader = primary(node.shard());
    const auto is_level = [&] {
      return node.up && leader.up && node.position() == leader.position();
    };
    if (!run_until(5s, is_level)) {
      world.report(fmt::format("node {} stays behind its primary", node.port));
    } else if (&node != &leader) {
      if (std::string found = find_difference(leader, node); !found.empty()) world.report(found);
    }
  }
  traffic.set_resting(false);
  return world.violation().empty();
}

bool Cluster::becomes_whole() {
  const Duration began = world.elapsed();
  for (Duration calm{}; calm < kCalm;) {
    const topology::TopologyPtr before = quorum.latest();
    world.run_for(100ms);
    if (world.elapsed() >= began + kAftermath) traffic.set_resting(true);
    for (Sentinel& sentinel : quorum.sentinels) quorum.start(sentinel);
    for (Proxy& proxy : proxies) proxy.start();
    for (Node& node : nodes) {
      node.start();
      if (!node.up)
        world.report(fmt::format("node {} cannot start: {}", node.port, node.start_failure()));
    }
    if (!world.violation().empty()) return false;
    const std::string found = quorum.latest() != before ? "the commits do not end" : flaw();
    calm = found.empty() ? calm + 100ms : 0s;
    if (!found.empty() && world.elapsed() > began + kSettlingTime) {
      world.report("the cluster did not recover: " + found);
    }
  }
  if (!run_until(
          kSettlingTime, [this] { return traffic.waiting() == nullptr; }, 10ms)) {
    world.report(fmt::format("{} never answers a {}", traffic.waiting()->port,
                             traffic.waiting()->awaited()));
  }
  return world.violation().empty();
}

std::string Cluster::flaw() {
  if (!quorum.is_whole()) return "a sentinel is missing";
  if (!committed().moves.empty()) return "a move is left";
  for (const Process* process : processes()) {
    if (!process->up || process->paused) return fmt::format("{} does not run", process->port);
  }
  if (std::ranges::any_of(proxies, &Proxy::is_stopping)) return "a proxy does not stop";
  for (Proxy& proxy : proxies) {
    if (proxy.relay().configuration().adoption().version != committed().configuration.version)
      return fmt::format("proxy {} lacks the cluster's settings", proxy.port);
  }
  for (Node& node : nodes) {
    const std::string found = flaw_of(node);
    if (!found.empty()) return fmt::format("node {} {}", node.port, found);
  }
  return {};
}

std::string Cluster::flaw_of(Node& node) {
  const topology::Shard& own = shard(node.shard());
  if (!own.is_in_sync(node.member())) return "is not in sync";
  if (!node.report().write_problem.empty()) return "refuses writes";
  if (own.successor) return "is in a hand-over";
  if (node.is_stopping()) return "does not stop";
  if (node.figure("stats", "locks_held") > 0) return "holds a lock";
  if (node.figure("stats", "transactions_prepared") + node.figure("stats", "transactions_decided") >
      0)
    return "has a transaction in its ledger";
  if (committed().node(node.member().id)->zone != node.zone) return "is listed in another zone";
  if (!has_adopted(node, committed().configuration)) return "lacks the cluster's settings";
  return has_leftovers(node, own) ? "has keys of another shard" : "";
}

std::string Cluster::verdict() {
  if (!world.violation().empty()) return world.violation();
  const Status checked = traffic.check_histories();
  return checked ? "" : checked.message();
}

bool Cluster::makes_progress(Duration patience, const Proxy* proxy) {
  const Duration deadline = world.elapsed() + patience;
  return std::ranges::all_of(traffic.groups, [&](const Group& group) {
    return is_acknowledged(group, {"INCR", group.key("progress")}, deadline, proxy);
  });
}

bool Cluster::is_acknowledged(const Group& group, const Words& write, Duration deadline,
                              const Proxy* proxy) {
  // It is tried anew now and then, since the primary may have changed.
  for (Duration wait = 100ms; world.elapsed() < deadline; wait += 50ms) {
    const Process& server = proxy ? static_cast<const Process&>(*proxy) : primary(owner_of(group));
    const std::string reply =
        ask(server, write, group.db, std::min(wait, deadline - world.elapsed()));
    // A full node may have no key that it can evict.
    if (reply.starts_with("-OOM") && config.settings.maxmemory > 0) return true;
    if (!reply.empty() && !reply.starts_with('-')) return true;
    world.run_for(20ms);
  }
  return false;
}

void Cluster::read_everything() {
  for (Group& group : traffic.groups) {
    Caller& caller = traffic.dial(
        group.is_spread() ? proxies.front().port : primary(owner_of(group)).port, group.db);
    for (const Words& read : Commands::read_everything(group)) {
      traffic.recorder.send(caller, group, Recorder::Form::Plain, {read});
    }
    if (!run_until(5s, [&] { return !caller.is_waiting(); }))
      world.report("a read is not answered");
    caller.hang_up();
  }
}

bool Cluster::run_until(Duration patience, FunctionRef<bool()> done, Duration step) {
  for (const Duration end = world.elapsed() + patience; !done(); world.run_for(step)) {
    if (world.elapsed() >= end) return false;
  }
  return true;
}

std::string Cluster::ask(Caller& caller, const Words& command, Duration patience) {
  std::string text;
  caller.ask(command, [&](const resp::Value* reply) {
    if (reply == nullptr) return;
    const bool is_error = reply->type == resp::Value::Type::Error;
    text = is_error ? '-' + std::string{reply->text} : Model::read_reply(command, *reply);
  });
  if (!run_until(patience, [&] { return !caller.is_waiting(); })) caller.hang_up();
  return text;
}

std::string Cluster::ask(const Process& server, const Words& command, int db, Duration patience) {
  Caller& caller = traffic.dial(server.port, db);
  std::string text = ask(caller, command, patience);
  caller.hang_up();
  return text;
}

void Cluster::isolate(const std::string& zone, Duration span) {
  log::info("{} IS CUT OFF", zone);
  const std::vector<Process*> all = processes();
  for (const Process* from : all) {
    for (const Process* to : all) {
      if ((from->zone == zone) != (to->zone == zone)) world.cut(*from, *to, span);
    }
  }
}

void Cluster::request(topology::Request request) {
  quorum.call(operator_, {world.random.next(), std::move(request)});
}

void Cluster::inspect_now_and_then() {
  compare_copies();
  for (Node& node : nodes) {
    if (node.up) check_memory(node);
  }
  world.after(world.between(40ms, 600ms), [this] { inspect_now_and_then(); });
}

/// A history shows a lost write only if the right node fails in the right millisecond. This shows
/// any moment at which one could be lost.
void Cluster::watch_the_gates() {
  for (size_t index = 0; quorum.latest() && index < config.shards; ++index) {
    if (shard(index).primary) check_released_writes(index);
  }
  world.after(5ms, [this] { watch_the_gates(); });
}

void Cluster::check_released_writes(size_t index) {
  const topology::Shard& own = shard(index);
  const Node& leader = primary(index);
  if (!leader.up || leader.member() != own.primary) return;
  const uint64_t released = leader.released_in(own.epoch);
  for (const Node& node : nodes) {
    if (node.shard() != index || !node.up || !own.is_in_sync(node.member())) continue;
    const uint64_t kept = own.in_sync.size() == 1 ? node.synced() : node.logged();
    if (kept >= released) continue;
    world.report(fmt::format("node {} is in sync with {} bytes of the stream, but {} are released",
                             node.port, kept, released));
  }
}

/// Nodes that are at one point of their shard's stream hold the same, whatever their roles.
void Cluster::compare_copies() {
  for (auto one = nodes.begin(); one != nodes.end(); ++one) {
    const auto other = std::find_if(one + 1, nodes.end(), [&](Node& node) {
      return node.shard() == one->shard() && node.up && one->up &&
             node.position() == one->position() && node.is_comparable() && one->is_comparable();
    });
    if (other == nodes.end()) continue;
    if (std::string found = find_difference(*one, *other); !found.empty()) world.report(found);
  }
}

void Cluster::check_memory(Node& node) {
  // A limit is checked before a request runs, so the last request may pass it by this much.
  constexpr size_t kLargestRequest = 6000;
  constexpr size_t kUnacknowledgedOfALink = 64 << 10;
  const auto check = [&](std::string_view what, size_t bytes, size_t limit) {
    if (bytes <= limit) return;
    world.report(fmt::format("node {} has {} bytes of {}, not {}", node.port, bytes, what, limit));
  };
  const Settings& settings = config.settings;
  if (settings.maxmemory > 0) {
    // One request of a move may bring all that another shard has.
    const size_t shards = quorum.latest() && committed().last_attempt > 0 ? config.shards : 1;
    check("data", node.used_memory(), shards * (settings.maxmemory + kLargestRequest));
  }
  // XREADGROUP may return an entry of the large stream.
  const size_t members = config.features.scanned_members;
  const size_t largest_reply = kLargestRequest + members * members / 24;
  // A pipeline that has arrived whole runs whole, before its replies count as held.
  const size_t courses = config.features.glutton ? 1 + config.proxies : 0;
  check("held output", node.figure("memory", "mem_held_output"),
        settings.held_output_limit + node.session_count() * largest_reply +
            courses * Glutton::kRequests * Glutton::kBytesEach);
  if (config.proxies == 0) return;
  check("stored replies", node.figure("stats", "proxy_link_bytes"),
        node.figure("stats", "proxy_links") * kUnacknowledgedOfALink);
  // A link takes no write beyond an eighth of the budget, long before it would be forgotten.
  check("stored replies", node.figure("memory", "mem_stored_replies"),
        node.figure("stats", "proxy_links") *
            (settings.maxmemory_stored_replies / 8 + largest_reply));
}

Node& Cluster::primary(size_t index) {
  return nodes.at(committed().primary_of(shard(index))->addresses.peer.port - kFirstNodePort);
}

Node& Cluster::replica(size_t index) {
  const size_t copies = config.replicas + 1;
  const size_t distance = 1 + world.random.below(config.replicas);
  return nodes[index * copies + (primary(index).port - kFirstNodePort + distance) % copies];
}

size_t Cluster::owner_of(const Group& group) const {
  size_t index = 0;
  while (!contains(holdings_of(shard(index)), group.db, group.slot)) ++index;
  return index;
}

std::vector<Process*> Cluster::processes() {
  std::vector<Process*> all;
  for (Sentinel& sentinel : quorum.sentinels) all.push_back(&sentinel);
  for (Node& node : nodes) all.push_back(&node);
  for (Proxy& proxy : proxies) all.push_back(&proxy);
  return all;
}

}  // namespace picket::sim
