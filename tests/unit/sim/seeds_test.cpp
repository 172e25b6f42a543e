#include <cstdlib>

#include <fmt/format.h>

#include "common/base/log.hpp"
#include "common/base/memory.hpp"
#include "common/base/numbers.hpp"
#include "tests/sim/backups/backups.hpp"
#include "tests/sim/faults.hpp"
#include "tests/unit/sim/story.hpp"

namespace picket::sim {
namespace {

std::optional<uint64_t> number_in_environment(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr) return std::nullopt;
  const auto number = to_unsigned(text);
  if (!number) FAIL(name << " must be a whole number");
  return number;
}

/// What the runs went through.
struct Tally {
  void add(const Cluster& cluster) {
    elapsed += cluster.world.elapsed();
    for (const Group& group : cluster.traffic.groups) operations += group.history.size();
    for (const Group& group : cluster.traffic.groups)
      across_shards += group.is_spread() ? group.history.size() : 0;
    writes += cluster.traffic.recorder.acknowledged_writes();
    for (const topology::Shard& shard : cluster.committed().shards) promotions += shard.epoch - 1;
    restores += cluster.backups ? cluster.backups->moments_checked() : 0;
    attempts += cluster.committed().last_attempt;
    hand_offs += cluster.committed().slots_version - 1;
  }

  Duration elapsed{};
  uint64_t operations = 0;
  uint64_t across_shards = 0;
  uint64_t writes = 0;
  uint64_t promotions = 0;
  uint64_t attempts = 0;
  uint64_t hand_offs = 0;
  uint64_t restores = 0;
};

/// Of when each operation of a run began and ended, of its replies, and of the next random number.
uint64_t fingerprint_of_run(uint64_t seed) {
  Cluster cluster{Config::drawn_from(seed)};
  std::string trace = run_faults(cluster);
  for (const Group& group : cluster.traffic.groups) {
    for (const Operation& operation : group.history) {
      trace += fmt::format("{} {} {}\n", operation.start.count(), operation.end.count(),
                           fmt::join(operation.replies, " "));
    }
  }
  return std::hash<std::string>{}(trace) ^ cluster.world.random.next();
}

}  // namespace

TEST_CASE_METHOD(Quiet, "the promises hold under random faults") {
  const auto replay = number_in_environment("PICKET_SIM_SEED");
  const uint64_t first = replay.value_or(number_in_environment("PICKET_SIM_FIRST").value_or(1));
  const uint64_t count = replay ? 1 : number_in_environment("PICKET_SIM_SEEDS").value_or(200);
  Tally tally;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    INFO("replay with PICKET_SIM_SEED=" << seed);
    Cluster cluster{Config::drawn_from(seed)};
    if (replay) cluster.world.show_log();
    if (replay && std::getenv("PICKET_SIM_REPLIES") != nullptr) log::set_level(log::Level::Debug);
    if (const std::string problem = run_faults(cluster); !problem.empty()) FAIL_CHECK(problem);
    if (cluster.quorum.latest()) tally.add(cluster);
  }
  fmt::print(
      "{} seeds: {} simulated minutes, {} operations ({} on keys of several shards), {} "
      "acknowledged writes, {} promotions, "
      "{} of {} moves handed off, {} restores\n",
      count, tally.elapsed / 1min, tally.operations, tally.across_shards, tally.writes,
      tally.promotions, tally.hand_offs, tally.attempts, tally.restores);
}

TEST_CASE_METHOD(Quiet,
                 "a seed replays exactly, whatever ran before, and leaves no memory behind") {
  constexpr uint64_t kSeeds = 12;
  std::array<uint64_t, kSeeds> fingerprints{};
  for (uint64_t seed = 0; seed < kSeeds; ++seed) fingerprints[seed] = fingerprint_of_run(seed);
  CHECK(fingerprints[0] != fingerprints[1]);
  for (uint64_t seed = kSeeds; seed-- > 0;) {
    const size_t memory_before = memory::used();
    const uint64_t again = fingerprint_of_run(seed);
    const size_t memory_after = memory::used();
    INFO("seed " << seed);
    CHECK(again == fingerprints[seed]);
    CHECK(memory_after == memory_before);
  }
}

}  // namespace picket::sim
