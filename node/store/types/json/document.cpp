#include "node/store/types/json/document.hpp"

#include "common/base/utf8.hpp"
#include "node/store/types/json/text.hpp"

namespace picket::node::json {
namespace {

/// Of a container, its brackets and commas.
Weight own_weight(const Value& value) {
  const size_t text =
      value.is_container() ? 1 + std::max<size_t>(value.size(), 1) : printed_size(value);
  return {1, text, value.own_memory()};
}

Weight weight_of_name(std::string_view name) { return {.text = printed_size(name) + 1}; }

Weight weight_of_child(const Value& container, size_t position) {
  Weight weight = weight_of(container.children()[position]);
  if (container.is(Kind::Object)) weight += weight_of_name(container.name(position));
  return weight;
}

/// Commands find the parts of a document through its const interface.
Value& editable(const Value& part) { return const_cast<Value&>(part); }

}  // namespace

Weight& Weight::operator+=(const Weight& other) {
  return *this = {values + other.values, text + other.text, memory + other.memory};
}

Weight& Weight::operator-=(const Weight& other) {
  return *this = {values - other.values, text - other.text, memory - other.memory};
}

Weight weight_of(const Value& value) {
  Weight weight = own_weight(value);
  for (size_t at = 0, size = value.size(); at < size; ++at) weight += weight_of_child(value, at);
  return weight;
}

Status Document::check_size(size_t bytes) {
  if (bytes <= kMaxText) return {};
  return fail("ERR the document would be longer than {} MB", kMaxText >> 20);
}

Status Document::check_room(size_t bytes, size_t depth) const {
  if (depth > kMaxDepth) return too_deep();
  return bytes > 0 ? check_size(weight_.text + bytes) : Status{};
}

void Document::replace(const Value& part, Value value) {
  weight_ -= &part == &root_ ? Weight{weight_} : weight_of(part);
  weight_ += weight_of(value);
  editable(part) = std::move(value);
}

void Document::insert(const Value& array, size_t position, std::span<Value> elements) {
  for (const Value& element : elements) weight_ += weight_of(element);
  alter(array, [&](Value& it) { it.insert(position, elements); });
}

void Document::add(const Value& object, std::string_view name, Value value) {
  (weight_ += weight_of(value)) += weight_of_name(name);
  alter(object, [&](Value& it) { it.add(name, std::move(value)); });
}

void Document::erase(const Value& container, std::span<const size_t> positions) {
  for (const size_t position : positions) weight_ -= weight_of_child(container, position);
  alter(container, [&](Value& it) { it.erase(positions); });
}

void Document::alter(const Value& container, FunctionRef<void(Value&)> change) {
  weight_ -= own_weight(container);
  change(editable(container));
  weight_ += own_weight(container);
}

Status Document::extend(size_t depth, std::string_view name, Value value) {
  TRY(check_room(0, depth + height_of(value)));
  const Value* last = &root_;
  for (; depth > 1 && last->size() > 0; --depth) last = &last->children().back();
  if (depth != 1 || !last->is_container() || last->find(name) != nullptr || as_utf8(name) != name) {
    return fail("ERR the piece does not fit the document");
  }
  last->is(Kind::Array) ? insert(*last, last->size(), {&value, 1})
                        : add(*last, name, std::move(value));
  return {};
}

std::unique_ptr<Object> Document::clone() const {
  return std::make_unique<Document>(root_.clone());
}

uint32_t Document::defragment(uint32_t cursor) {
  constexpr int kValuesInOneStep = 128;
  const std::unique_ptr<std::string> place = std::move(defragmented_to_);
  Walk walk{root_, cursor != 0 && place ? std::string_view{*place} : std::string_view{}};
  // A block moves before the walk enters it, so the walk points into none that is gone.
  for (int count = 0; count < kValuesInOneStep && !walk.done(); ++count, walk.advance()) {
    editable(walk.value()).defragment();
    if (walk.is_member()) editable(*walk.parent()).defragment_name(walk.position());
  }
  if (walk.done()) return 0;
  defragmented_to_ = std::make_unique<std::string>(walk.place());
  return 1;
}

}  // namespace picket::node::json
