#include "sentinel/planner/features.hpp"

#include <algorithm>

#include "common/base/log.hpp"

namespace picket::sentinel {

using namespace topology;

namespace {

std::string name_process(std::string_view role, const Addresses& addresses) {
  return fmt::format("{} {}", role, addresses.peer.text());
}

/// Nothing for a sentinel that is down.
std::optional<LevelOffer> offer_of(const Voter& voter, const View& view) {
  if (voter.id == view.self) return view.own_offer;
  if (!view.roster.is_up(voter.id)) return std::nullopt;
  return view.roster.find(voter.id)->offer;
}

/// Nothing for a node or a proxy that is down, or whose present run has not answered yet.
std::optional<LevelOffer> offer_of(const Member& member, const View& view) {
  if (!view.is_up(member)) return std::nullopt;
  return LevelOffer{view.target(member)->report->supports};
}

}  // namespace

std::vector<Remark> holding_back(const Topology& topology, const View& view) {
  const FeatureLevel level = topology.feature_level;
  std::vector<Remark> found;
  if (level >= view.own_offer.supports) return found;
  const auto consider = [&](std::string_view role, const Addresses& addresses,
                            const std::optional<LevelOffer>& offer) {
    if (offer && offer->highest() > level) return;
    // One that is down may be in the middle of a rollback.
    std::string text = "is down";
    if (offer) {
      text = offer->supports <= level ? fmt::format("supports only level {}", offer->supports)
                                      : fmt::format("has max-feature-level {}", offer->limit);
    }
    found.push_back({name_process(role, addresses), std::move(text)});
  };
  for (const Voter& voter : topology.voters)
    consider("sentinel", voter.addresses, offer_of(voter, view));
  for (const NodeRecord& node : topology.nodes) {
    if (!node.lost) consider("node", node.addresses, offer_of(node.member, view));
  }
  for (const NodeRecord& spare : topology.spares)
    consider("node", spare.addresses, offer_of(spare.member, view));
  for (const ProxyRecord& proxy : topology.proxies)
    consider("proxy", proxy.addresses, offer_of(Member{proxy.id, 0}, view));
  return found;
}

void plan_feature_level(Topology& draft, const View& view) {
  if (draft.feature_level >= view.own_offer.highest() || !holding_back(draft, view).empty()) return;
  draft.feature_level = FeatureLevel{format_as(draft.feature_level) + 1};
  log::info("Raising the feature level to {}: older versions can no longer join",
            draft.feature_level);
}

FeatureLevel founding_level(const Topology& first, const View& view) {
  FeatureLevel level = view.own_offer.highest();
  for (const Voter& voter : first.voters) {
    const auto offer = offer_of(voter, view);
    level = std::min(level, offer ? offer->highest() : FeatureLevel::Initial);
  }
  return level;
}

Remark refusal_of(std::string_view role, const Addresses& addresses, FeatureLevel supports,
                  const Topology& topology) {
  return {name_process(role, addresses),
          fmt::format("runs a version of Picket that supports only feature level {}, and the "
                      "cluster is at level {}. Upgrade it",
                      supports, topology.feature_level)};
}

}  // namespace picket::sentinel
