#include "node/store/types/json/value.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <vector>

#include <boost/container/static_vector.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "common/base/check.hpp"
#include "common/base/hash.hpp"
#include "node/store/slabs.hpp"
#include "node/store/types/bytes.hpp"

namespace picket::node::json {
namespace {

constexpr size_t kLongestShortString = 6;
constexpr size_t kMostPackedNameBytes = 4096;

// Of a small object, and of one more member.
using Names = boost::container::static_vector<std::string_view, Value::kMostOrderedMembers + 1>;
using Values = boost::container::static_vector<Value, Value::kMostOrderedMembers + 1>;

/// Closes the gaps at `positions`, which ascend. Returns how many items are left, at the front.
template <class Item>
size_t close_gaps(std::span<Item> items, std::span<const size_t> positions) {
  size_t kept = positions.front();
  for (size_t at = kept; at < items.size(); ++at) {
    if (!positions.empty() && positions.front() == at) {
      items[at] = {};
      positions = positions.subspan(1);
    } else {
      items[kept++] = std::move(items[at]);
    }
  }
  return kept;
}

}  // namespace

/// Of an array:         size | capacity   | values, and room for more
/// Of a packed object:  size | name bytes | values | where each name ends | names
struct Value::Block {
  Value* values() { return reinterpret_cast<Value*>(this + 1); }
  uint16_t* name_ends() { return reinterpret_cast<uint16_t*>(values() + size); }
  char* names() { return reinterpret_cast<char*>(name_ends() + size); }
  std::string_view name(size_t position) {
    const size_t start = position == 0 ? 0 : name_ends()[position - 1];
    return {names() + start, name_ends()[position] - start};
  }

  static size_t bytes_of_array(size_t capacity) { return sizeof(Block) + capacity * sizeof(Value); }
  static size_t bytes_of_object(size_t size, size_t name_bytes) {
    return bytes_of_array(size) + size * sizeof(uint16_t) + name_bytes;
  }

  uint32_t size;
  uint32_t room;
};

/// A large object: its members in order, and their positions in a set that is searched by name.
class Value::Index {
 public:
  explicit Index(size_t expected) : positions_(expected, ByName{this}, ByName{this}) {
    names.reserve(expected);
    values.reserve(expected);
  }
  Index(const Index&) = delete;

  [[nodiscard]] Value* find(std::string_view name) {
    const auto found = positions_.find(name);
    return found != positions_.end() ? &values[*found] : nullptr;
  }

  void add(Value name, Value value) {
    name_memory_ += name.own_memory();
    names.push_back(std::move(name));
    values.push_back(std::move(value));
    positions_.insert(static_cast<uint32_t>(names.size() - 1));
  }

  void replace_with_last(uint32_t position) {
    const auto last = static_cast<uint32_t>(names.size() - 1);
    positions_.erase(position);
    positions_.erase(last);
    name_memory_ -= names[position].own_memory();
    names[position] = std::move(names.back());
    values[position] = std::move(values.back());
    names.pop_back();
    values.pop_back();
    if (position != last) positions_.insert(position);
  }

  [[nodiscard]] size_t memory() const {
    return sizeof *this + (names.capacity() + values.capacity()) * sizeof(Value) + name_memory_ +
           positions_.bucket_count() * (sizeof(uint32_t) + 1);
  }

  std::vector<Value> names;
  std::vector<Value> values;

 private:
  /// Both the hash and the equality.
  struct ByName {
    using is_transparent = void;

    static std::string_view text(std::string_view name) { return name; }
    [[nodiscard]] std::string_view text(uint32_t at) const { return index->names[at].string(); }
    size_t operator()(auto member) const { return hash_bytes(text(member)); }
    bool operator()(auto one, auto other) const { return text(one) == text(other); }

    const Index* index;
  };

