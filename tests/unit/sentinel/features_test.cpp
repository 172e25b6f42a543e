#include "tests/support/catch.hpp"
#include "tests/unit/sentinel/world.hpp"

namespace picket::sentinel::test {
namespace {

constexpr FeatureLevel kOld = FeatureLevel::Initial;
constexpr FeatureLevel kNew = kTopFeatureLevel;

void run_sentinel(World& world, int index, LevelOffer offer) {
  world.kill(index);
  world.machines[index].offer = offer;
  world.start(index);
}

Reply run_node(World& world, const std::string& name, FeatureLevel supports) {
  return world.start_node(name, {.supports = supports}, {.supports = supports});
}

Reply run_proxy(World& world, FeatureLevel supports) {
  world.nodes["p"] = {{.member = {"p"}, .supports = supports}};
  const Address address = World::node_address("p");
  return world.ask(RegisterProxy{{"p", {address, address}}, supports});
}

/// Three sentinels, the nodes "a" and "b", and the proxy "p", all of the first release.
void form_old(World& world) {
  for (int i = 0; i < 3; ++i) run_sentinel(world, i, {kOld});
  for (const char* name : {"a", "b"}) run_node(world, name, kOld);
  run_proxy(world, kOld);
}

void upgrade_all_but_sentinels(World& world) {
  for (const char* name : {"a", "b"}) run_node(world, name, kNew);
  run_proxy(world, kNew);
}

Health health_at(World& world, int index) {
  return world.machines[index].core->health(world.now());
}

/// After a while, who holds the level back. It must not have risen.
std::string holders(World& world, int asked = 0) {
  world.run_for(5s);
  CHECK(world.topology().feature_level == kOld);
  std::string text;
  for (const auto& [process, reason] : health_at(world, asked).holding_back)
    text += fmt::format("{}{} {}", text.empty() ? "" : "; ", process, reason);
  return text;
}

void await_rise(World& world) {
  world.run_until([&] { return world.topology().feature_level == kNew; });
}

}  // namespace

TEST_CASE("a new cluster starts at the highest level that its sentinels support and allow") {
  const auto first_level = [](LevelOffer last) {
    World world;
    for (int i = 0; i < 3; ++i) run_sentinel(world, i, i == 2 ? last : LevelOffer{});
    world.run_until([&] { return world.formed(); });
    return world.topology().feature_level;
  };
  CHECK(first_level({}) == kNew);
  CHECK(first_level({kOld}) == kOld);
  CHECK(first_level({.limit = 1}) == kOld);
}

TEST_CASE("the level rises once the last process is upgraded, whichever that is") {
  World world;
  form_old(world);
  const std::vector<std::pair<std::string, std::function<void()>>> upgrades{
      {"sentinel sentinel:2", [&] { run_sentinel(world, 1, {}); }},
      {"node b:6379", [&] { run_node(world, "b", kNew); }},
      {"proxy p:6379", [&] { run_proxy(world, kNew); }}};
  const auto& [last, upgrade_last] = upgrades[GENERATE(0, 1, 2)];
  for (const int index : {0, 2}) run_sentinel(world, index, {});
  run_node(world, "a", kNew);
  for (const auto& [name, upgrade] : upgrades) {
    if (name != last) upgrade();
  }
  CHECK(holders(world) == last + " supports only level 1");
  upgrade_last();
  await_rise(world);
}

TEST_CASE("a process that is down, or was rolled back, holds the level") {
  World world;
  form_old(world);
  upgrade_all_but_sentinels(world);
  for (const int index : {0, 1}) run_sentinel(world, index, {});
  world.run_for(2s);
  world.kill_node("b");
  world.run_for(1s);
  run_sentinel(world, 2, {});
  CHECK(holders(world) == "node b:6379 is down");
  CHECK(run_node(world, "b", kOld).outcome == Outcome::Done);
  CHECK(holders(world) == "node b:6379 supports only level 1");
  run_node(world, "b", kNew);
  await_rise(world);
}

TEST_CASE("the setting of any one sentinel holds the level") {
  World world;
  form_old(world);
  const int holder = GENERATE(0, 1, 2);
  upgrade_all_but_sentinels(world);
  for (int i = 0; i < 3; ++i) run_sentinel(world, i, {.limit = i == holder ? 1U : 0U});
  CHECK(holders(world) == fmt::format("sentinel sentinel:{} has max-feature-level 1", holder + 1));
  world.machines[holder].core->hold_feature_level(0);
  await_rise(world);
}

TEST_CASE("above its level, an old node or proxy is refused by name") {
  World world;
  World::form(world);
  const Member before = world.member("b");
  CHECK(run_node(world, "b", kOld).text ==
        "node b:6379 runs a version of Picket that supports only feature level 1, and the cluster "
        "is at level 2. Upgrade it");
  CHECK(run_proxy(world, kOld).text.starts_with("proxy p:6379 runs a version"));
  CHECK(world.topology().is_current(before));
  CHECK(world.topology().proxies.empty());
}

TEST_CASE("above its level, an old sentinel gets no seat") {
  World world;
  World::form(world);
  world.wipe(2);
  run_sentinel(world, 2, {kOld});
  world.run_for(10s);
  CHECK(!world.topology().voter(world.machines[2].disk.id));
  const Health health = health_at(world, 0);
  REQUIRE(health.refused.size() == 1);
  CHECK(health.refused[0].process == "sentinel sentinel:3");

  run_sentinel(world, 2, {});
  world.run_until([&] { return world.voters_are_the_running_sentinels(); });
  CHECK(health_at(world, 0).refused.empty());
}

TEST_CASE("sentinels that are rolled back just as the level rises cannot take it down again") {
  int raced = 0;
  for (uint64_t seed = 1; seed <= 30; ++seed) {
    CAPTURE(seed);
    World world(seed);
    form_old(world);
    upgrade_all_but_sentinels(world);
    world.fsync = 30ms;
    for (int i = 0; i < 3; ++i) run_sentinel(world, i, {});
    const auto has_risen = [](const TopologyPtr& it) { return it && it->feature_level == kNew; };
    world.run_until([&] {
      return std::ranges::any_of(world.machines, [&](const World::Machine& machine) {
        return has_risen(machine.core->consensus().latest());
      });
    });
    world.run_for(1ms * world.random.below(20));
    // The first release does not start on a state file of a higher level.
    for (int i = 0; i < 3; ++i) {
      if (has_risen(world.machines[i].disk.document) || world.random.below(3) == 0) continue;
      run_sentinel(world, i, {kOld});
      ++raced;
    }
    // The world checks that no commit has a lower level than the one before.
    for (int round = 0; round < 4; ++round) {
      world.run_for(2s);
      const int index = world.leader();
      if (index >= 0) run_sentinel(world, index, world.machines[index].offer);
    }
    // Whichever version has the majority, it can decide.
    CHECK(run_node(world, "c", kNew).outcome == Outcome::Done);
    for (int i = 0; i < 3; ++i) run_sentinel(world, i, {});
    await_rise(world);
  }
  CHECK(raced > 10);
}

}  // namespace picket::sentinel::test
