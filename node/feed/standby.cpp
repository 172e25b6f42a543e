#include "node/feed/standby.hpp"

#include "node/store/types/hash.hpp"

namespace picket::node::feed {
namespace {

EntryPtr with_deadlines(const Entry& entry, UnixMillis (*shift)(UnixMillis)) {
  const UnixMillis deadline = shift(entry.deadline());
  const UnixMillis of_field =
      has_field_deadlines(entry) ? entry.object()->next_field_deadline() : kNever;
  if (shift(of_field) == of_field) {
    if (deadline == entry.deadline()) return nullptr;
    return entry.copy_to(entry.key())->move_to(entry.key(), deadline);
  }
  Hash hash;
  entry.as<Hash>().for_each([&](const Hash::Field& field) {
    hash.set({field.name, field.value, shift(field.deadline)}, {});
  });
  return Entry::make(entry.key(), std::move(hash), deadline);
}

}  // namespace

bool has_field_deadlines(const Entry& entry) {
  return entry.type() == Type::Hash && entry.object()->next_field_deadline() != kNever;
}

EntryPtr parked(const Entry& entry) { return with_deadlines(entry, parked); }
EntryPtr unparked(const Entry& entry) { return with_deadlines(entry, unparked); }

}  // namespace picket::node::feed
