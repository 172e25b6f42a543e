#include "tests/sim/clients/traffic.hpp"

#include <algorithm>

#include "common/catalog/slot.hpp"

namespace picket::sim {
namespace {

using Form = Recorder::Form;

constexpr size_t kMostCallersOfAServer = 8;
/// More would make the search for an order slow.
constexpr size_t kMostOpenWrites = 4;
constexpr size_t kSpreadGroups = 2;

Evictable evictable_under(const Settings& settings) {
  using enum EvictionPolicy;
  const EvictionPolicy policy = settings.maxmemory_policy;
  if (settings.maxmemory == 0 || policy == NoEviction) return Evictable::None;
  const bool any_key = policy == AllKeysLru || policy == AllKeysLfu || policy == AllKeysRandom;
  return any_key ? Evictable::All : Evictable::WithDeadline;
}

/// Whether a proxy keeps the order of two requests of one pipeline, to keys on several shards.
bool keep_their_order(const std::pair<Form, std::vector<Words>>& first,
                      const std::pair<Form, std::vector<Words>>& second) {
  if (first.first == Form::Transaction || second.first == Form::Transaction) return true;
  // A script declares only one of its keys.
  if (first.first == Form::Script || second.first == Form::Script) return false;
  return std::ranges::any_of(first.second[0], [&](const std::string& word) {
    return word.starts_with('{') && std::ranges::count(second.second[0], word) > 0;
  });
}

}  // namespace

Traffic::Traffic(Site& site, std::deque<Node>& nodes, std::deque<Proxy>& proxies)
    : recorder(site.world, site.config),
      site_(site),
      world_(site.world),
      features_(site.config.features),
      nodes_(nodes),
      proxies_(proxies),
      commands_(site.world, site.config) {
  for (const topology::Shard& shard : topology::spread_over(shard_names(site.config.shards))) {
    for (size_t count = 0; count < kGroupsPerShard; ++count) add_group(0, shard.slots[0].first);
  }
  if (features_.across_shards) {
    for (size_t count = 0; count < kSpreadGroups; ++count) add_spread_group();
  }
  if (features_.other_database) add_group(static_cast<int>(site.config.settings.databases) - 1, 0);
  if (features_.scanned_members > 0) {
    Group& scanned = add_group(0, 0);
    scanned.is_scanned = true;
    scanner_.emplace(world_, scanned, features_.scanned_members);
  }
  if (site.config.clients) tick();
}

Group& Traffic::add_group(int db, uint16_t near_slot) {
  const size_t reach = std::min<size_t>(256, kSlotCount / site_.config.shards);
  const auto is_new = [this](const std::string& tag) {
    return std::ranges::find(groups, tag, &Group::tag) == groups.end();
  };
  std::string tag;
  do {
    tag = fmt::format("{{{}}}", world_.random.below(1'000'000));
  } while (slot_of(tag) < near_slot || slot_of(tag) >= near_slot + reach || !is_new(tag));
  Group& group = groups.emplace_back(Group{db, tag, slot_of(tag)});
  commands_.furnish(group);
  return group;
}

/// Its keys share the slots of other groups, and so move with them.
void Traffic::add_spread_group() {
  const size_t shards = site_.config.shards;
  const size_t home = world_.random.below(shards);
  Group& group = add_group(0, groups[home * kGroupsPerShard].slot & ~255);
  const auto key_at = [&](size_t shard) {
    return groups[shard % shards * kGroupsPerShard + world_.random.below(kGroupsPerShard)].tag +
           group.tag;
  };
  group.elsewhere = {{"b", key_at(home + 1) + "b"}, {"c", key_at(home + 2) + "c"}};
}

const Caller* Traffic::waiting() const {
  const auto found = std::ranges::find_if(pool_, [](const Caller& caller) {
    return caller.is_waiting() && !caller.callee().expired();
  });
  return found != pool_.end() ? &*found : nullptr;
}

std::vector<Words> Traffic::preparation() const {
  return scanner_ ? scanner_->preparation() : std::vector<Words>{};
}

Caller& Traffic::dial(uint16_t port, int db) {
  return lent_.emplace_back(world_, site_.network, machine_, port, db);
}

Status Traffic::check_histories() const {
  for (const Group& group : groups) {
    TRY(check_linearizable(group.history, evictable_under(site_.config.settings)));
  }
  return {};
}

void Traffic::tick() {
  for (Caller& caller : pool_) {
    // A machine that lost its power closes no connection.
    if (caller.is_waiting() && caller.callee().expired()) {
      caller.patience_ends = std::min(caller.patience_ends, world_.elapsed() + 300ms);
    }
    if (!caller.is_idle() && world_.elapsed() > caller.patience_ends) caller.hang_up();
  }
  pool_.remove_if([](const Caller& caller) { return caller.is_over(); });
  recorder.end_lost_writes();
  for (size_t shard = 0; !resting_ && shard < site_.config.shards; ++shard) act();
  world_.after(resting_ ? 50ms : world_.between(500us, 24ms), [this] { tick(); });
}

void Traffic::act() {
  const bool at_proxy = !proxies_.empty() && world_.chance(0.5);
  const Node* node = at_proxy ? nullptr : &world_.pick(nodes_);
  for (int tries = 0; node != nullptr && !node->thinks_it_is_primary() && tries < 3; ++tries) {
    node = &world_.pick(nodes_);
  }
  const Process& server = at_proxy ? static_cast<const Process&>(world_.pick(proxies_)) : *node;
  Group& group = group_for(node);
  Caller* caller = server.up ? idle_caller(server.port, group.db) : nullptr;
  if (caller == nullptr) return;

  if (scanner_ && group.db == 0 && !scanner_->is_waiting() && world_.chance(0.2)) {
    caller->patience_ends = world_.elapsed() + 300ms;
    scanner_->step(*caller, at_proxy);
  } else if (world_.chance(0.2)) {
    do_something_else(*caller, group);
  } else if (group.open_writes >= kMostOpenWrites || world_.chance(0.35)) {
    read(*caller, group);
  } else if (features_.transactions && !group.is_scanned && world_.chance(0.1)) {
    write_under_watch(*caller, group);
  } else {
    write(*caller, group);
  }
}

Caller* Traffic::idle_caller(uint16_t port, int db) {
  std::vector<Caller*> idle;
  size_t count = 0;
  for (Caller& caller : pool_) {
    if (caller.port != port || caller.db != db) continue;
    ++count;
    if (caller.is_idle()) idle.push_back(&caller);
  }
  if (idle.size() < 2 && count < kMostCallersOfAServer) {
    Caller& next = pool_.emplace_back(world_, site_.network, machine_, port, db);
    // A replica that is not in cluster mode serves reads, which may lag. A client of Redis Sentinel
    // avoids it in this way, and counts on losing its connection to a primary that is demoted.
    const bool redirects = site_.config.settings.cluster_enabled || site_.config.shards > 1;
    next.ask({"ROLE"}, [&next, redirects](const resp::Value* role) {
      if (role != nullptr && !redirects && !role->bytes.starts_with("*3\r\n$6\r\nmaster"))
        next.hang_up();
    });
  }
  if (idle.empty()) return nullptr;
  Caller* chosen = world_.pick(idle);
  chosen->patience_ends = Duration::max();
  return chosen;
}

Group& Traffic::group_for(const Node* node) {
  const size_t first_spread = site_.config.shards * kGroupsPerShard;
  if (node == nullptr && features_.across_shards && world_.chance(0.7)) {
    return groups[first_spread + world_.random.below(kSpreadGroups)];
  }
  // Large values are saved and moved in pieces, with writes in between.
  const bool has_large = features_.scanned_members >= Features::kLarge;
  Group* group = has_large && world_.chance(0.6) ? &groups.back() : &world_.pick(groups);
  for (int tries = 0; node != nullptr && node->up && tries < 3; ++tries) {
    if (!node->thinks_its_shard_owns(group->db, group->slot)) group = &world_.pick(groups);
  }
  return node != nullptr && group->is_spread() ? groups.front() : *group;
}

std::pair<Form, std::vector<Words>> Traffic::compose(const Group& group, bool writes) {
  const Form form = features_.transactions && world_.chance(0.2) ? Form::Transaction
                    : features_.scripts && world_.chance(0.2)    ? Form::Script
                                                                 : Form::Plain;
  std::vector<Words> commands{writes ? commands_.write(group) : commands_.read(group)};
  while (form != Form::Plain && commands.size() < 4 && world_.chance(0.6)) {
    commands.push_back(writes && world_.chance(0.6) ? commands_.write(group)
                                                    : commands_.read(group));
  }
  return {form, std::move(commands)};
}

void Traffic::read(Caller& caller, Group& group) {
  // Otherwise all connections to a node that is cut off would soon be waiting.
  if (world_.chance(0.8)) caller.patience_ends = world_.elapsed() + 150ms;
  auto [form, commands] = compose(group, false);
  recorder.send(caller, group, form, std::move(commands));
}

void Traffic::write(Caller& caller, Group& group) {
  if (world_.chance(0.02)) caller.patience_ends = world_.elapsed() + world_.between(1ms, 500ms);
  const Operation* earlier = nullptr;
  std::pair<Form, std::vector<Words>> last;
  do {
    auto next = compose(group, earlier == nullptr || world_.chance(0.6));
    Operation& sent =
        recorder.send(caller, group, next.first, next.second,
                      [this, &group](const Operation& done) { read_at_rivals(done, group); });
    const bool is_ordered = !group.is_spread() || site_.config.settings.proxy_ordered_pipelines;
    if (earlier != nullptr && (is_ordered || keep_their_order(last, next))) sent.follows = earlier;
    earlier = &sent;
    last = std::move(next);
  } while (features_.pipelines && group.open_writes < kMostOpenWrites && world_.chance(0.3));
}

/// Right after a write is the time at which a deposed primary's read is surest to be stale.
void Traffic::read_at_rivals(const Operation& write, Group& group) {
  const auto is_rival = [&](const Node& node) {
    return node.thinks_it_is_primary() && node.thinks_its_shard_owns(group.db, group.slot);
  };
  if (write.outcome != Operation::Outcome::Answered || write.only_reads() || group.is_spread() ||
      std::ranges::count_if(nodes_, is_rival) < 2) {
    return;
  }
  for (const Node& node : nodes_) {
    Caller* caller =
        node.port != write.port && is_rival(node) ? idle_caller(node.port, group.db) : nullptr;
    if (caller == nullptr) continue;
    caller->patience_ends = world_.elapsed() + 50ms;
    for (const Words& command : Commands::read_everything(group)) {
      recorder.send(*caller, group, Form::Plain, {command});
    }
  }
}

void Traffic::write_under_watch(Caller& caller, Group& group) {
  const Words get{"GET", group.key(group.is_spread() && world_.chance(0.5) ? "b" : "a")};
  const auto watches = std::make_shared<bool>();
  caller.ask({"WATCH", get[1]},
             [watches](const resp::Value* reply) { *watches = reply && reply->text == "OK"; });
  recorder.send(
      caller, group, Form::Plain, {get}, [=, this, &caller, &group](const Operation& seen) {
        if (!*watches || seen.replies.empty() || seen.replies[0].starts_with('-')) {
          return caller.ask({"UNWATCH"});
        }
        recorder.send(
            caller, group, Form::Transaction, {get, commands_.write(group)},
            [this, &seen](const Operation& exec) {
              if (exec.replies.empty() || exec.replies[0] == seen.replies[0]) return;
              world_.report(fmt::format("{} ran EXEC although a watched key went from {} to {}",
                                        exec.port, seen.replies[0], exec.replies[0]));
            });
      });
}

void Traffic::do_something_else(Caller& caller, Group& group) {
  if (site_.config.settings.maxmemory > 0 && world_.chance(0.6)) {
    caller.ask(commands_.filler(group));
  } else if (features_.chores && world_.chance(0.01)) {
    caller.patience_ends = world_.elapsed() + world_.between(100ms, 2s);
    caller.subscribe(commands_.subscription(group));
  } else if (features_.chores && world_.chance(0.2)) {
    caller.ask(commands_.chore(group, world_.pick(groups)));
  } else if (features_.rarities) {
    caller.ask(commands_.rarity(group));
  }
}

}  // namespace picket::sim
