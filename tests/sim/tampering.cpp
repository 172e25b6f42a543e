#include "tests/sim/tampering.hpp"

#include "common/base/log.hpp"
#include "node/engine/engine.hpp"

namespace picket::sim {
namespace {

constexpr std::string_view kSpoilt = "spoilt";
constexpr Duration kHealingTime = 60s;

/// A counter, of which one replica holds something else.
class SpoiltKey {
 public:
  explicit SpoiltKey(Cluster& cluster)
      : cluster_(cluster),
        group_(cluster.world.pick(cluster.traffic.groups)),
        key_(group_.key("progress")),
        shard_(cluster.owner_of(group_)),
        replica_(cluster.replica(shard_)) {
    log::info("{} IS SPOILT at {}", key_, replica_.port);
    replica_.tampered = true;
    replica_.with_engine([&](node::Engine& engine) { database(engine).set(key_, kSpoilt); });
  }

  void increment() {
    const std::string reply = cluster_.ask(cluster_.primary(shard_), {"INCR", key_}, group_.db);
    if (reply.empty() || reply.starts_with('-')) return;
    if (is_spoilt() && cluster_.shard(shard_).is_in_sync(replica_.member())) {
      cluster_.world.report(
          fmt::format("node {} stays in sync without an acknowledged write", replica_.port));
    }
  }

  void await_healing() {
    cluster_.traffic.set_resting(true);
    if (!cluster_.run_until(
            kHealingTime, [this] { return !is_spoilt(); }, 20ms)) {
      cluster_.world.report(fmt::format("node {} keeps a spoilt key", replica_.port));
    } else if (replica_.report().differences == 0) {
      cluster_.world.report(fmt::format("node {} does not tell of its spoilt key", replica_.port));
    }
    // It compares the copies.
    (void)cluster_.settle();
  }

 private:
  node::Database& database(node::Engine& engine) const { return engine.keyspace().db(group_.db); }

  bool is_spoilt() {
    bool found = false;
    replica_.with_engine([&](node::Engine& engine) {
      const node::Dataset* data = database(engine).dataset();
      const node::Entry* entry = data != nullptr ? data->find(node::Key::of(key_)) : nullptr;
      found = entry != nullptr && entry->string() == kSpoilt;
    });
    return found;
  }

  Cluster& cluster_;
  const Group& group_;
  const std::string key_;
  const size_t shard_;
  Node& replica_;
};

}  // namespace

void make_a_replay_fail(Cluster& cluster) {
  SpoiltKey key{cluster};
  key.increment();
  key.await_healing();
}

void spoil_an_idle_key(Cluster& cluster) { SpoiltKey{cluster}.await_healing(); }

}  // namespace picket::sim
