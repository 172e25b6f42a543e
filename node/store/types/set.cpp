#include "node/store/types/set.hpp"

#include "common/base/check.hpp"
#include "common/base/numbers.hpp"
#include "node/store/journal.hpp"
#include "node/store/slabs.hpp"

namespace picket::node {
namespace {

size_t integer_width(const Packed& integers) {
  return integers.size() > 0 ? integers.at(0).size() : 0;
}

/// The offset of the first integer that is at least `value`. Equal widths allow a binary search.
Packed::Offset integer_lower_bound(const Packed& integers, int64_t value) {
  const size_t step = Packed::footprint(integer_width(integers));
  size_t low = 0;
  for (size_t high = integers.size(); low < high;) {
    const size_t middle = (low + high) / 2;
    if (bytes::integer_in(integers.at(middle * step)) < value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low * step;
}

bool allows_integers(size_t count, const ContainerLimits& limits) {
  return PackLimit{.entries = limits.integer_set_entries}.allows(count);
}

/// Call before a member is added, or removed if `present`.
void note_membership(const Set& changed, std::string_view name, bool present) {
  Journal* journal = Journal::of(&changed);
  if (journal == nullptr || changed.contains(name) != present) return;
  journal->add<Set>([member = std::string{name}](Set& set) {
    if (!set.erase(member)) set.add(member, {});
  });
}

}  // namespace

/// One text.
struct Set::Item {
  [[nodiscard]] std::string_view key() const {
    return bytes::text_at(reinterpret_cast<const char*>(this));
  }
  [[nodiscard]] size_t size() const { return bytes::text_size(key()); }
};

struct Set::Members {
  ~Members() {
    table.for_each([](Item* item) { slabs::release(item, item->size()); });
  }

  bool add(std::string_view member) {
    const uint64_t hash = hash_bytes(member);
    if (table.find(member, hash) != nullptr) return false;
    Item* item = new (slabs::allocate(bytes::text_size(member))) Item;
    bytes::put_text(reinterpret_cast<char*>(item), member);
    item_bytes += slabs::footprint(item, item->size());
    table.insert(item, hash);
    return true;
  }

  bool erase(std::string_view member) {
    const uint64_t hash = hash_bytes(member);
    Item* item = table.find(member, hash);
    if (item == nullptr) return false;
    table.erase(item, hash);
    item_bytes -= slabs::footprint(item, item->size());
    slabs::release(item, item->size());
    return true;
  }

  TableCursor defragment(TableCursor cursor) {
    return table.defragment(cursor,
                            [](Item* item) { return slabs::defragment(item, item->size()); });
  }

  Table<Item> table;
  size_t item_bytes = 0;
};

Set::Set() = default;
Set::Set(Set&& other) noexcept = default;
Set::~Set() = default;

std::string_view Set::encoding() const {
  if (form_.large()) return "hashtable";
  return holds_integers() ? "intset" : "listpack";
}

size_t Set::size() const {
  return form_.large() ? form_.large()->table.size() : form_.packed().size();
}

size_t Set::memory_usage() const {
  const Members* members = form_.large();
  if (members == nullptr) return sizeof(Set) + form_.packed().memory_usage();
  return sizeof(Set) + sizeof(Members) + members->table.bucket_bytes() + members->item_bytes;
}

const RawTable* Set::table() const { return form_.large() ? &form_.large()->table : nullptr; }

uint32_t Set::defragment(uint32_t cursor) { return form_.defragment(cursor); }

std::unique_ptr<Object> Set::clone() const {
  auto copy = std::make_unique<Set>();
  if (form_.large()) {
    copy->unpack();
    for_each([&](std::string_view member) { copy->form_.large()->add(member); });
  } else {
    copy->form_.become(form_.packed());
  }
  return copy;
}

bool Set::contains(std::string_view member) const {
  if (const Members* members = form_.large()) return members->table.find(member) != nullptr;
  return find_packed(member) != form_.packed().end();
}

TableCursor Set::scan(TableCursor cursor, Visit visit) const {
  if (const Members* members = form_.large()) {
    return members->table.scan(cursor, [visit](Item* item) { visit(item->key()); });
  }
  const Packed& packed = form_.packed();
  for (Packed::Offset offset = 0; offset < packed.end();) visit_packed(packed.take(offset), visit);
  return 0;
}

void Set::for_each(Visit visit) const {
  for (TableCursor cursor = scan(0, visit); cursor != 0;) cursor = scan(cursor, visit);
}

void Set::pick(Random& random, Visit visit) const {
  INVARIANT(size() > 0);
  if (const Members* members = form_.large()) return visit(members->table.pick(random)->key());
  const Packed& packed = form_.packed();
  const size_t index = random.below(size());
  const Packed::Offset offset =
      holds_integers() ? index * Packed::footprint(integer_width(packed)) : packed.offset_of(index);
  visit_packed(packed.at(offset), visit);
}

void Set::reserve(size_t count, const ContainerLimits& limits) {
  if (form_.large() || (holds_integers() && allows_integers(count, limits))) return;
  if (holds_integers() && size() == 0) form_.packed().mark();
  if (holds_integers() || !limits.set.allows(count)) unpack();
}

bool Set::add(std::string_view member, const ContainerLimits& limits) {
  note_membership(*this, member, false);
  if (Members* members = form_.large()) return members->add(member);
  if (contains(member)) return false;

  if (holds_integers()) {
    const std::optional<int64_t> value = to_integer(member);
    if (value && allows_integers(size() + 1, limits)) {
      add_integer(*value);
      return true;
    }
    value ? unpack() : repack_as_text(limits);
  }
  if (!form_.large() && !limits.set.allows(size() + 1, member.size())) unpack();
  if (Members* members = form_.large()) return members->add(member);
  form_.packed().append({member});
  return true;
}

bool Set::erase(std::string_view member) {
  note_membership(*this, member, true);
  if (Members* members = form_.large()) return members->erase(member);
  const Packed::Offset offset = find_packed(member);
  if (offset == form_.packed().end()) return false;
  form_.packed().erase(offset, 1);
  return true;
}

Packed::Offset Set::find_packed(std::string_view member) const {
  const Packed& packed = form_.packed();
  if (!holds_integers()) return packed.find(member);
  const std::optional<int64_t> value = to_integer(member);
  const Packed::Offset offset = value ? integer_lower_bound(packed, *value) : packed.end();
  const bool found = offset != packed.end() && bytes::integer_in(packed.at(offset)) == value;
  return found ? offset : packed.end();
}

void Set::visit_packed(std::string_view item, Visit visit) const {
  holds_integers() ? visit(NumberText{bytes::integer_in(item)}) : visit(item);
}

void Set::add_integer(int64_t value) {
  Packed& packed = form_.packed();
  const size_t width = std::max(integer_width(packed), bytes::integer_size(value));
  if (width > integer_width(packed)) {
    Packed wider;
    for (Packed::Offset offset = 0; offset < packed.end();) {
      wider.append({bytes::of_integer(bytes::integer_in(packed.take(offset)), width)});
    }
    packed = std::move(wider);
  }
  packed.insert(integer_lower_bound(packed, value), {bytes::of_integer(value, width)});
}

void Set::repack_as_text(const ContainerLimits& limits) {
  Packed text;
  text.mark();
  size_t longest = 0;
  for_each([&](std::string_view member) {
    text.append({member});
    longest = std::max(longest, member.size());
  });
  limits.set.allows(size(), longest) ? form_.become(std::move(text)) : unpack();
}

void Set::unpack() {
  auto members = std::make_unique<Members>();
  for_each([&](std::string_view member) { members->add(member); });
  form_.become(std::move(members));
}

}  // namespace picket::node