  boost::unordered_flat_set<uint32_t, ByName, ByName> positions_;
  size_t name_memory_ = 0;
};

Value Value::owning(Tag tag, const void* block) {
  const auto address = reinterpret_cast<uintptr_t>(block);
  INVARIANT(address <= kPayloadMask);
  return {tag, address};
}

Value Value::of_boolean(bool boolean) { return {kBoolean, boolean ? 1U : 0U}; }

Value Value::of_integer(Integer integer) {
  constexpr Integer kBound = Integer{1} << (kPayloadBits - 1);
  if (integer >= -kBound && integer < kBound) {
    return {kSmallInteger, static_cast<uint64_t>(integer) & kPayloadMask};
  }
  return owning(kLargeInteger,
                std::memcpy(slabs::allocate(sizeof integer), &integer, sizeof integer));
}

Value Value::of_real(double real) {
  Value value;
  value.bits_ = std::bit_cast<uint64_t>(real);
  INVARIANT(value.tag() < kLargeInteger);
  return value;
}

Value Value::of_string(std::string_view string) {
  if (string.size() <= kLongestShortString) {
    uint64_t letters = 0;
    string.copy(reinterpret_cast<char*>(&letters), kLongestShortString);
    return {kShortString + static_cast<unsigned>(string.size()), letters};
  }
  auto* block = static_cast<char*>(slabs::allocate(bytes::text_size(string)));
  bytes::put_text(block, string);
  return owning(kString, block);
}

Value Value::of_elements(std::span<Value> elements) {
  Value array{kArray, 0};
  array.insert(0, elements);
  return array;
}

Value Value::of_members(std::span<Value> names_and_values) {
  const size_t count = names_and_values.size() / 2;
  if (count > kMostOrderedMembers) {
    auto* index = new Index{count};
    for (size_t at = 0; at < names_and_values.size(); at += 2) {
      if (Value* earlier = index->find(names_and_values[at].string())) {
        *earlier = std::move(names_and_values[at + 1]);
      } else {
        index->add(std::move(names_and_values[at]), std::move(names_and_values[at + 1]));
      }
    }
    return owning(kIndexedObject, index);
  }
  Names names;
  Values values;
  for (size_t at = 0; at < names_and_values.size(); at += 2) {
    const std::string_view name = names_and_values[at].string();
    const size_t position = std::find(names.begin(), names.end(), name) - names.begin();
    if (position == names.size()) {
      names.push_back(name);
      values.emplace_back();
    }
    values[position] = std::move(names_and_values[at + 1]);
  }
  return object_of({names.data(), names.size()}, {values.data(), values.size()});
}

Value Value::object_of(std::span<const std::string_view> names, std::span<Value> values) {
  if (names.empty()) return {kPackedObject, 0};
  size_t name_bytes = 0;
  for (const std::string_view name : names) name_bytes += name.size();
  if (names.size() > kMostOrderedMembers || name_bytes > kMostPackedNameBytes) {
    auto* index = new Index{names.size()};
    for (size_t at = 0; at < names.size(); ++at) {
      index->add(of_string(names[at]), std::move(values[at]));
    }
    return owning(kIndexedObject, index);
  }
  auto* block = new (slabs::allocate(Block::bytes_of_object(names.size(), name_bytes)))
      Block{static_cast<uint32_t>(names.size()), static_cast<uint32_t>(name_bytes)};
  std::uninitialized_move(values.begin(), values.end(), block->values());
  size_t end = 0;
  for (size_t at = 0; at < names.size(); ++at) {
    end += names[at].copy(block->names() + end, names[at].size());
    block->name_ends()[at] = static_cast<uint16_t>(end);
  }
  return owning(kPackedObject, block);
}

Value Value::clone() const {
  if (!has_block()) return {tag(), payload()};
  if (tag() == kLargeInteger) return of_integer(integer());
  if (tag() == kString) return of_string(string());
  std::vector<std::string_view> names;
  std::vector<Value> copies;
  copies.reserve(size());
  for (const Value& child : children()) {
    if (tag() != kArray) names.push_back(name(copies.size()));
    copies.push_back(child.clone());
  }
  return tag() == kArray ? of_elements(copies) : object_of(names, copies);
}

void Value::release() {
  if (tag() == kIndexedObject) {
    delete block<Index>();
    return;
  }
  std::ranges::destroy(own_children());
  slabs::release(block<void>(), block_size());
}

Kind Value::kind() const {
  switch (tag()) {
    case kNull:
      return Kind::Null;
    case kBoolean:
      return Kind::Boolean;
    case kSmallInteger:
    case kLargeInteger:
      return Kind::Integer;
    case kArray:
      return Kind::Array;
    case kPackedObject:
    case kIndexedObject:
      return Kind::Object;
    default:
      return tag() < kLargeInteger ? Kind::Real : Kind::String;
  }
}

Integer Value::integer() const {
  constexpr int kTagBits = 64 - kPayloadBits;
  if (tag() == kSmallInteger) return static_cast<int64_t>(bits_ << kTagBits) >> kTagBits;
  Integer large = 0;
  std::memcpy(&large, block<void>(), sizeof large);
  return large;
}

std::string_view Value::string() const {
  if (tag() == kString) return bytes::text_at(block<char>());
  return {reinterpret_cast<const char*>(&bits_), tag() - kShortString};
}

long double Value::number() const {
  return is(Kind::Real) ? std::bit_cast<double>(bits_) : static_cast<long double>(integer());
}

double Value::real() const { return static_cast<double>(number()); }

std::span<Value> Value::own_children() {
  if (tag() == kIndexedObject) return block<Index>()->values;
  if ((tag() != kArray && tag() != kPackedObject) || !has_block()) return {};
  return {block<Block>()->values(), block<Block>()->size};
}

std::span<const Value> Value::children() const { return const_cast<Value*>(this)->own_children(); }

std::string_view Value::name(size_t position) const {
  return tag() == kIndexedObject ? block<Index>()->names[position].string()
                                 : block<Block>()->name(position);
}

const Value* Value::find(std::string_view name) const {
  if (tag() == kIndexedObject) return block<Index>()->find(name);
  if (tag() != kPackedObject || !has_block()) return nullptr;
  Block& packed = *block<Block>();
  for (size_t position = 0; position < packed.size; ++position) {
    if (packed.name(position) == name) return packed.values() + position;
  }
  return nullptr;
}

void Value::set_capacity(size_t capacity) {
  if (capacity == 0) {
    *this = {kArray, 0};
    return;
  }
  auto* moved = new (slabs::allocate(Block::bytes_of_array(capacity)))
      Block{static_cast<uint32_t>(size()), static_cast<uint32_t>(capacity)};
  const std::span<Value> elements = own_children();
  std::uninitialized_move(elements.begin(), elements.end(), moved->values());
  *this = owning(kArray, moved);
}

void Value::insert(size_t position, std::span<Value> elements) {
  if (elements.empty()) return;
  const size_t before = size();
  const size_t after = before + elements.size();
  if (!has_block() || after > block<Block>()->room) set_capacity(std::max(after, before * 3 / 2));
  Value* values = block<Block>()->values();
  std::uninitialized_default_construct(values + before, values + after);
  std::move_backward(values + position, values + before, values + after);
  std::ranges::move(elements, values + position);
  block<Block>()->size = static_cast<uint32_t>(after);
}

void Value::add(std::string_view new_name, Value value) {
  if (tag() == kIndexedObject) return block<Index>()->add(of_string(new_name), std::move(value));
  Names names;
  Values values;
  for (Value& child : own_children()) {
    names.push_back(name(values.size()));
    values.push_back(std::move(child));
  }
  names.push_back(new_name);
  values.push_back(std::move(value));
  *this = object_of({names.data(), names.size()}, {values.data(), values.size()});
}

void Value::erase(std::span<const size_t> positions) {
  // What becomes of the order depends on the size alone, and not on the form, which copies of an
  // object need not share.
  for (; is(Kind::Object) && size() > kMostOrderedMembers && !positions.empty();
       positions = positions.first(positions.size() - 1)) {
    block<Index>()->replace_with_last(static_cast<uint32_t>(positions.back()));
  }
  if (positions.empty()) return;
  const size_t kept = close_gaps(own_children(), positions);
  if (tag() == kArray) {
    block<Block>()->size = static_cast<uint32_t>(kept);
    if (kept <= block<Block>()->room / 4) set_capacity(kept);
    return;
  }
  Names names;
  for (size_t position = 0; position < size(); ++position) names.push_back(name(position));
  close_gaps<std::string_view>({names.data(), names.size()}, positions);
  *this = object_of({names.data(), kept}, own_children().first(kept));
}

size_t Value::block_size() const {
  if (tag() == kLargeInteger) return sizeof(Integer);
  if (tag() == kString) return bytes::text_size(string());
  const Block& head = *block<Block>();
  return tag() == kArray ? Block::bytes_of_array(head.room)
                         : Block::bytes_of_object(head.size, head.room);
}

size_t Value::own_memory() const {
  if (!has_block()) return 0;
  if (tag() == kIndexedObject) return block<Index>()->memory();
  return slabs::footprint(block<void>(), block_size());
}

void Value::defragment() {
  if (!has_block() || tag() == kIndexedObject) return;
  const auto moved = reinterpret_cast<uintptr_t>(slabs::defragment(block<char>(), block_size()));
  bits_ = (bits_ & ~kPayloadMask) | moved;
}

void Value::defragment_name(size_t position) {
  if (tag() == kIndexedObject) block<Index>()->names[position].defragment();
}

bool equal(const Value& first, const Value& second, Numbers numbers, uint64_t& work) {
  ++work;
  if (first.is_number() && second.is_number()) {
    return first.number() == second.number() &&
           (numbers == Numbers::ByValue || first.kind() == second.kind());
  }
  if (first.kind() != second.kind() || first.size() != second.size()) return false;
  if (first.is(Kind::Boolean)) return first.boolean() == second.boolean();
  if (first.is(Kind::String)) {
    work += std::min(first.string().size(), second.string().size()) / 256;
    return first.string() == second.string();
  }
  for (size_t at = 0; at < first.size(); ++at) {
    if (first.is(Kind::Object)) work += first.name(at).size() / 256;
    const Value* other =
        first.is(Kind::Array) ? &second.children()[at] : second.find(first.name(at));
    if (other == nullptr || !equal(first.children()[at], *other, numbers, work)) return false;
  }
  return true;
}

size_t height_of(const Value& value) {
  size_t below = 0;
  for (const Value& child : value.children()) below = std::max(below, height_of(child));
  return value.is_container() ? below + 1 : 0;
}

}  // namespace picket::node::json
