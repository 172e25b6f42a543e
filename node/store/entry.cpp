#include "node/store/entry.hpp"

#include <algorithm>
#include <new>

#include "common/base/numbers.hpp"
#include "node/store/slabs.hpp"

namespace picket::node {

void EntryDeleter::operator()(Entry* entry) const {
  delete entry->object();
  slabs::release(entry, entry->size());
}

size_t Entry::size() const {
  return value() - reinterpret_cast<const char*>(this) +
         (boxed_ ? sizeof(Object*) : string_length_);
}

EntryPtr Entry::allocate(std::string_view key, UnixMillis deadline, size_t value_bytes) {
  const size_t deadline_bytes = deadline == kNever ? 0 : sizeof deadline;
  const size_t length_bytes = key.size() < kLongKey ? 0 : sizeof(uint32_t);
  const size_t total = sizeof(Entry) + deadline_bytes + length_bytes + key.size() + value_bytes;
  EntryPtr entry{new (slabs::allocate(total)) Entry};
  entry->has_deadline_ = deadline_bytes != 0;
  entry->key_length_ = std::min(key.size(), kLongKey);

  const auto key_length = static_cast<uint32_t>(key.size());
  if (deadline_bytes != 0) entry->change_deadline(deadline);
  if (length_bytes != 0) std::memcpy(entry->body() + deadline_bytes, &key_length, length_bytes);
  std::copy(key.begin(), key.end(), entry->body() + deadline_bytes + length_bytes);
  return entry;
}

EntryPtr Entry::make(std::string_view key, std::string_view string, UnixMillis deadline) {
  if (string.size() > kMaxInlineString) {
    return make(key, Type::String, std::make_unique<LongString>(string), deadline);
  }
  EntryPtr entry = allocate(key, deadline, string.size());
  entry->string_length_ = string.size();
  std::copy(string.begin(), string.end(), entry->value());
  return entry;
}

EntryPtr Entry::make(std::string_view key, Type type, std::unique_ptr<Object> object,
                     UnixMillis deadline) {
  EntryPtr entry = allocate(key, deadline, sizeof(Object*));
  const Object* owned = object.release();
  std::memcpy(entry->value(), &owned, sizeof(Object*));
  entry->type_ = static_cast<uint16_t>(type);
  entry->boxed_ = true;
  return entry;
}

EntryPtr Entry::move_to(std::string_view key, UnixMillis deadline) {
  EntryPtr moved = boxed_ ? make(key, type(), std::unique_ptr<Object>{editable()}, deadline)
                          : make(key, string(), deadline);
  moved->usage_ = usage_;
  if (boxed_) std::memset(value(), 0, sizeof(Object*));
  return moved;
}

EntryPtr Entry::copy_to(std::string_view key) const {
  return boxed_ ? make(key, type(), object()->clone(), deadline())
                : make(key, string(), deadline());
}

bool Entry::overwrite(std::string_view string, UnixMillis deadline) {
  if (boxed_ || string.size() != string_length_ || has_deadline_ != (deadline != kNever)) {
    return false;
  }
  if (has_deadline_) change_deadline(deadline);
  std::copy(string.begin(), string.end(), value());
  return true;
}

std::string_view Entry::encoding() const {
  constexpr size_t kRedisEmbeddedLimit = 44;
  if (boxed_) return object()->encoding();
  if (to_integer(string())) return "int";
  return string_length_ <= kRedisEmbeddedLimit ? "embstr" : "raw";
}

size_t Entry::memory_usage() const {
  return slabs::footprint(this, size()) + (boxed_ ? object()->memory_usage() : 0);
}

}  // namespace picket::node
