#include "common/runtime/event_loop.hpp"

#include <thread>

#include "tests/support/catch.hpp"

namespace picket::runtime {
namespace {

TEST_CASE("timers ring in the order of their deadlines, unless cancelled or destroyed") {
  EventLoop loop;
  std::string heard;
  Timer late{loop};
  Timer early{loop};
  Timer cancelled{loop};
  std::optional<Timer> destroyed{loop};
  early.after(1h, [&] { heard += "never "; });
  early.after(0ms, [&] {
    heard += early.pending() ? "pending " : "early ";
    cancelled.cancel();
    destroyed.reset();
  });
  cancelled.after(1ms, [&] { heard += "cancelled "; });
  destroyed->after(1ms, [&] { heard += "destroyed "; });
  late.after(3ms, [&] {
    heard += "late";
    loop.stop();
  });
  loop.run();
  CHECK(heard == "early late");
}

TEST_CASE("a timer repeats until its own callback destroys it") {
  EventLoop loop;
  std::optional<Timer> timer{loop};
  int rings = 0;
  timer->every(100us, [&] {
    if (++rings < 3) return;
    timer.reset();
    loop.stop();
  });
  loop.run();
  CHECK(rings == 3);
}

TEST_CASE("nothing runs after stop(), and nothing is lost by it") {
  EventLoop loop;
  std::string heard;
  const auto note = [&](char letter) {
    return [&, letter] {
      heard += letter;
      loop.stop();
    };
  };
  Timer first{loop};
  Timer second{loop};
  first.after(0ms, note('c'));
  second.after(0ms, note('d'));
  loop.post(note('a'));
  loop.post(note('b'));
  for (const std::string_view expected : {"a", "ab", "abc", "abcd"}) {
    loop.run();
    CHECK(heard == expected);
  }
}

TEST_CASE("a task that posts itself for ever does not starve the timers") {
  EventLoop loop;
  int runs = 0;
  const std::function<void()> spin = [&] {
    ++runs;
    loop.post(spin);
  };
  loop.post(spin);
  Timer timer{loop};
  timer.after(1ms, [&] { loop.stop(); });
  loop.run();
  CHECK(runs > 0);
}

TEST_CASE("the tasks of each other thread all run, in order, unless they are abandoned") {
  constexpr int kTasks = 20'000;
  EventLoop loop;
  std::array<int, 2> next{};
  int strays = 0;
  loop.post_while(std::make_shared<bool>(), [&] { ++strays; });
  std::vector<std::jthread> threads;
  threads.reserve(next.size());
  for (int& expected : next) {
    threads.emplace_back([&] {
      for (int number = 0; number < kTasks; ++number) {
        loop.post([&, number] {
          strays += number == expected++ ? 0 : 1;
          if (next == std::array{kTasks, kTasks}) loop.stop();
        });
      }
    });
  }
  loop.run();
  CHECK(strays == 0);
}

}  // namespace
}  // namespace picket::runtime
