#include "common/frontend/sampler.hpp"

#include "tests/support/catch.hpp"

namespace picket::frontend {

TEST_CASE("a sample of fixed size gives the rates, and ends when nobody watches") {
  const uint64_t per_tick = GENERATE(400, 100'000);
  Sampler sampler;
  Instant now;
  sampler.watch(now);
  uint64_t samples = 0;
  for (int tick = 0; tick < 50; ++tick) {
    for (uint64_t request = 0; request < per_tick; ++request) {
      const uint64_t weight = sampler.draw();
      if (weight == 0) continue;
      ++samples;
      sampler.add_key(200, request % 4 == 0 ? "warm" : "hot", weight);
    }
    sampler.tick(now += 100ms);
  }
  CHECK(samples < 10 * Sampler::kSamplesPerSecond);
  const auto rates = sampler.hot_keys(now);
  REQUIRE(rates.size() == 2);
  for (const auto& [db, name, rate] : rates) {
    CHECK(db == 200);
    const uint64_t real = per_tick * 10 * (name == "hot" ? 3 : 1) / 4;
    CHECK(rate > real * 8 / 10);
    CHECK(rate < real * 12 / 10);
  }
  sampler.tick(now + Sampler::kWatchLasts);
  CHECK_FALSE(sampler.is_on());
}

}  // namespace picket::frontend
