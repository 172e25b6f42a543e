#include <deque>

#include "tests/support/catch.hpp"
#include "tests/unit/engine/rig.hpp"

namespace picket::node::test {

TEST_CASE("a push looks only at the waiter that it serves") {
  constexpr size_t kWaiters = 300;
  Rig rig;
  Client pusher{rig};
  std::deque<Client> for_a_sorted_set;
  std::deque<Client> for_a_list;
  for (size_t i = 0; i < kWaiters; ++i) {
    for_a_sorted_set.emplace_back(rig)("BZPOPMIN k 0");
    for_a_list.emplace_back(rig)("BLPOP k 0");
  }
  for (Client& first_in_line : for_a_list) {
    pusher("RPUSH k x");
    REQUIRE(first_in_line.take_output() == "*2 $1 k $1 x");
  }
  CHECK(rig.engine.blocking().visits() == kWaiters);
  CHECK(rig.engine.waiters().size() == kWaiters);
}

TEST_CASE("a group's reader hears of its stream's loss, behind those who wait on") {
  Rig rig;
  Client writer{rig};
  Client reader{rig};
  Client group_reader{rig};
  writer("XGROUP CREATE k g 0 MKSTREAM");
  reader("XREAD BLOCK 0 STREAMS k $");
  group_reader("XREADGROUP GROUP g c BLOCK 0 STREAMS k >");
  writer("DEL k");
  CHECK(group_reader.take_output().starts_with("-"));
  CHECK(reader.session.state == Session::State::Blocked);
}

}  // namespace picket::node::test
