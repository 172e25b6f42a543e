#include "proxy/routing/place.hpp"

#include <algorithm>

namespace picket::proxy {

Footprint Footprint::of(const catalog::Command& command, Args args) {
  if (command.first_key > 0 && command.first_key == command.last_key &&
      !command.has(catalog::Flag::MovableKeys)) [[likely]] {
    return Footprint{slot_of(args[command.first_key])};
  }
  Footprint all;
  catalog::for_each_key(command, args, [&](size_t index, catalog::KeyAccess) {
    all.add(Footprint{slot_of(args[index])});
  });
  return all;
}

std::vector<Slot> slots_of(const catalog::Command& command, Args args) {
  std::vector<Slot> slots;
  catalog::for_each_key(command, args, [&](size_t index, catalog::KeyAccess) {
    slots.push_back(slot_of(args[index]));
  });
  std::ranges::sort(slots);
  return slots;
}

Error cross_slot() {
  return fail(
      "CROSSSLOT Keys in request don't hash to the same slot. Give them one hash tag, as in "
      "{user1}:a and {user1}:b, or SELECT another database, which is not sharded");
}

}  // namespace picket::proxy
