#include "cli/drill/history.hpp"

#include "tests/support/catch.hpp"

namespace picket::cli {
namespace {

TEST_CASE("a write that was never acknowledged may be present or not, but not twice") {
  History history;
  history.on_appended("a", 1);
  CHECK(history.judge({"a"}).clean());
  CHECK(history.judge({"a", "unanswered"}).clean());
  CHECK(history.judge({"a", "unanswered", "unanswered"}).doubled_writes == 1);
  CHECK(history.judge({"unanswered"}).lost_writes == 1);
}

TEST_CASE("a read is stale only if it misses what was known before it was sent") {
  History history;
  const int64_t before_write = history.longest_seen();
  history.on_appended("a", 1);
  history.on_read(0, before_write);
  CHECK(history.judge({"a"}).stale_reads == 0);

  history.on_read(0, history.longest_seen());
  CHECK(history.judge({"a"}).stale_reads == 1);

  history.on_read(2, history.longest_seen());
  history.on_read(1, history.longest_seen());
  CHECK(history.judge({"a", "b"}).stale_reads == 2);
}

TEST_CASE("a lock is granted once") {
  History history;
  history.on_granted(1);
  history.on_granted(2);
  CHECK(history.judge({}).clean());
  history.on_granted(1);
  CHECK(history.judge({}).double_grants == 1);
}

TEST_CASE("the outage is the longest gap") {
  CHECK(longest_gap({Instant{1s}, Instant{2s}, Instant{5s}, Instant{6s}}) == 3s);
}

}  // namespace
}  // namespace picket::cli
