#include "tests/support/catch.hpp"
#include "tests/unit/engine/rig.hpp"

namespace picket::node::test {

TEST_CASE("guards are asked by stage, whatever the order in which they were added") {
  Rig rig;
  std::string asked;
  const auto add = [&](GuardStage stage, char name, bool refuses) {
    rig.engine.guards().add(stage, [&asked, name, refuses](const Call&) {
      asked += name;
      return refuses ? Status{fail("ERR no")} : Status{};
    });
  };
  add(GuardStage::Storage, 's', false);
  add(GuardStage::Memory, 'm', true);
  add(GuardStage::Access, 'a', false);
  add(GuardStage::Placement, 'p', false);

  CHECK(Client{rig}("SET k v") == "-ERR no");
  CHECK(asked == "apm");
  CHECK(rig.take_effects().empty());
}

TEST_CASE("a request that several hold back waits for the last of them") {
  Rig rig;
  Holds& holds = rig.engine.holds();
  Client client{rig};
  const auto waits = [&](std::string_view command) {
    REQUIRE(client.session.state == Session::State::Ready);
    client(command);
    return client.session.state == Session::State::Postponed;
  };
  holds.set(Holder::ClientPause, Hold::Writes);
  holds.set(Holder::Replication, Hold::Data);
  CHECK(waits("GET k"));

  holds.set(Holder::Replication, Hold::Nothing);
  CHECK_FALSE(waits("GET k"));
  CHECK(waits("SET k v"));
  CHECK(rig.take_effects().empty());

  holds.set(Holder::ClientPause, Hold::Nothing);
  CHECK_FALSE(waits("SET k v"));
}

TEST_CASE("an answer that is given inside a unit is written after it, as a unit of its own") {
  Rig rig;
  Client waiter{rig};
  waiter("BLPOP list 0");
  const WaitId wait = *rig.engine.waiters().wait_of(waiter.session);
  const auto dismiss = [](resp::Writer&) -> Status { return fail("UNBLOCKED"); };

  rig.engine.in_unit([&] {
    CHECK(rig.engine.blocking().resume(wait, dismiss));
    CHECK(waiter.take_output().empty());
  });
  CHECK(waiter.take_output() == "-UNBLOCKED");
  CHECK_FALSE(rig.engine.blocking().resume(wait, dismiss));
}

}  // namespace picket::node::test
