#pragma once

#include <string>
#include <vector>

#include "common/topology/audience.hpp"
#include "common/topology/patch.hpp"
#include "sentinel/detector/detector.hpp"

/// The messages that Redis Sentinel's clients subscribe to.
namespace picket::sentinel {

struct Event {
  std::string channel;
  std::string text;         ///< With the addresses for Audience::Internal.
  std::string public_text;  ///< With those for Audience::Public.
};

/// What happened between two committed documents, of which `patch` is the difference.
void describe_commit(const topology::Topology& before, const topology::Topology& after,
                     const topology::Patch& patch, std::vector<Event>& events);

/// +sdown, -sdown, +odown or -odown for a node, a proxy or a sentinel.
void describe_verdict(const topology::Topology& topology, const Detector::Change& change,
                      size_t quorum, std::vector<Event>& events);

}  // namespace picket::sentinel
