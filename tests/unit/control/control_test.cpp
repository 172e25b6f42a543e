#include "common/control/codec.hpp"
#include "common/topology/audience.hpp"
#include "common/topology/slot_map.hpp"
#include "tests/support/catch.hpp"

namespace picket::topology {
namespace {

Topology three_shards() {
  const Member a{"a", 7};
  const Member b{"b", UINT64_MAX};
  const Addresses addresses{{"inside", 1}, {"::1", 65535}};
  Topology topology{"cluster", 9, 3, 2, {{"v", addresses}}, spread_over({"x\xff", "y", "z"})};
  topology.nodes = {{a, "y", addresses, 0, true, false}, {b, "y", addresses, 100, false, true}};
  topology.proxies = {{"p", addresses}};
  Shard& shard = topology.shards[1];
  shard.primary = a;
  shard.in_sync = {a, b};
  shard.deposed = b;
  shard.handed_over = true;
  return topology;
}

Result<SentinelState> reread(const Topology& topology) {
  return control::parse_state(
      control::serialize({"id", 4, "vote", std::make_shared<Topology>(topology)}));
}

}  // namespace

TEST_CASE("slots and databases are spread evenly") {
  const SlotMap map(three_shards());
  CHECK(map.owner(0, 5460) == 0);
  CHECK(map.owner(0, 5461) == 1);
  CHECK(map.owner(0, 16383) == 2);
  CHECK(map.owner(2, 0) == 1);
  for (const size_t count : {1, 2, 7, 1000, 1024}) {
    Topology topology{.cluster_id = "c", .voters = {{"v"}}};
    topology.shards = spread_over(std::vector<std::string>(count, "s"));
    CHECK(validate(topology).ok());
  }
}

TEST_CASE("a document comes back from its Protobuf form unchanged") {
  const auto state = reread(three_shards());
  REQUIRE(state.ok());
  CHECK(state->voted_for == "vote");
  CHECK(*state->document == three_shards());
}

TEST_CASE("a document that readers could not rely on is refused") {
  const auto problem_after = [](auto damage) {
    Topology topology = three_shards();
    damage(topology);
    return reread(topology).message();
  };
  CHECK(problem_after([](Topology& it) { ++it.shards[0].slots[0].last; }) ==
        "slot 5461 does not have exactly one owner");
  CHECK(problem_after([](Topology& it) { it.shards[2].slots[0].last = 20000; }) ==
        "the shards hold 20001 slots");
  CHECK(problem_after([](Topology& it) { it.shards[2].databases.push_back(16); }) ==
        "a shard holds an unknown database");
  CHECK(problem_after([](Topology& it) { it.nodes.pop_back(); }) ==
        "shard y names an unknown node");
  CHECK(!control::parse_state("\xff\xff\xff").ok());
}

TEST_CASE("a client inside a listed network is internal") {
  const std::vector<std::string> networks{"172.16.0.0/12", "fd00::/8", "192.0.2.7"};
  CHECK(check_networks(networks).ok());
  for (const char* ip : {"172.31.255.1", "::ffff:172.16.0.1", "fd12::1", "192.0.2.7"})
    CHECK(audience_of(ip, networks) == Audience::Internal);
  for (const char* ip : {"172.32.0.1", "fe80::1", "192.0.2.6", ""})
    CHECK(audience_of(ip, networks) == Audience::Public);
  for (const char* bad : {"10.0.0.0/33", "10.0.0/8", "abc", "10.0.0.0/"})
    CHECK(!check_networks({bad}).ok());
}

}  // namespace picket::topology
