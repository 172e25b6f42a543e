#pragma once

#include "proxy/relay/commands/plan.hpp"

/// What the nodes have counted and logged, put together.
namespace picket::proxy {

/// Gives `done` the commands of the whole cluster: the nodes' counts of what proxies forward, and
/// the proxies' counts of the rest. It leaves out a process that does not answer soon.
void gather_statistics(const Pending& pending,
                       std::function<void(const frontend::CommandStatistics&)> done);

}  // namespace picket::proxy
