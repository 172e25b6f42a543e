#include "common/topology/holdings.hpp"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include "common/base/numbers.hpp"
#include "common/base/text.hpp"

namespace picket::topology {
namespace {

Holdings other_slots(const Holdings& holdings) {
  Holdings rest;
  int next = 0;
  for (const SlotRange range : holdings.slots) {
    if (range.first > next) rest.slots.push_back({Slot(next), Slot(range.first - 1)});
    next = range.last + 1;
  }
  if (next < kSlotCount) rest.slots.push_back({Slot(next), kSlotCount - 1});
  return rest;
}

void set_holdings(Shard& shard, Holdings holdings) {
  shard.slots = std::move(holdings.slots);
  shard.databases = std::move(holdings.databases);
}

}  // namespace

Holdings operator+(const Holdings& first, const Holdings& second) {
  std::vector<SlotRange> ranges;
  std::ranges::merge(first.slots, second.slots, std::back_inserter(ranges));
  Holdings sum;
  for (const SlotRange range : ranges) {
    if (sum.slots.empty() || range.first > sum.slots.back().last + 1) sum.slots.push_back(range);
    sum.slots.back().last = std::max(sum.slots.back().last, range.last);
  }
  std::ranges::set_union(first.databases, second.databases, std::back_inserter(sum.databases));
  return sum;
}

Holdings operator-(const Holdings& first, const Holdings& second) {
  Holdings rest = other_slots(other_slots(first) + second);
  std::ranges::set_difference(first.databases, second.databases,
                              std::back_inserter(rest.databases));
  return rest;
}

Holdings operator&(const Holdings& first, const Holdings& second) {
  return first - (first - second);
}

bool contains(const Holdings& holdings, int database, Slot slot) {
  if (database != 0) return std::ranges::binary_search(holdings.databases, uint32_t(database));
  const auto range = std::ranges::lower_bound(holdings.slots, slot, {}, &SlotRange::last);
  return range != holdings.slots.end() && range->first <= slot;
}

size_t count_slots(const Holdings& holdings) {
  size_t count = 0;
  for (const SlotRange range : holdings.slots) count += range.last - range.first + 1;
  return count;
}

Holdings first_slots(const Holdings& holdings, size_t count) {
  Holdings taken;
  for (auto range = holdings.slots.begin(); range != holdings.slots.end() && count > 0; ++range) {
    const size_t length = std::min<size_t>(count, range->last - range->first + 1);
    taken.slots.push_back({range->first, Slot(range->first + length - 1)});
    count -= length;
  }
  return taken;
}

Holdings holdings_of(const Shard& shard) { return {shard.slots, shard.databases}; }

bool is_sharded(const Topology& topology) {
  const auto has_had_keys = [](const Shard& shard) {
    return !shard.slots.empty() || !shard.databases.empty() || !shard.moved.empty();
  };
  return !topology.moves.empty() || std::ranges::count_if(topology.shards, has_had_keys) > 1;
}

void change_owner(const Holdings& holdings, Shard& source, Shard& target) {
  set_holdings(source, holdings_of(source) - holdings);
  set_holdings(target, holdings_of(target) + holdings);
}

std::string describe(const Holdings& holdings) {
  if (holdings.empty()) return "nothing";
  std::string text;
  for (const auto [first, last] : holdings.slots) {
    text += !text.empty() ? ", " : count_slots(holdings) > 1 ? "slots " : "slot ";
    text += first == last ? fmt::format("{}", first) : fmt::format("{}-{}", first, last);
  }
  if (holdings.databases.empty()) return text;
  return fmt::format("{}{}database{} {}", text, text.empty() ? "" : " and ",
                     holdings.databases.size() > 1 ? "s" : "", fmt::join(holdings.databases, ", "));
}

std::string holdings_text(const Holdings& owned) {
  std::string text = "owns";
  for (const auto& [first, last] : owned.slots) text += fmt::format(" {}-{}", first, last);
  for (const uint32_t db : owned.databases) text += fmt::format(" db{}", db);
  return text;
}

Result<Holdings> parse_holdings(std::string_view text) {
  const auto unreadable = [] { return fail("the record of its slots has an unknown format"); };
  const std::vector<std::string> words = TRY(split_words(text));
  if (words.empty() || words[0] != "owns") return unreadable();
  Holdings owned;
  for (const std::string_view word : std::span{words}.subspan(1)) {
    const bool is_database = word.starts_with("db");
    const auto first = to_unsigned(is_database ? word.substr(2) : word.substr(0, word.find('-')));
    const auto last = is_database ? first : to_unsigned(word.substr(word.find('-') + 1));
    if (!first || !last || *first > *last || *last >= kSlotCount) return unreadable();
    if (is_database) {
      owned.databases.push_back(static_cast<uint32_t>(*first));
    } else {
      owned.slots.push_back({static_cast<Slot>(*first), static_cast<Slot>(*last)});
    }
  }
  TRY(validate(owned));
  return owned;
}

Status validate(const Holdings& holdings) {
  int next = 0;
  for (const auto [first, last] : holdings.slots) {
    if (first < next || last < first || last >= kSlotCount)
      return fail("slots must be in order, and from 0 to {}", kSlotCount - 1);
    next = last + 2;
  }
  uint32_t previous = 0;
  for (const uint32_t database : holdings.databases) {
    if (database <= previous || database >= kDatabaseCount)
      return fail("databases must be in order, and from 1 to {}", kDatabaseCount - 1);
    previous = database;
  }
  return {};
}

}  // namespace picket::topology
