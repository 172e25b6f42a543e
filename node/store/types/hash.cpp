#include "node/store/types/hash.hpp"

#include <algorithm>
#include <set>

#include "common/base/check.hpp"
#include "node/store/journal.hpp"
#include "node/store/slabs.hpp"

namespace picket::node {
namespace {

/// A view of `deadline` as it is stored: no bytes at all for kNever.
std::string_view deadline_bytes(const UnixMillis& deadline) {
  return bytes::of_integer(deadline, deadline == kNever ? 0 : bytes::integer_size(deadline));
}

UnixMillis deadline_in(std::string_view stored) {
  return stored.empty() ? kNever : bytes::integer_in(stored);
}

/// Call before a field changes.
void note_field(const Hash& changed, std::string_view field_name) {
  Journal* journal = Journal::of(&changed);
  if (journal == nullptr) return;
  using Content = std::optional<std::pair<std::string, UnixMillis>>;
  const auto read = [](const Hash& hash, std::string_view name) {
    const std::optional<Hash::Field> field = hash.find(name);
    return field ? Content{{std::string{field->value}, field->deadline}} : std::nullopt;
  };
  journal->add<Hash>([read, name = std::string{field_name},
                      other = read(changed, field_name)](Hash& hash) mutable {
    const Content next = std::exchange(other, read(hash, name));
    next ? hash.set({name, next->first, next->second}, {}) : hash.erase(name);
  });
}

}  // namespace

/// Three texts in one allocation: name, value and deadline.
struct Hash::Item {
  static size_t size_of(const Field& field) {
    return bytes::text_size(field.name) + bytes::text_size(field.value) +
           bytes::text_size(deadline_bytes(field.deadline));
  }

  [[nodiscard]] std::string_view key() const {
    return bytes::text_at(reinterpret_cast<const char*>(this));
  }
  [[nodiscard]] Field read() const {
    const std::string_view name = key();
    const std::string_view value = bytes::text_at(name.end());
    return {name, value, deadline_in(bytes::text_at(value.end()))};
  }
  void write(const Field& field) {
    char* out = bytes::put_text(reinterpret_cast<char*>(this), field.name);
    bytes::put_text(bytes::put_text(out, field.value), deadline_bytes(field.deadline));
  }
};

struct Hash::Fields {
  /// A null item comes before all others of its time.
  using Due = std::pair<UnixMillis, Item*>;
  /// Ties go by name, so that nothing depends on where an item lies.
  struct Sooner {
    bool operator()(const Due& one, const Due& other) const {
      if (one.first != other.first) return one.first < other.first;
      return other.second != nullptr &&
             (one.second == nullptr || one.second->key() < other.second->key());
    }
  };

  ~Fields() {
    table.for_each([](Item* item) { slabs::release(item, Item::size_of(item->read())); });
  }

  /// `field` may view the item that it replaces, unless the two are alike in size and deadline.
  bool set(const Field& field) {
    const uint64_t hash = hash_bytes(field.name);
    Item* old = table.find(field.name, hash);
    if (old != nullptr) {
      const Field before = old->read();
      if (before.value.size() == field.value.size() && before.deadline == field.deadline) {
        old->write(field);
        return false;
      }
    }
    Item* item = new (slabs::allocate(Item::size_of(field))) Item;
    item->write(field);
    item_bytes += slabs::footprint(item, Item::size_of(field));
    if (old == nullptr) {
      table.insert(item, hash);
    } else {
      table.replace(old, item, hash);
      release(old);
    }
    if (field.deadline != kNever) by_deadline.emplace(field.deadline, item);
    return old == nullptr;
  }

  void erase(Item* item) {
    table.erase(item);
    release(item);
  }

  void release(Item* item) {
    if (!by_deadline.empty()) by_deadline.erase({item->read().deadline, item});
    const size_t size = Item::size_of(item->read());
    item_bytes -= slabs::footprint(item, size);
    slabs::release(item, size);
  }

  TableCursor defragment(TableCursor cursor) {
    return table.defragment(cursor, [this](Item* item) {
      const Field field = item->read();
      const size_t size = Item::size_of(field);
      if (!slabs::should_move(item, size)) return item;
      auto due = by_deadline.extract({field.deadline, item});
      auto* moved = static_cast<Item*>(slabs::move(item, size));
      if (due) due.value().second = moved;
      by_deadline.insert(std::move(due));
      return moved;
    });
  }

