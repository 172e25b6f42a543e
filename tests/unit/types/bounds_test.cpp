// Each sketch's error against its bound. The inputs are fixed, so no outcome depends on luck.
#include <cmath>
#include <numbers>

#include "common/base/numbers.hpp"
#include "common/base/random.hpp"
#include "node/store/types/count_min.hpp"
#include "node/store/types/cuckoo.hpp"
#include "node/store/types/murmur.hpp"
#include "node/store/types/t_digest.hpp"
#include "node/store/types/top_k.hpp"
#include "tests/support/catch.hpp"

namespace picket::node {
namespace {

constexpr size_t kDistinctItems = 5000;

/// Item n comes about as often as 1 / (n + 1). Returns how often each came.
std::vector<uint32_t> feed_skewed(size_t count, FunctionRef<void(std::string_view)> add) {
  Random random{1};
  std::vector<uint32_t> truth(kDistinctItems);
  for (; count > 0; --count) {
    const auto item = static_cast<size_t>(std::pow(kDistinctItems, random.fraction())) - 1;
    ++truth[item];
    add(NumberText{item});
  }
  return truth;
}

TEST_CASE("MurmurHash2 gives SMHasher's verification value") {
  std::string key;
  std::string hashes;
  for (uint32_t length = 0; length < 256; ++length) {
    const uint32_t hash = short_murmur_hash(key, 256 - length);
    hashes.append(reinterpret_cast<const char*>(&hash), sizeof hash);
    key += static_cast<char>(length);
  }
  CHECK(short_murmur_hash(hashes, 0) == 0x27864c1e);
}

TEST_CASE("a cuckoo filter forgets only what is deleted, and errs within its bound") {
  const uint64_t expansion = GENERATE(1, 2);
  constexpr int kItems = 12'000;
  Cuckoo filter = Cuckoo::create({.buckets = 2048, .expansion = expansion}).take();
  const auto found_among = [&](int first, int end) {
    int found = 0;
    for (int n = first; n < end; ++n) found += filter.count(NumberText{n}) > 0 ? 1 : 0;
    return found;
  };
  for (int n = 0; n < kItems; ++n) filter.add(NumberText{n});
  const size_t layers = filter.state().layers.size();
  CHECK(layers > 1);
  CHECK(found_among(0, kItems) == kItems);
  CHECK(found_among(-20'000, 0) / 20'000.0 < 2.0 * 2 * layers / 255);

  for (int n = 500; n < kItems; ++n) filter.erase(NumberText{n});
  filter.compact();
  CHECK(filter.state().items == 500);
  CHECK(filter.state().layers.size() < layers);
  CHECK(found_among(0, 500) == 500);
}

TEST_CASE("a cuckoo filter that is full stays as it was") {
  Cuckoo filter = Cuckoo::create({.buckets = 64, .expansion = 0}).take();
  int added = 0;
  while (filter.add(NumberText{added})) ++added;
  const CuckooState before = filter.state();
  CHECK_FALSE(filter.add(NumberText{added}));
  CHECK((filter.state() == before));
  for (int n = 0; n < added; ++n) CHECK(filter.count(NumberText{n}) > 0);
}

TEST_CASE("a count-min sketch never counts too few, and seldom more than its bound") {
  constexpr size_t kTotal = 50'000;
  CountMin sketch = CountMin::create(1000, 5).take();
  const auto truth = feed_skewed(kTotal, [&](std::string_view item) { sketch.add(item, 1); });
  size_t below = 0;
  size_t beyond = 0;
  for (size_t item = 0; item < truth.size(); ++item) {
    const uint32_t estimate = sketch.estimate(NumberText{item});
    below += estimate < truth[item] ? 1 : 0;
    beyond += estimate > truth[item] + 2 * kTotal / 1000 ? 1 : 0;
  }
  CHECK(below == 0);
  CHECK(beyond <= truth.size() >> 5);
}

TEST_CASE("a Top-K list finds the frequent items, and never counts too many") {
  TopK list = TopK::create(10, {.width = 100, .depth = 5}).take();
  const auto truth = feed_skewed(50'000, [&](std::string_view item) { list.add(item, 1); });
  const auto ranking = list.ranking();
  REQUIRE(ranking.size() == 10);
  for (size_t place = 0; place < ranking.size(); ++place) {
    CHECK(ranking[place]->item == NumberText{place}.view());
    CHECK(ranking[place]->count <= truth[place]);
    CHECK(ranking[place]->count >= 0.95 * truth[place]);
  }
}

TEST_CASE("a t-digest's quantiles are within a centroid of the truth, also after merging") {
  const bool sorted = GENERATE(false, true);
  const size_t parts = GENERATE(1, 10);
  Random random{1};
  std::vector<double> values(50'000);
  for (double& value : values) value = std::exp(10 * random.fraction());
  if (sorted) std::ranges::sort(values);
  TDigest digest = TDigest::restore({}).take();
  for (size_t at = 0; at < values.size(); at += values.size() / parts) {
    TDigest part = TDigest::restore({}).take();
    part.add(std::span{values}.subspan(at, values.size() / parts));
    digest.add(part);
  }
  CHECK(digest.state().centroids.size() < digest.capacity());

  std::ranges::sort(values);
  const Distribution line{digest};
  const auto total = static_cast<double>(values.size());
  for (const double q : {0.001, 0.01, 0.25, 0.5, 0.9, 0.99, 0.999}) {
    CAPTURE(q);
    const double bound = total * std::numbers::pi * std::sqrt(q * (1 - q)) / 100;
    const auto rank = std::ranges::lower_bound(values, line.value_at(q * total)) - values.begin();
    CHECK(std::abs(rank - q * total) <= bound);
    CHECK(std::abs(line.rank_of(values[static_cast<size_t>(q * total)]) - q * total) <= bound);
  }
}

}  // namespace
}  // namespace picket::node
