#include <cmath>

#include "common/base/numbers.hpp"
#include "common/base/random.hpp"
#include "node/store/types/bits.hpp"
#include "node/store/types/bloom.hpp"
#include "node/store/types/hyperloglog.hpp"
#include "node/store/types/throttle.hpp"
#include "tests/support/catch.hpp"

namespace picket::node {
namespace {

double false_positive_rate(const Bloom& filter) {
  constexpr int kProbes = 100'000;
  int hits = 0;
  for (int i = 1; i <= kProbes; ++i) hits += filter.contains(NumberText{-i}) ? 1 : 0;
  return static_cast<double>(hits) / kProbes;
}

hll::Registers registers_of(const LongString& counter) {
  hll::Registers registers{};
  hll::merge_into(registers, counter.view());
  return registers;
}

TEST_CASE("a Bloom filter forgets nothing and keeps its error rate as it grows") {
  const auto filter = Bloom::create({.error_rate = 0.01, .capacity = 100}).take();
  constexpr int kItems = 30'000;
  for (int i = 0; i < kItems; ++i) filter->add(NumberText{i}).take();
  int forgotten = 0;
  for (int i = 0; i < kItems; ++i) forgotten += filter->contains(NumberText{i}) ? 0 : 1;
  CHECK(forgotten == 0);
  CHECK(filter->layers().size() == 9);
  CHECK(false_positive_rate(*filter) < 0.01);
}

TEST_CASE("a Bloom filter that may not grow refuses new items when full") {
  const auto filter = Bloom::create({.error_rate = 1e-6, .capacity = 2, .expansion = 0}).take();
  CHECK(*filter->add("a"));
  CHECK(*filter->add("b"));
  CHECK_FALSE(*filter->add("a"));
  CHECK(filter->add("c").message() == "ERR non scaling filter is full");
  CHECK_FALSE(filter->contains("c"));
}

TEST_CASE("a Bloom filter of impossible dimensions is refused") {
  CHECK_FALSE(Bloom::create({.error_rate = 1e-9, .capacity = 1 << 30}));
  CHECK_FALSE(Bloom::restore(2, {}));
  CHECK_FALSE(Bloom::restore(2, {{.capacity = 1, .error_rate = 0.1, .hashes = 3, .bits = ""}}));
}

TEST_CASE("a HyperLogLog stays within three standard errors, sparse and dense") {
  LongString counter{hll::empty()};
  int added = 0;
  for (const int count : {0, 10, 100, 1000, 10'000, 40'000, 300'000}) {
    for (; added < count; ++added) hll::add(counter, NumberText{added}, 3000);
    CHECK(hll::check(counter.view()));
    CHECK(hll::is_dense(counter.view()) == (count > 1000));
    CHECK(std::abs(hll::estimate(registers_of(counter)) - count) <= 3 * 0.0081 * count);
  }
}

TEST_CASE("both forms of a HyperLogLog hold the same registers") {
  LongString sparse{hll::empty()};
  LongString dense{hll::empty()};
  for (int i = 0; i < 5000; ++i) {
    REQUIRE(hll::add(sparse, NumberText{i}, SIZE_MAX) == hll::add(dense, NumberText{i}, 0));
  }
  REQUIRE_FALSE(hll::is_dense(sparse.view()));
  hll::make_dense(sparse);
  CHECK(sparse.view() == dense.view());
}

TEST_CASE("a damaged HyperLogLog is refused, or else is safe to use") {
  LongString sound{hll::empty()};
  for (int i = 0; i < 20; ++i) hll::add(sound, NumberText{i}, 3000);
  for (size_t length = 0; length < sound.view().size(); ++length) {
    CHECK_FALSE(hll::check(sound.view().substr(0, length)));
  }
  Random random{2};
  for (int round = 0; round < 500; ++round) {
    LongString damaged{sound.view()};
    damaged.bytes()[random.below(damaged.view().size())] = static_cast<char>(random.next());
    if (!hll::check(damaged.view())) continue;
    hll::add(damaged, NumberText{round}, 3000);
    REQUIRE(hll::check(damaged.view()));
  }
  hll::Registers forged;
  forged.fill(63);
  CHECK(hll::estimate(forged) > 0);
}

TEST_CASE("counting and finding bits by the word agrees with doing so one by one") {
  Random random{3};
  for (int round = 0; round < 500; ++round) {
    std::string bytes(40, round % 2 == 0 ? '\0' : '\xff');
    bytes[random.below(bytes.size())] = static_cast<char>(random.next());
    const uint64_t first = random.below(320);
    const bits::Range range{first, first + random.below(320 - first)};
    const bool rare = round % 2 == 0;
    uint64_t ones = 0;
    std::optional<uint64_t> found;
    for (uint64_t bit = range.first; bit <= range.last; ++bit) {
      ones += bits::get(bytes, bit) ? 1 : 0;
      if (!found && bits::get(bytes, bit) == rare) found = bit;
    }
    REQUIRE(bits::count(bytes, range) == ones);
    REQUIRE(bits::find(bytes, range, rare) == found);
  }
}

TEST_CASE("a bit field wraps, saturates or fails") {
  const bits::Field field{.offset = 3, .width = 64, .is_signed = true};
  const bits::Field::Wide beyond = bits::Field::Wide{INT64_MAX} + 1;
  CHECK(field.fit(beyond, bits::Overflow::Wrap) == INT64_MIN);
  CHECK(field.fit(beyond, bits::Overflow::Saturate) == INT64_MAX);
  CHECK_FALSE(field.fit(beyond, bits::Overflow::Fail));
  CHECK(bits::Field{.width = 4}.fit(-1, bits::Overflow::Saturate) == 0);
  std::string bytes(9, '\0');
  field.write(bytes, -2);
  CHECK(field.read(bytes) == -2);
}

TEST_CASE("a throttle allows its burst, then one request for each interval") {
  const Quota quota{.max_burst = 2, .count = 30, .period_seconds = 60};
  Duration now = 1000s;
  Duration drained_at{};
  const auto request = [&](int64_t quantity) {
    const ThrottleVerdict verdict = throttle(quota, quantity, drained_at, now).take();
    drained_at = now + verdict.reset_after;
    return verdict;
  };
  CHECK(request(1).remaining == 2);
  CHECK(request(2).reset_after == 6s);
  CHECK(request(1).retry_after == 2s);
  now += 1999ms;
  CHECK(request(1).retry_after == 1ms);
  now += 1ms;
  CHECK_FALSE(request(1).limited);

  now += 1h;
  const ThrottleVerdict too_large = request(4);
  CHECK(too_large.limited);
  CHECK_FALSE(too_large.retry_after);
  CHECK(request(0).remaining == 3);
}

TEST_CASE("a throttle refuses quotas that it cannot count") {
  CHECK_FALSE(throttle({1, 0, 1}, 1, 0s, 1s));
  CHECK_FALSE(throttle({1, 1, 0}, 1, 0s, 1s));
  CHECK_FALSE(throttle({1, 1, 1}, -1, 0s, 1s));
  CHECK_FALSE(throttle({INT64_MAX, 1, INT64_MAX}, 1, 0s, 1s));
}

}  // namespace
}  // namespace picket::node
