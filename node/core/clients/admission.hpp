#pragma once

#include "node/engine/request_batch.hpp"

namespace picket::node {

/// What a request says about a connection that came when `maxclients` was used up.
enum class Errand : uint8_t {
  Greeting,  ///< Nothing yet.
  Cluster,   ///< It is a replica, another shard or a proxy's shared link, if the request succeeds.
  Other,
};

Errand errand_of(const Request& request);

}  // namespace picket::node
