#include "cli/reshard/balance.hpp"

#include "tests/support/catch.hpp"

namespace picket::cli {
namespace {

using namespace topology;

/// Carries the plan out, and returns how many slots moved.
size_t follow(const std::vector<Transfer>& plan, std::vector<Shard>& shards) {
  size_t moved = 0;
  for (const auto& [holdings, name] : plan) {
    Shard& target = *std::ranges::find(shards, name, &Shard::name);
    for (Shard& source : shards) change_owner(holdings & holdings_of(source), source, target);
    moved += count_slots(holdings);
  }
  return moved;
}

}  // namespace

TEST_CASE("holdings add and subtract as sets") {
  const Holdings some{{{0, 9}, {20, 29}}, {1, 2}};
  const Holdings others{{{5, 19}, {16383, 16383}}, {2}};
  CHECK(describe(some + others) == "slots 0-29, 16383 and databases 1, 2");
  CHECK(describe(some - others) == "slots 0-4, 20-29 and database 1");
  CHECK(describe(some & others) == "slots 5-9 and database 2");
  CHECK(describe(first_slots(some, 11)) == "slots 0-9, 20");
  CHECK_FALSE(validate(Holdings{{{0, 4}, {5, 9}}}).ok());
  CHECK_FALSE(validate(Holdings{{}, {0}}).ok());
}

TEST_CASE("new shards get their share and no other slot moves") {
  std::vector<Shard> shards = spread_over({"a", "b", "c"});
  CHECK(plan_rebalance(shards, {}).empty());
  shards.push_back({.name = "d"});
  shards.push_back({.name = "e"});
  CHECK(follow(plan_rebalance(shards, {}), shards) == 3277 + 3276);
  for (const Shard& shard : shards)
    CHECK((shard.slot_count() == 3276 || shard.slot_count() == 3277));
  CHECK(plan_rebalance(shards, {}).empty());

  const size_t owned = shards[0].slot_count();
  CHECK(follow(plan_drain(shards, shards[0]), shards) == owned);
  for (const Shard& shard : shards) CHECK(shard.slot_count() == (shard.name == "a" ? 0 : 4096));
  CHECK(shards[0].databases.empty());
}

TEST_CASE("by memory, a slot that outweighs all others stays and the rest leave") {
  std::vector<Shard> shards = spread_over({"a", "b"});
  Weights weights{.slots = std::vector<int64_t>(kSlotCount)};
  weights.slots[7] = 1000;
  weights.slots[1] = weights.slots[2] = 100;
  const std::vector<Transfer> plan = plan_rebalance(shards, weights);
  REQUIRE(plan.size() == 1);
  CHECK(describe(plan[0].holdings) == "slots 1-2");
}

}  // namespace picket::cli
