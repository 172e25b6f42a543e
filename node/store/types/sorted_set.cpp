#include "node/store/types/sorted_set.hpp"

#include <bit>
#include <cmath>

#include "common/base/check.hpp"
#include "node/store/journal.hpp"

namespace picket::node {
namespace {

// Packed, a member is followed by its score: an integer of up to 7 bytes, or else 8 of a double.

double score_in(std::string_view stored) {
  const int64_t word = bytes::integer_in(stored);
  return stored.size() == sizeof(double) ? std::bit_cast<double>(word) : static_cast<double>(word);
}

Scored take_scored(const ReversiblePacked& packed, size_t& offset) {
  return {packed.take(offset), score_in(packed.take(offset))};
}

void insert_scored(ReversiblePacked& packed, const Scored& value) {
  size_t offset = 0;
  for (size_t next = 0; next < packed.end() && take_scored(packed, next) < value;) offset = next;
  const bool whole = std::abs(value.score) < 0x1p55 && value.score == std::trunc(value.score);
  const auto word = whole ? static_cast<int64_t>(value.score) : std::bit_cast<int64_t>(value.score);
  const size_t width = whole ? bytes::integer_size(word) : sizeof(double);
  packed.insert(offset, {value.member, bytes::of_integer(word, width)});
}

/// Call before a member's score changes, or it comes or goes.
void note_score(const SortedSet& changed, std::string_view name) {
  Journal* journal = Journal::of(&changed);
  if (journal == nullptr) return;
  journal->add<SortedSet>(
      [member = std::string{name}, other = changed.score(name)](SortedSet& set) mutable {
        const std::optional<double> next = std::exchange(other, set.score(member));
        next ? set.set(member, *next, {}) : set.erase(member);
      });
}

}  // namespace

struct SortedSet::Index {
  bool set(const Scored& value) {
    const uint64_t hash = hash_bytes(value.member);
    if (SkipList::Node* node = table.find(value.member, hash)) {
      order.rescore(node, value.score);
      return false;
    }
    // The hash has a secret seed, so no client can choose the heights of its nodes.
    table.insert(order.insert(value, hash), hash);
    return true;
  }

  TableCursor defragment(TableCursor cursor) {
    if (cursor == 0) order.defragment_head();
    return table.defragment(cursor,
                            [this](SkipList::Node* node) { return order.defragment(node); });
  }

  SkipList order;
  Table<SkipList::Node> table;
};

SortedSet::SortedSet() = default;
SortedSet::SortedSet(SortedSet&& other) noexcept = default;
SortedSet::~SortedSet() = default;

std::string_view SortedSet::encoding() const { return form_.large() ? "skiplist" : "listpack"; }

size_t SortedSet::size() const {
  return form_.large() ? form_.large()->order.size() : form_.packed().size() / 2;
}

size_t SortedSet::memory_usage() const {
  const Index* index = form_.large();
  if (index == nullptr) return sizeof(SortedSet) + form_.packed().memory_usage();
  return sizeof(SortedSet) + sizeof(Index) + index->order.memory_usage() +
         index->table.bucket_bytes();
}

const RawTable* SortedSet::table() const { return form_.large() ? &form_.large()->table : nullptr; }

const SkipList* SortedSet::order() const { return form_.large() ? &form_.large()->order : nullptr; }

uint32_t SortedSet::defragment(uint32_t cursor) { return form_.defragment(cursor); }

std::unique_ptr<Object> SortedSet::clone() const {
  auto copy = std::make_unique<SortedSet>();
  if (form_.large()) {
    copy->unpack();
    Index& index = *copy->form_.large();
    walk(0, size(), Direction::Backward, [&](const Scored& value) { index.set(value); });
  } else {
    copy->form_.become(form_.packed());
  }
  return copy;
}

std::optional<double> SortedSet::score(std::string_view member) const {
  if (const Index* index = form_.large()) {
    const SkipList::Node* node = index->table.find(member);
    return node != nullptr ? std::optional{node->value().score} : std::nullopt;
  }
  size_t offset = form_.packed().find(member, 2);
  if (offset == form_.packed().end()) return std::nullopt;
  return take_scored(form_.packed(), offset).score;
}

size_t SortedSet::count_before(SkipList::Before before) const {
  if (const Index* index = form_.large()) return index->order.count_before(before);
  const ReversiblePacked& packed = form_.packed();
  size_t count = 0;
  for (size_t offset = 0; offset < packed.end() && before(take_scored(packed, offset));) ++count;
  return count;
}

void SortedSet::walk(size_t first, size_t count, Direction direction, Visit visit) const {
  if (count == 0) return;
  INVARIANT(first + count <= size());
  const bool forward = direction == Direction::Forward;
  if (const Index* index = form_.large()) {
    const SkipList::Node* node = index->order.at(forward ? first : first + count - 1);
    for (; count > 0; --count, node = forward ? node->next() : node->previous()) {
      visit(node->value());
    }
    return;
  }
  const ReversiblePacked& packed = form_.packed();
  for (size_t offset = packed.offset_of(2 * (forward ? first : first + count)); count-- > 0;) {
    if (forward) {
      visit(take_scored(packed, offset));
    } else {
      const double score = score_in(packed.take_previous(offset));
      visit({packed.take_previous(offset), score});
    }
  }
}

TableCursor SortedSet::scan(TableCursor cursor, Visit visit) const {
  if (const Index* index = form_.large()) {
    return index->table.scan(cursor, [visit](SkipList::Node* node) { visit(node->value()); });
  }
  for_each(visit);
  return 0;
}

void SortedSet::pick(Random& random, Visit visit) const {
  INVARIANT(size() > 0);
  if (const Index* index = form_.large()) return visit(index->table.pick(random)->value());
  walk(random.below(size()), 1, Direction::Forward, visit);
}

void SortedSet::reserve(size_t count, const ContainerLimits& limits) {
  if (!form_.large() && !limits.sorted_set.allows(count)) unpack();
}

bool SortedSet::set(std::string_view member, double score, const ContainerLimits& limits) {
  INVARIANT(!std::isnan(score));
  note_score(*this, member);
  if (Index* index = form_.large()) return index->set({member, score});
  const bool added = !erase(member);
  if (added && !limits.sorted_set.allows(size() + 1, member.size())) {
    unpack();
    return form_.large()->set({member, score});
  }
  insert_scored(form_.packed(), {member, score});
  return added;
}

bool SortedSet::erase(std::string_view member) {
  note_score(*this, member);
  if (Index* index = form_.large()) {
    SkipList::Node* node = index->table.find(member);
    if (node == nullptr) return false;
    index->table.erase(node);
    index->order.erase(node);
    return true;
  }
  const size_t offset = form_.packed().find(member, 2);
  if (offset == form_.packed().end()) return false;
  form_.packed().erase(offset, 2);
  return true;
}

void SortedSet::erase(size_t first, size_t count) {
  if (count == 0) return;
  INVARIANT(first + count <= size());
  if (Journal::of(this) != nullptr) {
    walk(first, count, Direction::Forward, [this](auto& gone) { note_score(*this, gone.member); });
  }
  if (Index* index = form_.large()) {
    index->order.erase(first, count, [index](SkipList::Node* node) { index->table.erase(node); });
  } else {
    form_.packed().erase(form_.packed().offset_of(2 * first), 2 * count);
  }
}

void SortedSet::unpack() {
  auto index = std::make_unique<Index>();
  walk(0, size(), Direction::Backward, [&](const Scored& value) { index->set(value); });
  form_.become(std::move(index));
}

}  // namespace picket::node
