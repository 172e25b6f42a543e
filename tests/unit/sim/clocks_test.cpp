// A reader of the feed spreads the latest time to all shards, so these run without one.
#include "node/engine/engine.hpp"
#include "tests/unit/sim/story.hpp"

namespace picket::sim {
namespace {

/// The first shard's primary has written with a clock that is an hour ahead.
struct ClockAhead : Quiet {
  ClockAhead() {
    settle(cluster);
    cluster.primary(0).clock_skew = 1h;
    REQUIRE(cluster.makes_progress(5s));
    ahead = last_mark_of(0);
    REQUIRE(last_mark_of(1) < ahead);
  }

  uint64_t last_mark_of(size_t shard) {
    uint64_t mark = 0;
    cluster.primary(shard).with_engine(
        [&mark](node::Engine& engine) { mark = engine.stream().last_mark(); });
    return mark;
  }

  Cluster cluster{Config{.shards = 2}};
  uint64_t ahead = 0;
};

}  // namespace

TEST_CASE_METHOD(ClockAhead, "a successor's time marks are later than those before") {
  const uint64_t epoch = cluster.shard(0).epoch;
  cluster.primary(0).crash();
  REQUIRE(cluster.run_until(10s, [&] { return cluster.shard(0).epoch > epoch; }));
  REQUIRE(cluster.makes_progress(5s));
  CHECK(last_mark_of(0) > ahead);
}

TEST_CASE_METHOD(ClockAhead, "a slot's new owner marks a later time than its old one") {
  const Group& group = cluster.traffic.groups.front();
  const topology::Holdings moved{.slots = {{group.slot, group.slot}}};
  cluster.request(topology::StartMoves{cluster.committed().move_orders, {{moved, shard_name(1)}}});
  REQUIRE(cluster.run_until(10s, [&] { return cluster.owner_of(group) == 1; }));
  CHECK(last_mark_of(1) > ahead);
}

}  // namespace picket::sim
