#include "node/store/types/json/walk.hpp"

#include "node/rdb/bytes.hpp"

namespace picket::node::json {

Walk::Walk(const Value& root, std::string_view place) : value_(&root) {
  for (; place.size() >= sizeof(uint32_t); place.remove_prefix(sizeof(uint32_t))) {
    const auto position = load_number<uint32_t>(place.data());
    if (position >= value_->size()) break;
    enter(position);
  }
}

std::string Walk::place() const {
  std::string positions;
  for (size_t level = 0; level < depth(); ++level) {
    const Value& child = level + 1 < depth() ? *levels_[level + 1] : *value_;
    const auto position = static_cast<uint32_t>(levels_[level]->position_of(child));
    positions.append(reinterpret_cast<const char*>(&position), sizeof position);
  }
  return positions;
}

void Walk::advance(FunctionRef<void(const Value& container)> ended) {
  if (value_->size() > 0) return enter(0);
  if (value_->is_container()) ended(*value_);
  for (; depth() > 0 && value_ == &parent()->children().back(); levels_.pop_back()) {
    value_ = parent();
    ended(*value_);
  }
  value_ = depth() > 0 ? value_ + 1 : nullptr;
}

void Walk::enter(size_t position) {
  levels_.push_back(value_);
  value_ = &value_->children()[position];
}

}  // namespace picket::node::json
