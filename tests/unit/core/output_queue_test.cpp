#include "node/core/clients/output_queue.hpp"

#include "tests/support/catch.hpp"
#include "tests/unit/engine/rig.hpp"

namespace picket::node::test {
namespace {

constexpr Instant kAnswered{10s};
constexpr repl::Ticket kRevealsNothing{0, Instant::min()};

repl::Gate gate_of_epoch(uint64_t epoch, repl::Offset released) {
  return {released, kAnswered, epoch};
}

}  // namespace

TEST_CASE("output leaves in order, as far as the gate has passed its tickets") {
  OutputQueue queue;
  queue.hold(5, {100, kAnswered, 1});
  queue.hold(12, kRevealsNothing);
  queue.hold(17, {200, kAnswered, 1});

  CHECK(queue.release(gate_of_epoch(1, 99)) == 0);
  CHECK(queue.release(gate_of_epoch(1, 100)) == 12);
  CHECK(queue.held_bytes() == 5);
  CHECK(queue.release({200, kAnswered - 1ms, 1}) == 0);
  CHECK_FALSE(queue.is_stranded(gate_of_epoch(1, 100)));
  CHECK(queue.release(gate_of_epoch(1, 200)) == 5);
  CHECK(queue.empty());
}

TEST_CASE("what a primary wrote never leaves after its epoch, however open the gate") {
  OutputQueue queue;
  queue.hold(7, kRevealsNothing);
  queue.hold(12, {100, kAnswered, 1});

  const repl::Gate later = GENERATE(repl::Gate::open(), gate_of_epoch(3, 500));
  CHECK(queue.release(later) == 7);
  CHECK(queue.is_stranded(later));
}

TEST_CASE("what a replica read may still leave after its promotion") {
  OutputQueue queue;
  queue.hold(5, {100, kAnswered, 0});
  CHECK(queue.release(gate_of_epoch(2, 100)) == 5);
}

TEST_CASE("output is marked with the epoch in which its first command ran") {
  Rig rig;
  Client client{rig};
  rig.engine.units().epoch = 4;
  client("SELECT 1");
  CHECK(client.session.epoch == 0);
  client("SET k v");
  rig.engine.units().epoch = 0;
  client("GET k");
  CHECK(client.session.epoch == 4);
}

}  // namespace picket::node::test
