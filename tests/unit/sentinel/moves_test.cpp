#include "common/topology/holdings.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/sentinel/world.hpp"

namespace picket::sentinel::test {
namespace {

/// Shard "s" (nodes a and b) starts to give slots 0-599 to "t" (nodes c and d).
void begin_move(World& world) {
  World::form(world);
  world.start_node("c", {.node = {.shard = "t"}});
  world.run_until([&] { return world.topology().shard("t")->primary.has_value(); });
  world.start_node("d", {.node = {.shard = "t"}});
  world.ask(SetInSync{"t",
                      world.topology().shard("t")->revision,
                      world.member("c"),
                      {world.member("c"), world.member("d")}});
  world.run_for(500ms);
  REQUIRE(world.ask(StartMoves{0, {{{{{0, 599}}}, "t"}}}).outcome == Outcome::Done);
}

Attempt next_attempt(World& world, uint64_t after = 0) {
  const auto attempt = [&] { return world.topology().moves.at(0).attempt; };
  world.run_until([&] { return attempt() && attempt()->number > after; });
  return *attempt();
}

Outcome ask_hand_off(World& world, const Attempt& attempt) {
  return world.ask(HandOff{attempt.number, attempt.source_epoch, attempt.target_epoch}).outcome;
}

std::string owned_by_target(const World& world) {
  return describe(holdings_of(*world.topology().shard("t")));
}

}  // namespace

TEST_CASE("a move goes batch by batch, whoever leads") {
  World world;
  begin_move(world);
  const Attempt first = next_attempt(world);
  CHECK(ask_hand_off(world, first) == Outcome::Done);
  CHECK(owned_by_target(world) == "slots 0-511");
  world.kill(world.leader());
  world.ask(EndAttempt{first.number});

  const Attempt second = next_attempt(world, first.number);
  CHECK(ask_hand_off(world, first) == Outcome::Stale);
  CHECK(ask_hand_off(world, second) == Outcome::Done);
  world.ask(EndAttempt{second.number});
  CHECK(owned_by_target(world) == "slots 0-599");
  CHECK(world.topology().moves.empty());
}

TEST_CASE("a promotion on either side makes a delayed hand-off fail") {
  World world;
  begin_move(world);
  const Attempt first = next_attempt(world);
  world.kill_node(GENERATE("a", "c"));
  const Attempt second = next_attempt(world, first.number);
  CHECK(second.batch == first.batch);
  CHECK(ask_hand_off(world, first) == Outcome::Stale);
  CHECK(owned_by_target(world) == "nothing");
  CHECK(ask_hand_off(world, second) == Outcome::Done);
}

TEST_CASE("a cancelled move stays cancelled") {
  World world;
  begin_move(world);
  const Attempt attempt = next_attempt(world);
  CHECK(world.ask(StartMoves{1, {{{{{5, 5}}}, "s"}}}).outcome == Outcome::Refused);
  CHECK(world.ask(CancelMoves{1}).outcome == Outcome::Done);
  CHECK(world.ask(StartMoves{0, {{{{{0, 599}}}, "t"}}}).outcome == Outcome::Stale);
  CHECK(ask_hand_off(world, attempt) == Outcome::Stale);
  CHECK(world.topology().moves.empty());
}

}  // namespace picket::sentinel::test
