#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

namespace picket::node::json {

/// How many arrays and objects may enclose each other. It bounds every recursion over a value.
inline constexpr size_t kMaxDepth = 128;

/// From INT64_MIN to UINT64_MAX in a Value. The rest is room for arithmetic.
using Integer = __int128_t;

enum class Kind : uint8_t { Null, Boolean, Integer, Real, String, Array, Object };

/// Any JSON value, in one word. A real number is itself. Everything else hides in the bit patterns
/// of NaN: an integer of 48 bits, a string of up to six bytes, or the address of a block.
///
/// An object keeps its members in the order of their arrival. A small one has their names in its
/// own block, and a large one has an index. Changing a container may move its children, but
/// nothing else.
///
/// Invariant: numbers are finite, strings are UTF-8, and an object's names differ.
class Value {
 public:
  /// An object of more members fills the place of one that is erased with its last.
  static constexpr size_t kMostOrderedMembers = 128;

  /// Null.
  Value() = default;
  Value(Value&& other) noexcept : bits_(std::exchange(other.bits_, kNullBits)) {}
  Value& operator=(Value&& other) noexcept {
    Value taken{std::move(other)};
    std::swap(bits_, taken.bits_);
    return *this;
  }
  ~Value() {
    if (has_block()) release();
  }

  static Value of_boolean(bool boolean);
  static Value of_integer(Integer integer);
  static Value of_real(double real);
  static Value of_string(std::string_view string);
  /// These two take the values out of the span. Of members with one name, the last value counts.
  static Value of_elements(std::span<Value> elements);
  static Value of_members(std::span<Value> names_and_values);
  [[nodiscard]] Value clone() const;

  [[nodiscard]] Kind kind() const;
  [[nodiscard]] bool is(Kind wanted) const { return kind() == wanted; }
  [[nodiscard]] bool is_number() const { return is(Kind::Integer) || is(Kind::Real); }
  [[nodiscard]] bool is_container() const { return is(Kind::Array) || is(Kind::Object); }

  // Each of these is for its own kind.
  [[nodiscard]] bool boolean() const { return payload() != 0; }
  [[nodiscard]] Integer integer() const;
  [[nodiscard]] std::string_view string() const;
  /// Of either kind of number, exactly.
  [[nodiscard]] long double number() const;
  /// Of either kind of number, rounded.
  [[nodiscard]] double real() const;

  /// An array's elements, or the values of an object's members. Anything else has none.
  [[nodiscard]] std::span<const Value> children() const;
  [[nodiscard]] size_t size() const { return children().size(); }
  /// Of an object's member.
  [[nodiscard]] std::string_view name(size_t position) const;
  /// Null unless this is an object with such a member.
  [[nodiscard]] const Value* find(std::string_view name) const;
  [[nodiscard]] size_t position_of(const Value& child) const { return &child - children().data(); }

  /// For an array. It takes the values out of the span.
  void insert(size_t position, std::span<Value> elements);
  /// For an object that has no such member.
  void add(std::string_view name, Value value);
  /// For either container. The positions ascend.
  void erase(std::span<const size_t> positions);

  /// The bytes that it has allocated, without what its children have. Takes constant time.
  [[nodiscard]] size_t own_memory() const;
  /// Moves its own block out of a slab with gaps.
  void defragment();
  /// The same for the name of an object's member.
  void defragment_name(size_t position);

 private:
  struct Block;
  class Index;
  /// The first five have a block, unless they are empty. A short string adds its length.
  enum Tag : uint16_t {
    kLargeInteger = 0xfff0,
    kString,
    kArray,
    kPackedObject,
    kIndexedObject,
    kNull,
    kBoolean,
    kSmallInteger,
    kShortString,
  };
  static constexpr int kPayloadBits = 48;
  static constexpr uint64_t kPayloadMask = (uint64_t{1} << kPayloadBits) - 1;
  static constexpr uint64_t kNullBits = uint64_t{kNull} << kPayloadBits;

  Value(unsigned tag, uint64_t payload) : bits_(uint64_t{tag} << kPayloadBits | payload) {}
  static Value owning(Tag tag, const void* block);
  /// The names must differ. It takes the values.
  static Value object_of(std::span<const std::string_view> names, std::span<Value> values);

  [[nodiscard]] unsigned tag() const { return bits_ >> kPayloadBits; }
  [[nodiscard]] uint64_t payload() const { return bits_ & kPayloadMask; }
  [[nodiscard]] bool has_block() const {
    return tag() >= kLargeInteger && tag() <= kIndexedObject && payload() != 0;
  }
  template <class T>
  [[nodiscard]] T* block() const {
    return reinterpret_cast<T*>(payload());
  }
  /// Of any block but an Index.
  [[nodiscard]] size_t block_size() const;
  std::span<Value> own_children();
  void set_capacity(size_t capacity);
  void release();

  uint64_t bits_ = kNullBits;
};

/// Whether 1 equals 1.0.
enum class Numbers : uint8_t { ByValue, ByKindAndValue };

/// The order of members does not matter. It adds to `work` about one for each value that it reads.
bool equal(const Value& first, const Value& second, Numbers numbers, uint64_t& work);

/// How many containers enclose each other in it: 0 for a string, 1 for `[]`.
size_t height_of(const Value& value);

}  // namespace picket::node::json
