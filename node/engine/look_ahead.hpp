#pragma once

#include <span>

#include "node/engine/request_batch.hpp"

namespace picket::node {

/// Fetches what `requests` will read into the cache, so that their waits for memory overlap. `keys`
/// are those of all the requests. It changes nothing, so a wrong guess costs only a fetch.
void look_ahead(const Dataset& data, std::span<const Key> keys, std::span<const Request> requests);

}  // namespace picket::node
