#include <memory>

#include "node/scripting/scripting.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/engine/rig.hpp"

namespace picket::node::test {
namespace {

/// A node whose clock moves a little at each reading, so that a script becomes long at once.
struct BusyRig {
  BusyRig() {
    rig.reading_takes = 100us;
    rig.settings.busy_reply_threshold = 1ms;
  }

  /// Returns how many turns the suspended script needed.
  int finish_script() {
    int turns = 0;
    for (; script.is_suspended() && turns < 10'000; ++turns) script.proceed();
    return turns;
  }

  Rig rig;
  ResumableCall& script = rig.engine.dispatcher().resumable();
  std::optional<Scripting> scripting{std::in_place, rig.engine};
  std::optional<Client> caller{std::in_place, rig};
  Client other{rig};
};

constexpr std::string_view kLongIncrement =
    R"lua(EVAL "redis.call('incr', KEYS[1]) for i = 1, 1e5 do end return redis.call('incr', KEYS[1])" 1 n)lua";

}  // namespace

TEST_CASE("a long script inside a transaction is one unit and one reply") {
  BusyRig node;
  Client& caller = *node.caller;
  for (const std::string_view line : {"MULTI", "SET a 1", kLongIncrement.data(), "SET b 2"}) {
    caller(line);
  }
  CHECK(caller("EXEC").empty());
  CHECK(caller.session.state == Session::State::Suspended);
  CHECK(node.other("GET a").starts_with("-BUSY"));
  CHECK(node.rig.take_stream().empty());

  CHECK(node.finish_script() > 1);
  CHECK(caller.take_output() == "*3 +OK :2 +OK");
  CHECK(caller.session.state == Session::State::Ready);
  CHECK_THAT(node.rig.take_effects(), Catch::EndsWith("incr n; incr n; SET b 2; EXEC"));
  CHECK(node.other("GET n") == "$1 2");
}

TEST_CASE("killing a script that has written undoes it, and its transaction") {
  BusyRig node;
  Client& caller = *node.caller;
  for (const std::string_view line : {"MULTI", "SET a 1", kLongIncrement.data(), "SET b 2"}) {
    caller(line);
  }
  CHECK(caller("EXEC").empty());
  CHECK(node.other("SCRIPT KILL") == "+OK");
  node.finish_script();
  CHECK(caller.take_output().starts_with("-ERR Script killed"));
  CHECK(node.rig.take_stream().empty());
  CHECK(node.other("DBSIZE") == ":0");
}

TEST_CASE("when a script yields depends only on the clock and on its instructions") {
  const auto run_after = [](std::string_view earlier) {
    BusyRig node;
    node.other(earlier);
    const Duration start = node.rig.time;
    (*node.caller)(kLongIncrement);
    const int turns = node.finish_script();
    return std::pair{turns, (node.rig.time - start).count()};
  };
  CHECK(run_after("GET a") == run_after(R"(EVAL "for i = 1, 123 do pcall(type, i) end" 0)"));

  BusyRig node;
  node.rig.reading_takes = {};
  CHECK((*node.caller)(kLongIncrement) == ":2");
}

TEST_CASE("a killed script cannot write on its way out") {
  BusyRig node;
  (*node.caller)(R"lua(EVAL "coroutine.resume(coroutine.create(function() while 1 do end end)) )lua"
                 R"lua(redis.call('set', 'k', 1)" 0)lua");
  CHECK(node.other("SCRIPT KILL") == "+OK");
  CHECK(node.finish_script() == 1);
  CHECK(node.caller->take_output().starts_with("-ERR Script killed"));
  CHECK(node.other("EXISTS k") == ":0");
}

TEST_CASE("a node can be destroyed under a suspended script, and none of it reaches the stream") {
  BusyRig node;
  Client& caller = *node.caller;
  caller("MULTI");
  caller(R"lua(EVAL "redis.call('set', 'half', 1) while 1 do pcall(string.gsub, 'a', 'a', )lua"
         R"lua(coroutine.wrap(function() while 1 do end end)) end" 0)lua");
  caller("SET after 1");
  caller("EXEC");
  REQUIRE(node.script.is_suspended());
  const uint64_t changes = node.rig.engine.changes().count();

  SECTION("its client first") { node.caller.reset(); }
  SECTION("its interpreter first") { node.scripting.reset(); }
  CHECK(!node.script.is_suspended());
  CHECK(node.rig.engine.changes().count() == changes);
  CHECK(node.rig.take_stream().empty());
}

TEST_CASE("a command of a script can wait for an event, and others wait with it") {
  BusyRig node;
  node.rig.settings.busy_reply_threshold = 0ms;
  node.rig.engine.registry().add("lolwut", [&](Context& ctx, Args) -> Status {
    node.script.suspend();
    ctx.reply.integer(7);
    return {};
  });
  (*node.caller)(R"(EVAL "return redis.call('lolwut') + ARGV[1]" 0 1)");
  CHECK(node.other("GET a").empty());
  node.script.proceed();
  REQUIRE(node.script.is_suspended());

  node.script.wake();
  node.script.proceed();
  CHECK(node.caller->take_output() == ":8");
  CHECK(node.other.session.state == Session::State::Ready);
}

TEST_CASE("a fiber that is destroyed half way runs its task's destructors") {
  const auto token = std::make_shared<int>();
  std::optional<Fiber> fiber;
  fiber.emplace([&] {
    const auto held = std::make_unique<std::shared_ptr<int>>(token);
    fiber->suspend();
    FAIL("it went on");
  });
  fiber->run();
  CHECK(token.use_count() == 2);
  fiber.reset();
  CHECK(token.use_count() == 1);
}

}  // namespace picket::node::test
