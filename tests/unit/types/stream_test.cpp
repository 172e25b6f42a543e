#include "node/store/types/stream.hpp"

#include "common/base/random.hpp"
#include "tests/support/catch.hpp"

namespace picket::node {
namespace {

using StreamModel = std::map<StreamId, std::vector<std::string>>;

Stream numbered_stream(uint64_t entries, StreamBlockLimits limits = {}) {
  Stream stream;
  const std::array<std::string_view, 2> fields{"field", "value"};
  for (uint64_t millis = 1; millis <= entries; ++millis) stream.append({millis, 0}, fields, limits);
  return stream;
}

bool agrees(const Stream& stream, const StreamModel& model, StreamId first, StreamId last) {
  using Entries = std::vector<std::pair<StreamId, std::vector<std::string>>>;
  Entries seen;
  const auto collect = [&](StreamId id, Args fields) {
    seen.emplace_back(id, std::vector<std::string>(fields.begin(), fields.end()));
    return true;
  };
  stream.ascend(first, last, collect);
  stream.descend(first, last, collect);

  const Entries range(model.lower_bound(first), model.upper_bound(last));
  Entries expected = range;
  expected.insert(expected.end(), range.rbegin(), range.rend());
  return seen == expected && stream.length() == model.size();
}

TEST_CASE("a stream agrees with an ordered map under random appends, deletions and trims") {
  Random random{1};
  Stream stream;
  StreamModel model;
  StreamId last;
  const auto recent = [&] { return StreamId{last.millis - random.below(last.millis / 8 + 1), 0}; };
  for (int step = 0; step < 3000; ++step) {
    if (const uint64_t choice = random.below(40); choice < 28) {
      last = choice < 5 ? *last.next() : StreamId{last.millis + 1, 0};
      std::vector<std::string> words{choice % 4 == 0 ? "other" : "", std::string(choice * 6, 'v')};
      if (choice % 7 == 0) words.insert(words.end(), {"more", ""});
      stream.append(last, std::vector<std::string_view>(words.begin(), words.end()), {7, 600});
      model[last] = words;
    } else if (const StreamId id = recent(); choice < 38) {
      REQUIRE(stream.erase(id) == (model.erase(id) == 1));
    } else if (choice == 38) {
      stream.trim({.min_id = id});
      model.erase(model.begin(), model.lower_bound(id));
    } else {
      const size_t length = random.below(60);
      stream.trim({.max_length = length});
      while (model.size() > length) model.erase(model.begin());
    }
    const StreamId first = recent();
    REQUIRE(agrees(stream, model, first, {first.millis + random.below(30), 1}));
    REQUIRE(stream.first_id() == (model.empty() ? StreamId{} : model.begin()->first));
  }
}

TEST_CASE("an approximate trim removes whole blocks only, up to its limit") {
  Stream stream = numbered_stream(100, {.entries = 10});
  CHECK(stream.trim({.max_length = 95, .whole_blocks = true}) == 0);
  CHECK(stream.trim({.max_length = 15, .whole_blocks = true, .limit = 35}) == 30);
  CHECK(stream.trim({.min_id = {56, 0}, .whole_blocks = true}) == 20);
  CHECK(stream.first_id() == StreamId{51, 0});
}

TEST_CASE("entries that share their field names take a few bytes more than their values") {
  CHECK(numbered_stream(10000).memory_usage() < 10000 * (std::string_view{"value"}.size() + 7));
}

TEST_CASE("a group's lag is unknown while a deleted entry lies ahead of it") {
  Stream stream = numbered_stream(4);
  ConsumerGroup& group = *stream.add_group("g");
  stream.advance(group, {1, 0});
  CHECK(stream.lag(group) == 3);
  stream.erase({3, 0});
  CHECK_FALSE(stream.lag(group));
  stream.advance(group, {2, 0});
  stream.advance(group, {4, 0});
  CHECK(stream.lag(group) == 0);
}

TEST_CASE("a pending entry has one owner, and a clone has pending entries of its own") {
  Stream stream = numbered_stream(2);
  ConsumerGroup& group = *stream.add_group("g");
  Consumer* first = group.add_consumer("first", 0);
  Consumer* second = group.add_consumer("second", 0);
  group.deliver({1, 0}, {first, 10});
  group.deliver({2, 0}, {first, 10});
  group.deliver({1, 0}, {second, 20, 2});
  CHECK(first->pending.size() == 1);

  const auto clone = stream.clone();
  group.remove_consumer(*second);
  CHECK_FALSE(group.acknowledge({1, 0}));
  CHECK(group.acknowledge({2, 0}));

  const auto& copied = static_cast<const Stream&>(*clone).group("g")->pending();
  REQUIRE(copied.size() == 2);
  CHECK(copied.at({1, 0}).owner->name == "second");
  CHECK(copied.at({1, 0}).count == 2);
}

}  // namespace
}  // namespace picket::node
