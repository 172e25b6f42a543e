#pragma once

#include "common/monitor/metrics.hpp"

namespace picket::node {

class Engine;

/// A node's metrics are read from its INFO, so the two never disagree. Keyspace thread only.
void measure(Engine& engine, monitor::Metrics& metrics);

}  // namespace picket::node
