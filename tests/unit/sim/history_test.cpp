#include "tests/sim/checks/history.hpp"

#include "common/base/text.hpp"
#include "tests/support/catch.hpp"

namespace picket::sim {
namespace {

constexpr const char* kUnknown = "?";
constexpr const char* kRefused = "!";
constexpr int kOpen = 1'000'000;

/// One command, from one millisecond to another.
struct Line {
  int start;
  int end;
  const char* command;
  std::string reply;
};

History history_of(std::initializer_list<Line> lines) {
  using enum Operation::Outcome;
  History history;
  for (const auto& [start, end, command, reply] : lines) {
    const auto outcome = reply == kUnknown ? Unknown : reply == kRefused ? Refused : Answered;
    history.push_back({{split_words(command).take()}, start * 1ms, end * 1ms, outcome, {reply}});
  }
  return history;
}

bool holds(std::initializer_list<Line> lines, Evictable evictable = Evictable::None) {
  return check_linearizable(history_of(lines), evictable).ok();
}

}  // namespace

TEST_CASE("a read sees every write that ended before it, and may see one that overlaps it") {
  CHECK(holds({{0, 1, "SET k a", "OK"}, {2, 9, "SET k b", "OK"}, {3, 4, "GET k", "a"}}));
  CHECK(holds({{0, 1, "SET k a", "OK"}, {2, 9, "SET k b", "OK"}, {3, 4, "GET k", "b"}}));
  CHECK(!holds({{0, 1, "SET k a", "OK"}, {2, 3, "SET k b", "OK"}, {4, 5, "GET k", "a"}}));
  CHECK(!holds({{0, 1, "GET k", "a"}, {2, 3, "SET k a", "OK"}}));
}

TEST_CASE("a write that one read has shown is shown by every later one") {
  CHECK(!holds({{0, 9, "SET k a", "OK"}, {1, 2, "GET k", "a"}, {3, 4, "GET k", "nil"}}));
  CHECK(!holds({{0, kOpen, "SET k a", kUnknown}, {1, 2, "GET k", "a"}, {3, 4, "GET k", "nil"}}));
}

TEST_CASE("overlapping writes are tried in each order") {
  CHECK(holds({{0, 8, "SET k a", "OK"}, {1, 9, "SET k b", "OK"}, {10, 11, "GET k", "a"}}));
  CHECK(holds({{0, 8, "INCRBY k 1", "3"}, {1, 9, "INCRBY k 2", "2"}}));
  CHECK(!holds({{0, 8, "SET k a NX", "OK"}, {1, 9, "SET k b NX", "OK"}}));
}

TEST_CASE("a write of unknown outcome runs once before its end, or not at all") {
  const Line unknown{0, 5, "INCRBY k 1", kUnknown};
  CHECK(holds({unknown, {6, 7, "GET k", "nil"}}));
  CHECK(holds({unknown, {1, 2, "GET k", "nil"}, {6, 7, "GET k", "1"}}));
  CHECK(!holds({unknown, {6, 7, "GET k", "2"}}));
  CHECK(!holds({unknown, {6, 7, "GET k", "nil"}, {8, 9, "GET k", "1"}}));
}

TEST_CASE("a refused write leaves no trace") {
  CHECK(holds({{0, 1, "SET k a", kRefused}, {2, 3, "GET k", "nil"}}));
  CHECK(!holds({{0, 1, "SET k a", kRefused}, {2, 3, "GET k", "a"}}));
}

TEST_CASE("a key goes at its deadline, as far as a client can know that, and stays gone") {
  const Line set{0, 10, "SET k a PX 100", "OK"};
  CHECK(!holds({set, {90, 99, "GET k", "nil"}}));
  CHECK(holds({set, {102, 103, "GET k", "a"}, {104, 105, "GET k", "nil"}}));
  CHECK(!holds({set, {102, 103, "GET k", "nil"}, {104, 105, "GET k", "a"}}));
  CHECK(!holds({set, {111, 112, "GET k", "a"}}));
  CHECK(holds({set, {102, 103, "PERSIST k", "1"}, {500, 501, "GET k", "a"}}));
}

TEST_CASE("a hash goes with its last field") {
  const Line set{0, 1, "HSET k f a", "1"};
  const Line expire{2, 3, "HPEXPIRE k 10 FIELDS 1 f", "[1]"};
  CHECK(holds({set, expire, {20, 21, "TYPE k", "none"}}));
  CHECK(!holds({set, expire, {20, 21, "HGET k f", "a"}}));
}

TEST_CASE("only the keys that the policy names may be evicted") {
  const Line missed{2, 3, "GET k", "nil"};
  CHECK(holds({{0, 1, "SET k a", "OK"}, missed}, Evictable::All));
  CHECK(!holds({{0, 1, "SET k a", "OK"}, missed}, Evictable::WithDeadline));
  CHECK(holds({{0, 1, "SET k a PX 999", "OK"}, missed}, Evictable::WithDeadline));
}

TEST_CASE("SPOP may take any member, but only once") {
  const Line first{0, 1, "SADD k a", "1"};
  const Line second{2, 3, "SADD k b", "1"};
  CHECK(holds({first, second, {4, 5, "SPOP k", "b"}, {6, 7, "SPOP k", "a"}}));
  CHECK(holds({first, second, {4, 5, "SPOP k", kUnknown}, {6, 7, "SMEMBERS k", "[a]"}}));
  CHECK(!holds({first, second, {4, 5, "SPOP k", "b"}, {6, 7, "SPOP k", "b"}}));
}

TEST_CASE("nothing comes between the commands of a transaction") {
  History history = history_of({{0, 9, "SET j a", "OK"}, {1, 2, "MGET j k", "[a nil]"}});
  CHECK(check_linearizable(history).ok());
  history[0].commands.push_back({"SET", "k", "a"});
  history[0].replies.emplace_back("OK");
  CHECK(!check_linearizable(history).ok());
}

TEST_CASE("a pipeline runs in order") {
  History history = history_of({{0, 5, "RPUSH k a", "2"}, {0, 5, "RPUSH k b", "1"}});
  CHECK(check_linearizable(history).ok());
  history[1].follows = &history.front();
  CHECK(!check_linearizable(history).ok());
}

TEST_CASE("a history that is not linearizable is shown at the reply that nothing explains") {
  const Status checked = check_linearizable(history_of({{0, 1, "RPUSH k a", "1"},
                                                        {2, 3, "LPOP k", "a"},
                                                        {4, 5, "LPOP k", "a"},
                                                        {6, 7, "DEL k", "0"}}));
  CHECK_THAT(checked.message(),
             Catch::Contains("this reply:\n  4000 to 5000 us at 0: LPOP k -> a"));
}

}  // namespace picket::sim
