#include "tests/support/catch.hpp"
#include "tests/unit/sentinel/world.hpp"

namespace picket::sentinel::test {
namespace {

bool mentions(const std::string& text, std::string_view words) {
  return text.find(words) != std::string::npos;
}

void set_priority(World& world, const std::string& name, uint32_t priority) {
  NodeRecord node = *world.topology().node(name);
  node.priority = priority;
  world.ask(RegisterNode{node});
}

/// Stops everything, so that the sentinels see no node die before the others.
void cut_power(World& world) {
  for (const int index : {0, 1, 2}) world.kill(index);
  for (auto& [name, node] : world.nodes) node.state = World::Node::Killed;
  for (const int index : {0, 1, 2}) world.start(index);
  world.run_for(3s);
}

}  // namespace

TEST_CASE("a node with keys becomes the first primary, and a second one is not overwritten") {
  World world;
  for (const int index : {0, 1, 2}) world.start(index);
  world.start_node("empty");
  world.start_node("full", {.has_data = true});
  CHECK(world.primary() == "full");
  CHECK(mentions(world.start_node("other", {.has_data = true}).text, "--accept-data-loss"));
  CHECK(world.start_node("other", {.has_data = true, .discard_data = true}).outcome ==
        Outcome::Done);
  CHECK(mentions(world.start_node("alien", {.cluster_id = "x"}).text, "belongs to cluster x"));
}

TEST_CASE("only a member of the in-sync set is promoted") {
  World world;
  World::form(world, {});
  world.start_node("b", {}, {.position = {1, 999}});
  world.kill_node("a");
  world.run_for(10s);
  CHECK(world.primary() == "a");
  CHECK(mentions(world.ask(Inspect{}).health.problems.at(0).text, "only on a:6379"));
  CHECK(world.ask(Failover{"s", 1}).outcome == Outcome::Refused);

  CHECK(world.ask(Failover{"s", 1, "", true}).outcome == Outcome::Done);
  CHECK(world.shard().in_sync == std::vector{world.member("b")});
}

TEST_CASE("a deposed primary stays in the set until its successor drops it") {
  World world;
  World::form(world);
  const uint64_t revision = world.shard().revision;
  world.nodes["a"].state = World::Node::Frozen;
  world.run_until([&] { return world.primary() == "b"; });
  CHECK(world.topology().should_drop(world.shard(), world.member("a")));
  const SetInSync late{"s", revision, world.member("a"), {world.member("a")}};
  CHECK(world.ask(late).outcome == Outcome::Stale);

  // The successor turns out to have lost its disk, but nothing else is lost.
  world.kill_node("b");
  world.nodes["a"].state = World::Node::Up;
  world.run_until([&] { return world.primary() == "a"; });
  CHECK(world.shard().epoch == 3);
}

TEST_CASE("a primary that restarts has no role, however fast it was") {
  World world;
  World::form(world);
  world.start_node("a");
  CHECK(world.primary() == "b");
}

TEST_CASE("a request whose addition has restarted is settled, and removes nobody") {
  World world;
  World::form(world);
  world.start_node("c");
  const SetInSync swap{
      "s", world.shard().revision, world.member("a"), {world.member("a"), world.member("c")}};
  world.start_node("c");
  world.ask(swap);
  CHECK(world.shard().in_sync == std::vector{world.member("a"), world.member("b")});
  CHECK(world.shard().revision == swap.revision + 1);
}

TEST_CASE("the lowest priority wins, then the longest history") {
  World world;
  World::form(world, {"b", "c", "d"});
  world.nodes["b"].report.position = {1, 30};
  world.nodes["c"].report.position = {1, 10};
  world.nodes["d"].report.position = {1, 20};
  set_priority(world, "c", 5);
  set_priority(world, "d", 5);
  world.run_for(1s);
  world.kill_node("a");
  world.run_for(1s);
  CHECK(world.primary() == "d");
}

TEST_CASE("a replica of priority 0 serves only to pass on what nobody else has") {
  World world;
  World::form(world);
  set_priority(world, "b", 0);
  world.kill_node("a");
  world.run_for(10s);
  CHECK(world.primary() == "a");

  world.start_node("a");
  world.run_until([&] { return world.primary() == "b"; });
  world.ask(SetInSync{"s", world.shard().revision, world.member("b"), {world.member("a")}});
  CHECK(world.shard().successor == world.member("a"));
}

TEST_CASE("after every copy restarted") {
  World world;
  World::form(world, {"b", "c"});
  cut_power(world);
  const uint64_t epoch = world.shard().epoch;

  SECTION("all are awaited, and the furthest is promoted") {
    world.start_node("a", {}, {.position = {1, 50}});
    world.start_node("b", {}, {.position = {1, 70}});
    world.start_node("c", {}, {.loading = true});
    world.run_for(10s);
    CHECK(world.shard().epoch == epoch);
    world.nodes["c"].report.loading = false;
    world.run_for(1s);
    CHECK(world.shard().primary == world.member("b"));
  }
  SECTION("one that shut down cleanly while in the set is enough") {
    world.start_node("b");
    world.start_node("b", {}, {.clean_incarnation = 2});
    world.run_for(3s);
    CHECK(world.shard().epoch == epoch);
    world.start_node("c", {}, {.clean_incarnation = 1});
    world.run_for(1s);
    CHECK(world.shard().primary == world.member("c"));
  }
  SECTION("a replaced disk is not awaited") {
    world.start_node("a", {.node = {.member = {"new-a"}}});
    world.start_node("b", {.node = {.member = {"new-b"}}});
    world.start_node("c", {}, {.position = {1, 5}});
    world.run_for(1s);
    CHECK(world.shard().primary == world.member("c"));
  }
  SECTION("if every disk was replaced, only a shard without logs restarts by itself") {
    const bool durable = GENERATE(true, false);
    for (const std::string name : {"a", "b", "c"})
      world.start_node(name, {.node = {.member = {"new-" + name}}}, {.durable = durable});
    world.run_for(3s);
    CHECK(world.shard().epoch == (durable ? epoch : epoch + 1));
  }
}

TEST_CASE("a hung loop is a failure, and a slow command is not") {
  World world;
  World::form(world);
  world.nodes["a"].report.stalled = 29s;
  world.run_for(5s);
  CHECK(world.primary() == "a");
  world.nodes["a"].report.stalled = 30s;
  world.run_for(1s);
  CHECK(world.primary() == "b");
}

TEST_CASE("another cluster's node at a primary's address does not keep it alive") {
  World world;
  World::form(world);
  world.nodes["a"].report.cluster_id = "other";
  world.run_for(500ms);
  CHECK(world.primary() == "b");
}

TEST_CASE("a planned hand-over") {
  World world;
  World::form(world);
  world.ask(Failover{"s", 1});
  REQUIRE(world.shard().successor == world.member("b"));
  const HandOver hand_over{"s", world.shard().revision, world.member("a"), world.member("b")};

  SECTION("keeps both in sync, and a repeated request does not switch back") {
    world.ask(hand_over);
    CHECK(world.ask(Failover{"s", 1}).outcome == Outcome::Stale);
    CHECK(world.primary() == "b");
    CHECK(world.shard().handed_over);
    CHECK(!world.topology().should_drop(world.shard(), world.member("a")));
  }
  SECTION("cannot complete once it was given up") {
    world.run_for(11s);
    CHECK(!world.shard().successor);
    CHECK(world.ask(hand_over).outcome == Outcome::Stale);
    CHECK(world.primary() == "a");
  }
}

TEST_CASE("forget refuses a node that is up or may hold the only copy") {
  World world;
  World::form(world);
  CHECK(mentions(world.ask(Forget{"b:6379"}).text, "is up"));
  world.kill_node("b");
  world.run_for(1s);
  CHECK(mentions(world.ask(Forget{"b"}).text, "in-sync set"));
  world.ask(SetInSync{"s", world.shard().revision, world.member("a"), {}});
  CHECK(world.ask(Forget{"b"}).outcome == Outcome::Done);
  CHECK(world.topology().nodes.size() == 1);
}

TEST_CASE("a new shard comes and goes with its nodes") {
  World world;
  World::form(world);
  world.start_node("x", {.node = {.shard = "extra"}});
  world.run_until([&] { return world.topology().shard("extra")->primary.has_value(); });
  CHECK(world.topology().shard("extra")->slots.empty());
  world.kill_node("x");
  world.run_for(1s);
  world.ask(Forget{"x"});
  CHECK(world.topology().shards.size() == 1);
}

}  // namespace picket::sentinel::test
