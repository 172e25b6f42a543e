#pragma once

#include "sentinel/planner/view.hpp"

/// Which nodes, proxies and sentinels belong to the cluster. Each function edits a draft; an Error
/// is a refusal, which leaves the draft as it was.
namespace picket::sentinel {

Result<topology::Outcome> register_node(topology::Topology& draft,
                                        const topology::RegisterNode& request, const View& view);
Result<topology::Outcome> register_proxy(topology::Topology& draft,
                                         const topology::RegisterProxy& request, const View& view);
topology::Outcome leave(topology::Topology& draft, const topology::Leave& request);
Result<topology::Outcome> forget(topology::Topology& draft, const topology::Forget& request,
                                 const View& view);

/// Drops lost disks that no in-sync set names and proxies that are long gone, and puts a live proxy
/// first.
void clear_away(topology::Topology& draft, const View& view);

/// Makes at most one change of voters, and only if the draft still has those of `committed`.
void plan_voters(topology::Topology& draft, const topology::Topology& committed, const View& view);

/// Operators name a process by its id or by either address.
bool is_named(std::string_view name, std::string_view id, const topology::Addresses& addresses);

}  // namespace picket::sentinel
