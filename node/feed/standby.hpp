#pragma once

#include "node/store/entry.hpp"

/// What sets the data of a standby apart from its source's.
namespace picket::node::feed {

/// The key of a mirror's position, in database 0. Its marks in a Redis Cluster start likewise.
inline constexpr std::string_view kMirrorKey = "picket:mirror";

inline bool is_mirrors_own(int db, std::string_view key) {
  return db == 0 && (key == kMirrorKey || key.starts_with("picket:mirror:{"));
}

/// A standby must expire nothing, since a PERSIST may be on its way. So each deadline is *parked*:
/// put off by 1,115 years, within what Redis takes for a field. One after the year 2527 stays.
inline constexpr UnixMillis kParkedBy = UnixMillis{1} << 45;

constexpr UnixMillis parked(UnixMillis deadline) {
  return deadline < kParkedBy / 2 ? std::max<UnixMillis>(deadline, 1) + kParkedBy : deadline;
}
constexpr UnixMillis unparked(UnixMillis deadline) {
  return deadline > kParkedBy && deadline - kParkedBy < kParkedBy / 2 ? deadline - kParkedBy
                                                                      : deadline;
}

bool has_field_deadlines(const Entry& entry);
/// A copy whose deadlines, and those of its fields, are parked; null if that changes nothing.
EntryPtr parked(const Entry& entry);
/// The same, the other way.
EntryPtr unparked(const Entry& entry);

}  // namespace picket::node::feed
