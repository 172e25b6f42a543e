#pragma once

#include <string>
#include <vector>

#include "sentinel/detector/detector.hpp"
#include "sentinel/detector/roster.hpp"

namespace picket::sentinel {

/// A sentinel's settings about where data and primaries go.
struct PlacementPolicy {
  std::string preferred_zone;
  Duration spare_after = 5min;
};

/// What the leader knows besides the document. All of it may be out of date or wrong; only a node's
/// report about its own disk is relied on.
struct View {
  const Detector& detector;
  const Roster& roster;
  const std::string& self;
  const topology::Addresses& own_addresses;
  const std::vector<Address>& configured_peers;
  LevelOffer own_offer;
  const PlacementPolicy& policy;
  Instant now;

  /// The detector's record of this very incarnation, or null.
  [[nodiscard]] const Detector::Target* target(const topology::Member& member) const {
    const Detector::Target* found = detector.find(member.id);
    return found && found->member == member ? found : nullptr;
  }
  [[nodiscard]] bool is_up(const topology::Member& member) const {
    const Detector::Target* found = target(member);
    return found && found->up();
  }
  [[nodiscard]] bool is_agreed_down(const topology::Member& member) const {
    const Detector::Target* found = target(member);
    return found && found->agreed_down;
  }
  /// The report of a member that is up and has read its disk, or null.
  [[nodiscard]] const topology::Report* report(const topology::Member& member) const {
    const Detector::Target* found = target(member);
    return found && found->ready() && !found->agreed_down ? &*found->report : nullptr;
  }
};

}  // namespace picket::sentinel
