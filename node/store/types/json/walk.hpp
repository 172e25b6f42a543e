#pragma once

#include <string>
#include <string_view>

#include <boost/container/static_vector.hpp>

#include "common/base/function_ref.hpp"
#include "node/store/types/json/value.hpp"

namespace picket::node::json {

/// Visits a value and all that it holds, in the order of its text, and can stop anywhere.
/// The value must not change while it exists.
class Walk {
 public:
  /// `place` is what place() gave, or empty for the root. It means the same in every copy of the
  /// value, and any is safe in any value.
  explicit Walk(const Value& root, std::string_view place = {});

  [[nodiscard]] bool done() const { return value_ == nullptr; }
  [[nodiscard]] const Value& value() const { return *value_; }
  /// How many containers enclose value().
  [[nodiscard]] size_t depth() const { return levels_.size(); }
  /// Null at the root.
  [[nodiscard]] const Value* parent() const { return levels_.empty() ? nullptr : levels_.back(); }
  [[nodiscard]] bool is_member() const { return depth() > 0 && parent()->is(Kind::Object); }
  /// Within parent().
  [[nodiscard]] size_t position() const { return parent()->position_of(*value_); }
  /// Empty unless it is_member().
  [[nodiscard]] std::string_view name() const {
    return is_member() ? parent()->name(position()) : std::string_view{};
  }
  [[nodiscard]] std::string place() const;

  /// Goes on to the next value, and names each container that ends before it.
  void advance(FunctionRef<void(const Value& container)> ended);
  void advance() {
    advance([](const Value&) {});
  }

 private:
  void enter(size_t position);

  const Value* value_;
  boost::container::static_vector<const Value*, kMaxDepth> levels_;
};

}  // namespace picket::node::json
