#include "node/store/entry.hpp"

#include <algorithm>
#include <new>

#include "common/base/numbers.hpp"
#include "node/store/slabs.hpp"

namespace picket::node {

void EntryDeleter::operator()(Entry* entry) const {
  if (entry->has_object_) std::destroy_at(entry->object());
  slabs::release(entry, entry->size());
}

size_t Entry::size() const {
  return (has_object_ ? object_place() : value()) + value_length_ -
         reinterpret_cast<const char*>(this);
}

EntryPtr Entry::allocate(std::string_view key, UnixMillis deadline, size_t value_length,
                         bool has_object) {
  const size_t deadline_bytes = deadline == kNever ? 0 : sizeof deadline;
  const size_t length_bytes = key.size() < kLongKey ? 0 : sizeof(uint32_t);
  const size_t key_end = sizeof(Entry) + deadline_bytes + length_bytes + key.size();
  const size_t total = (has_object ? aligned(key_end) : key_end) + value_length;
  EntryPtr entry{new (slabs::allocate(total)) Entry};
  entry->has_deadline_ = deadline_bytes != 0;
  entry->has_object_ = has_object;
  entry->key_length_ = std::min(key.size(), kLongKey);
  entry->value_length_ = value_length;

  const auto key_length = static_cast<uint32_t>(key.size());
  if (deadline_bytes != 0) entry->change_deadline(deadline);
  if (length_bytes != 0) std::memcpy(entry->body() + deadline_bytes, &key_length, length_bytes);
  std::copy(key.begin(), key.end(), entry->body() + deadline_bytes + length_bytes);
  return entry;
}

EntryPtr Entry::make(std::string_view key, std::string_view string, UnixMillis deadline) {
  if (string.size() > kMaxInlineString) return make(key, LongString{string}, deadline);
  EntryPtr entry = allocate(key, deadline, string.size(), /*has_object=*/false);
  std::copy(string.begin(), string.end(), entry->value());
  return entry;
}

EntryPtr Entry::make(std::string_view key, Object&& object, UnixMillis deadline) {
  EntryPtr entry = allocate(key, deadline, object.own_size(), /*has_object=*/true);
  entry->type_ = static_cast<uint16_t>(object.type());
  object.move_to(entry->object_place());
  return entry;
}

EntryPtr Entry::move_to(std::string_view key, UnixMillis deadline) {
  EntryPtr moved =
      has_object_ ? make(key, std::move(*editable()), deadline) : make(key, string(), deadline);
  moved->usage_ = usage_;
  return moved;
}

EntryPtr Entry::copy_to(std::string_view key) const {
  return has_object_ ? make(key, std::move(*object()->clone()), deadline())
                     : make(key, string(), deadline());
}

bool Entry::overwrite(std::string_view string, UnixMillis deadline) {
  if (has_object_ || string.size() != value_length_ || has_deadline_ != (deadline != kNever)) {
    return false;
  }
  if (has_deadline_) change_deadline(deadline);
  std::copy(string.begin(), string.end(), value());
  return true;
}

std::string_view Entry::encoding() const {
  constexpr size_t kRedisEmbeddedLimit = 44;
  if (has_object_) return object()->encoding();
  if (to_integer(string())) return "int";
  return value_length_ <= kRedisEmbeddedLimit ? "embstr" : "raw";
}

size_t Entry::memory_usage() const {
  const size_t elsewhere = has_object_ ? object()->memory_usage() - value_length_ : 0;
  return slabs::footprint(this, size()) + elsewhere;
}

}  // namespace picket::node