  Table<Item> table;
  std::set<Due, Sooner> by_deadline;
  size_t item_bytes = 0;
};

Hash::Hash() = default;
Hash::Hash(Hash&& other) noexcept = default;
Hash::~Hash() = default;

std::string_view Hash::encoding() const {
  if (form_.large()) return "hashtable";
  return form_.packed().marked() ? "listpackex" : "listpack";
}

size_t Hash::size() const {
  return form_.large() ? form_.large()->table.size() : form_.packed().size() / stride();
}

size_t Hash::memory_usage() const {
  constexpr size_t kTreeNodeBytes = 48;
  const Fields* fields = form_.large();
  if (fields == nullptr) return sizeof(Hash) + form_.packed().memory_usage();
  return sizeof(Hash) + sizeof(Fields) + fields->table.bucket_bytes() + fields->item_bytes +
         fields->by_deadline.size() * kTreeNodeBytes;
}

const RawTable* Hash::table() const { return form_.large() ? &form_.large()->table : nullptr; }

uint32_t Hash::defragment(uint32_t cursor) { return form_.defragment(cursor); }

std::unique_ptr<Object> Hash::clone() const {
  auto copy = std::make_unique<Hash>();
  if (form_.large()) {
    copy->unpack();
    for_each([&](const Field& field) { copy->form_.large()->set(field); });
  } else {
    copy->form_.become(form_.packed());
  }
  return copy;
}

UnixMillis Hash::next_field_deadline() const {
  if (const Fields* fields = form_.large()) {
    return fields->by_deadline.empty() ? kNever : fields->by_deadline.begin()->first;
  }
  UnixMillis earliest = kNever;
  if (form_.packed().marked()) {
    for_each([&](const Field& field) { earliest = std::min(earliest, field.deadline); });
  }
  return earliest;
}

void Hash::expire_fields(UnixMillis now, size_t limit,
                         FunctionRef<void(std::string_view)> removing) {
  if (Fields* fields = form_.large()) {
    for (; limit > 0 && next_field_deadline() < now; --limit) {
      Item* item = fields->by_deadline.begin()->second;
      removing(item->key());
      note_field(*this, item->key());
      fields->erase(item);
    }
    return;
  }
  for (Packed::Offset offset = 0; limit > 0 && offset < form_.packed().end();) {
    const Packed::Offset start = offset;
    const Field field = take_packed(offset);
    if (field.deadline >= now) continue;
    removing(field.name);
    form_.packed().erase(start, stride());
    offset = start;
    --limit;
  }
}

size_t Hash::count_expired(UnixMillis now) const {
  if (const Fields* fields = form_.large()) {
    const auto& deadlines = fields->by_deadline;
    return std::distance(deadlines.begin(), deadlines.lower_bound({now, nullptr}));
  }
  size_t count = 0;
  if (next_field_deadline() < now) {
    for_each([&](const Field& field) { count += field.deadline < now; });
  }
  return count;
}

bool Hash::is_all_expired(UnixMillis now) const {
  if (next_field_deadline() >= now) return false;
  const Fields* fields = form_.large();
  if (fields == nullptr) return count_expired(now) == size();
  const auto& deadlines = fields->by_deadline;
  return deadlines.size() == size() && deadlines.lower_bound({now, nullptr}) == deadlines.end();
}

std::optional<Hash::Field> Hash::find(std::string_view name) const {
  if (const Fields* fields = form_.large()) {
    const Item* item = fields->table.find(name);
    return item != nullptr ? std::optional{item->read()} : std::nullopt;
  }
  Packed::Offset offset = form_.packed().find(name, stride());
  return offset != form_.packed().end() ? std::optional{take_packed(offset)} : std::nullopt;
}

TableCursor Hash::scan(TableCursor cursor, Visit visit) const {
  if (const Fields* fields = form_.large()) {
    return fields->table.scan(cursor, [visit](Item* item) { visit(item->read()); });
  }
  for (Packed::Offset offset = 0; offset < form_.packed().end();) visit(take_packed(offset));
  return 0;
}

void Hash::for_each(Visit visit) const {
  for (TableCursor cursor = scan(0, visit); cursor != 0;) cursor = scan(cursor, visit);
}

void Hash::pick(Random& random, Visit visit) const {
  INVARIANT(size() > 0);
  if (const Fields* fields = form_.large()) return visit(fields->table.pick(random)->read());
  Packed::Offset offset = form_.packed().offset_of(random.below(size()) * stride());
  visit(take_packed(offset));
}

void Hash::reserve(size_t count, const ContainerLimits& limits) {
  if (!form_.large() && !limits.hash.allows(count)) unpack();
}

bool Hash::set(const Field& field, const ContainerLimits& limits) {
  note_field(*this, field.name);
  if (Fields* fields = form_.large()) return fields->set(field);
  if (field.deadline != kNever) make_room_for_deadlines();

  Packed& packed = form_.packed();
  const Packed::Offset offset = packed.find(field.name, stride());
  const bool added = offset == packed.end();
  if (!limits.hash.allows(size() + added, std::max(field.name.size(), field.value.size()))) {
    unpack();
    return form_.large()->set(field);
  }
  if (packed.marked()) {
    packed.replace(offset, added ? 0 : 3,
                   {field.name, field.value, deadline_bytes(field.deadline)});
  } else {
    packed.replace(offset, added ? 0 : 2, {field.name, field.value});
  }
  return added;
}

void Hash::set_deadline(std::string_view name, UnixMillis deadline) {
  const std::optional<Field> field = find(name);
  INVARIANT(field.has_value());
  if (field->deadline == deadline) return;
  note_field(*this, name);
  if (Fields* fields = form_.large()) {
    fields->set({name, field->value, deadline});
    return;
  }
  make_room_for_deadlines();
  Packed& packed = form_.packed();
  packed.replace(packed.skip(packed.find(name, 3), 2), 1, {deadline_bytes(deadline)});
}

bool Hash::erase(std::string_view name) {
  note_field(*this, name);
  if (Fields* fields = form_.large()) {
    Item* item = fields->table.find(name);
    if (item != nullptr) fields->erase(item);
    return item != nullptr;
  }
  const Packed::Offset offset = form_.packed().find(name, stride());
  if (offset == form_.packed().end()) return false;
  form_.packed().erase(offset, stride());
  return true;
}

Hash::Field Hash::take_packed(Packed::Offset& offset) const {
  const Packed& packed = form_.packed();
  return {packed.take(offset), packed.take(offset),
          packed.marked() ? deadline_in(packed.take(offset)) : kNever};
}

void Hash::make_room_for_deadlines() {
  if (form_.packed().marked()) return;
  Packed wider;
  wider.mark();
  for_each([&](const Field& field) { wider.append({field.name, field.value, ""}); });
  form_.become(std::move(wider));
}

void Hash::unpack() {
  auto fields = std::make_unique<Fields>();
  for_each([&](const Field& field) { fields->set(field); });
  form_.become(std::move(fields));
}

}  // namespace picket::node
