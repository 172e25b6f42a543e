#pragma once

#include <optional>
#include <string_view>

#include "node/store/object.hpp"
#include "node/store/table.hpp"
#include "node/store/types/limits.hpp"
#include "node/store/types/packed.hpp"

namespace picket::node {

/// Fields with values and optional deadlines: packed in insertion order, or in a table. It does
/// not know the time, so a field is there until it is removed. Keyspace thread only.
///
/// Any change invalidates the views in a Field, and must not be given one.
class Hash final : public ObjectOf<Hash, Type::Hash> {
 public:
  struct Field {
    std::string_view name;
    std::string_view value;
    UnixMillis deadline = kNever;
  };
  using Visit = FunctionRef<void(const Field&)>;

  Hash();
  Hash(Hash&& other) noexcept;
  ~Hash() override;

  [[nodiscard]] std::string_view encoding() const override;
  [[nodiscard]] size_t size() const override;
  [[nodiscard]] size_t memory_usage() const override;
  [[nodiscard]] std::unique_ptr<Object> clone() const override;
  [[nodiscard]] bool keeps_journal() const override { return table() != nullptr; }
  uint32_t defragment(uint32_t cursor) override;
  [[nodiscard]] const RawTable* table() const override;
  /// Exact: kNever if and only if no field has a deadline.
  [[nodiscard]] UnixMillis next_field_deadline() const override;
  void expire_fields(UnixMillis now, size_t limit,
                     FunctionRef<void(std::string_view)> removing) override;
  /// How many fields have a deadline before `now`.
  [[nodiscard]] size_t count_expired(UnixMillis now) const;
  /// Whether all of them have, without counting those of a large hash.
  [[nodiscard]] bool is_all_expired(UnixMillis now) const;

  [[nodiscard]] std::optional<Field> find(std::string_view name) const;
  /// Visits a few fields, or all if packed, and returns the next cursor; see Table::scan(). If
  /// nothing changes between the calls, each field is visited exactly once.
  TableCursor scan(TableCursor cursor, Visit visit) const;
  void for_each(Visit visit) const;
  /// Visits one field at random. The hash must not be empty.
  void pick(Random& random, Visit visit) const;

  /// Takes the large form at once if `count` fields would need it.
  void reserve(size_t count, const ContainerLimits& limits);
  /// Sets both value and deadline. Returns whether the field is new.
  bool set(const Field& field, const ContainerLimits& limits);
  /// The field must be present.
  void set_deadline(std::string_view name, UnixMillis deadline);
  bool erase(std::string_view name);

 private:
  struct Item;
  struct Fields;

  /// The packed items of a field: name, value and, once any field has had one, a deadline.
  [[nodiscard]] size_t stride() const { return form_.packed().marked() ? 3 : 2; }
  Field take_packed(Packed::Offset& offset) const;
  void make_room_for_deadlines();
  void unpack();

  PackedOr<Packed, Fields> form_;
};

}  // namespace picket::node
