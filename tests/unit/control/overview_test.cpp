#include "common/topology/overview.hpp"

#include "tests/support/catch.hpp"

namespace picket::topology {
namespace {

using Lines = std::vector<std::string>;

/// One sentinel, and one shard whose only node serves.
Overview serving_alone() {
  const Member member{"a", 1};
  Topology topology{.voters = {{"v", {{"watch", 2}}}},
                    .shards = spread_over({"s"}),
                    .nodes = {{member, "s", {{"host", 1}}}}};
  topology.shards[0].primary = member;
  return {std::make_shared<Topology>(topology),
          {.sentinel = "v", .processes = {{.id = "a", .up = true, .report = {.member = member}}}}};
}

}  // namespace

TEST_CASE("a disk that refuses writes is a problem, and a healed difference only a warning") {
  Overview overview = serving_alone();
  Report& report = overview.health.processes[0].report;
  report.differences = 2;
  report.last_difference = "slot 7\n";
  CHECK(overview.problems().empty());
  CHECK(overview.warnings() == Lines{"s: the primary host:1 has found 2 differences in its copy; "
                                     "the latest: slot 7\\x0a"});
  report.write_problem = "No space left on device";
  CHECK(overview.problems() ==
        Lines{"s: the primary host:1 cannot write: No space left on device"});
}

TEST_CASE("a sentinel of the first release, which names nobody, holds the level back itself") {
  Overview overview = serving_alone();
  CHECK(overview.holding_back().empty());
  overview.health.supports = FeatureLevel::Initial;
  REQUIRE(overview.holding_back().size() == 1);
  CHECK(overview.holding_back()[0].process == "sentinel watch:2");
}

}  // namespace picket::topology
