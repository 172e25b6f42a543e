#pragma once

#include <memory>
#include <span>
#include <string>

#include "common/base/result.hpp"
#include "node/store/object.hpp"
#include "node/store/types/json/value.hpp"

namespace picket::node::json {

/// What a value amounts to, with all that it holds.
struct Weight {
  Weight& operator+=(const Weight& other);
  Weight& operator-=(const Weight& other);
  bool operator==(const Weight&) const = default;

  size_t values = 0;
  size_t text = 0;    ///< The bytes that a Printer without a style writes.
  size_t memory = 0;  ///< Unlike the other two, it may differ between copies.
};

Weight weight_of(const Value& value);

/// The value of a JSON key. A change costs what it adds and removes, however large the rest is.
/// Invariant: weight() is that of root(), whose height is at most kMaxDepth.
class Document final : public ObjectOf<Document, Type::Json> {
 public:
  static constexpr size_t kMaxText = size_t{512} << 20;

  explicit Document(Value root) : root_(std::move(root)), weight_(weight_of(root_)) {}

  [[nodiscard]] const Value& root() const { return root_; }
  [[nodiscard]] const Weight& weight() const { return weight_; }

  /// Fails if the text may not grow by `bytes`, or containers may not nest to `depth`.
  Status check_room(size_t bytes, size_t depth = 0) const;
  /// The same for a whole new document.
  static Status check_size(size_t bytes);

  // As Value's. The first argument is a part of this document, and there is room for the change.
  void replace(const Value& part, Value value);
  void insert(const Value& array, size_t position, std::span<Value> elements);
  void add(const Value& object, std::string_view name, Value value);
  void erase(const Value& container, std::span<const size_t> positions);

  /// For a copy that is made in pieces: adds a value at the end of the text, within `depth`
  /// containers, which is at least 1. It checks everything.
  Status extend(size_t depth, std::string_view name, Value value);

  [[nodiscard]] std::string_view encoding() const override { return "raw"; }
  [[nodiscard]] size_t size() const override { return weight_.values; }
  [[nodiscard]] size_t memory_usage() const override { return sizeof *this + weight_.memory; }
  [[nodiscard]] std::unique_ptr<Object> clone() const override;
  uint32_t defragment(uint32_t cursor) override;

 private:
  /// Lets `change` alter a container, and accounts for all but the children that come and go.
  void alter(const Value& container, FunctionRef<void(Value&)> change);

  Value root_;
  Weight weight_;
  /// Where defragment() goes on, which takes more than a cursor.
  std::unique_ptr<std::string> defragmented_to_;
};

}  // namespace picket::node::json
