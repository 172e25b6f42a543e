// Each container takes seeded random changes beside a standard one, and the two must agree. Small
// limits make them cross between their forms often.

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <set>

#include <fmt/format.h>

#include "common/base/memory.hpp"
#include "node/store/types/hash.hpp"
#include "node/store/types/list.hpp"
#include "node/store/types/set.hpp"
#include "node/store/types/sorted_set.hpp"
#include "tests/support/catch.hpp"

namespace picket::node {
namespace {

constexpr int kSeeds = 40;
constexpr int kSteps = 400;

class Dice {
 public:
  explicit Dice(uint64_t seed) : random(seed), variety_(one_of({6, 40, 400})) {
    const PackLimit limit{.entries = one_of<size_t>({0, 8, 500}),
                          .value = one_of<size_t>({8, 400})};
    limits = {limit, limit, limit, one_of<size_t>({0, 8, 500}), one_of({-1, 0, 2, 7, 128})};
  }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  size_t below(size_t bound) { return random.below(bound); }

  /// Mostly short; sometimes empty, or long enough to need two bytes for its length.
  std::string text() {
    if (below(30) == 0) return std::string(one_of({0, 127, 128, 300}), '\xff');
    return "t" + std::to_string(below(variety_));
  }
  std::string integer() {
    if (below(40) == 0) return std::to_string(one_of<int64_t>({INT64_MIN, INT64_MAX, -129, 128}));
    const int64_t small = static_cast<int64_t>(below(variety_)) - variety_ / 2;
    return std::to_string(below(10) == 0 ? small << below(50) : small);
  }

  Random random;
  ContainerLimits limits;

 private:
  int variety_;
};

template <class T>
std::unique_ptr<T> copy_of(const T& original) {
  return std::unique_ptr<T>{static_cast<T*>(original.clone().release())};
}

using Elements = std::deque<std::string>;

Elements walked(const List& list, size_t first, Direction direction) {
  Elements seen;
  list.walk(first, direction, [&](std::string_view element) {
    direction == Direction::Forward ? seen.emplace_back(element) : seen.emplace_front(element);
    return true;
  });
  return seen;
}

size_t remove_from(Elements& model, const std::string& element, size_t most, End from) {
  if (from == End::Back) std::ranges::reverse(model);
  size_t removed = 0;
  std::erase_if(model, [&](const auto& other) {
    return other == element && removed < most && ++removed > 0;
  });
  if (from == End::Back) std::ranges::reverse(model);
  return removed;
}

void change(List& list, Elements& model, Dice& dice) {
  const std::string element = dice.below(50) == 0 ? std::string(5000, 'x') : dice.text();
  const End end = dice.one_of({End::Front, End::Back});
  const size_t index = dice.below(model.size());
  const size_t action = dice.below(model.empty() ? 6 : 10);
  if (action < 4) {
    list.push(end, element, dice.limits);
    end == End::Front ? model.push_front(element) : model.push_back(element);
  } else if (action < 6) {
    const size_t place = dice.below(model.size() + 1);
    list.insert(place, element, dice.limits);
    model.insert(model.begin() + place, element);
  } else if (action < 8) {
    list.set(index, element, dice.limits);
    model[index] = element;
  } else if (action < 9) {
    const size_t count = dice.below(8) == 0 ? 1 + dice.below(model.size() - index) : 1;
    list.erase(index, count, dice.limits);
    model.erase(model.begin() + index, model.begin() + index + count);
  } else {
    const size_t most = dice.one_of<size_t>({1, 2, SIZE_MAX});
    REQUIRE(list.remove(element, most, end, dice.limits) == remove_from(model, element, most, end));
  }
}

using FieldModel = std::map<std::string, std::pair<std::string, UnixMillis>>;

void change(Hash& hash, FieldModel& model, Dice& dice, bool with_deadlines) {
  const std::string name = dice.text();
  const UnixMillis deadline = with_deadlines && dice.below(2) == 0 ? dice.below(1000) : kNever;
  const size_t action = dice.below(10);
  if (action < 6) {
    const std::string value = dice.text();
    REQUIRE(hash.set({name, value, deadline}, dice.limits) ==
            model.insert_or_assign(name, std::pair{value, deadline}).second);
  } else if (action < 8) {
    REQUIRE(hash.erase(name) == (model.erase(name) == 1));
  } else if (action < 9 && model.contains(name)) {
    hash.set_deadline(name, deadline);
    model[name].second = deadline;
  } else {
    const UnixMillis now = dice.below(1000);
    const auto due = std::ranges::count_if(model, [&](auto& f) { return f.second.second < now; });
    const size_t expected = model.size() - std::min<size_t>(due, 2);
    hash.expire_fields(now, 2, [&](std::string_view expired) {
      REQUIRE(model.at(std::string{expired}).second < now);
      model.erase(std::string{expired});
    });
    REQUIRE(model.size() == expected);
  }
}

using Ranking = std::vector<std::pair<double, std::string>>;

Ranking walked(const SortedSet& set, size_t first, size_t count, Direction direction) {
  Ranking seen;
  set.walk(first, count, direction, [&](auto& it) { seen.emplace_back(it.score, it.member); });
  if (direction == Direction::Backward) std::ranges::reverse(seen);
  return seen;
}

void change(SortedSet& set, Ranking& model, Dice& dice) {
  const std::string member = dice.text();
  const auto found = std::ranges::find(model, member, &Ranking::value_type::second);
  const bool present = found != model.end();
  REQUIRE(set.score(member) == (present ? std::optional{found->first} : std::nullopt));
  const size_t action = dice.below(20);
  if (action == 0) {
    const size_t first = dice.below(model.size());
    const size_t count = std::min(dice.below(8), model.size() - first);
    set.erase(first, count);
    model.erase(model.begin() + first, model.begin() + first + count);
    return;
  }
  if (present) model.erase(found);
  if (action < 4) {
    REQUIRE(set.erase(member) == present);
    return;
  }
  const double score = dice.one_of<double>(
      {1, std::stod(dice.integer()), dice.random.fraction(), 0x1p55, -0x1p55, INFINITY, -INFINITY});
  REQUIRE(set.set(member, score, dice.limits) == !present);
  model.emplace(std::ranges::lower_bound(model, std::pair{score, member}), score, member);
}

std::vector<std::string> members_of(const Set& set) {
  std::vector<std::string> members;
  set.for_each([&](std::string_view member) { members.emplace_back(member); });
  return members;
}

}  // namespace

TEST_CASE("a list behaves like a deque") {
  const int seed = GENERATE(range(0, kSeeds));
  CAPTURE(seed);
  Dice dice(seed);
  auto list = std::make_unique<List>();
  Elements model;
  for (int step = 0; step < kSteps; ++step) {
    change(*list, model, dice);
    if (step % 50 == 0) list = copy_of(*list);
    REQUIRE(list->size() == model.size());
    if (model.empty()) continue;
    const size_t index = dice.below(model.size());
    const auto middle = model.begin() + index;
    REQUIRE(list->at(index) == *middle);
    REQUIRE(walked(*list, index, Direction::Forward) == Elements(middle, model.end()));
    REQUIRE(walked(*list, index, Direction::Backward) == Elements(model.begin(), middle + 1));
  }
}

TEST_CASE("a hash behaves like a map, deadlines included") {
  const int seed = GENERATE(range(0, kSeeds));
  CAPTURE(seed);
  Dice dice(seed);
  auto hash = std::make_unique<Hash>();
  FieldModel model;
  for (int step = 0; step < kSteps; ++step) {
    change(*hash, model, dice, step > 10 * seed);
    if (step % 50 == 0) hash = copy_of(*hash);
    REQUIRE(hash->size() == model.size());
    const std::string name = dice.text();
    REQUIRE(hash->find(name).has_value() == model.contains(name));

    UnixMillis earliest = kNever;
    for (const auto& [_, rest] : model) earliest = std::min(earliest, rest.second);
    REQUIRE(hash->next_field_deadline() == earliest);
    if (step % 8 != 0) continue;
    FieldModel seen;
    hash->for_each([&](auto& it) {
      seen[std::string{it.name}] = {std::string{it.value}, it.deadline};
    });
    REQUIRE(seen == model);
  }
}

TEST_CASE("a set holds each member once, in the order of its form") {
  const int seed = GENERATE(range(0, kSeeds));
  CAPTURE(seed);
  Dice dice(seed);
  auto set = std::make_unique<Set>();
  std::set<std::string> model;
  for (int step = 0; step < kSteps; ++step) {
    const std::string member = step > 10 * seed && dice.below(2) ? dice.text() : dice.integer();
    REQUIRE(set->contains(member) == model.contains(member));
    if (dice.below(3) == 0) {
      REQUIRE(set->erase(member) == (model.erase(member) == 1));
    } else if (set->add(member, dice.limits)) {
      REQUIRE(model.insert(member).second);
      if (set->encoding() == "listpack") REQUIRE(members_of(*set).back() == member);
    }
    if (step % 8 != 0) continue;
    set = copy_of(*set);
    std::vector<std::string> members = members_of(*set);
    if (set->encoding() == "intset") {
      REQUIRE(std::ranges::is_sorted(members, {}, [](auto& text) { return std::stoll(text); }));
    }
    std::ranges::sort(members);
    REQUIRE(members == std::vector(model.begin(), model.end()));
    if (model.empty()) continue;
    set->pick(dice.random, [&](auto picked) { REQUIRE(model.contains(std::string{picked})); });
  }
}

TEST_CASE("a sorted set behaves like a sorted vector") {
  const int seed = GENERATE(range(0, kSeeds));
  CAPTURE(seed);
  Dice dice(seed);
  auto set = std::make_unique<SortedSet>();
  Ranking model;
  for (int step = 0; step < kSteps; ++step) {
    change(*set, model, dice);
    if (step % 150 == 0) set = copy_of(*set);
    REQUIRE(set->size() == model.size());
    if (model.empty()) continue;
    const size_t first = dice.below(model.size());
    const size_t count = dice.below(model.size() - first + 1);
    const Scored value{model[first].second, model[first].first};
    REQUIRE(set->count_before([&](const Scored& other) { return other < value; }) == first);
    REQUIRE(walked(*set, first, count, dice.one_of({Direction::Forward, Direction::Backward})) ==
            Ranking(model.begin() + first, model.begin() + first + count));
  }
}

TEST_CASE("a list is packed again once it fills half a chunk") {
  const ContainerLimits limits{.list_chunk = 8};
  List list;
  for (int i = 0; i < 8; ++i) list.push(End::Back, "x", limits);
  CHECK(list.encoding() == "listpack");
  list.push(End::Back, "x", limits);
  CHECK(list.encoding() == "quicklist");
  list.erase(5, 4, limits);
  CHECK(list.encoding() == "quicklist");
  list.erase(0, 1, limits);
  CHECK(list.encoding() == "listpack");
}

TEST_CASE("a large sorted set takes under 75 bytes a member, and gives them all back") {
  constexpr size_t kMembers = 20'000;
  const size_t before = memory::used();
  {
    SortedSet set;
    for (size_t i = 0; i < kMembers; ++i) set.set(fmt::format("player:{:06}", i), i % 977, {});
    CHECK(memory::used() - before < 75 * kMembers);
    CHECK(set.memory_usage() == Approx(memory::used() - before).epsilon(0.1));
  }
  CHECK(memory::used() < before + kMembers);
}

}  // namespace picket::node
