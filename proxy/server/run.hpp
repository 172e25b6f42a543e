#pragma once

#include <atomic>
#include <functional>

#include "common/io/disk.hpp"
#include "common/settings/settings.hpp"

namespace picket::proxy {

/// Makes one RDB file of the cluster, on a thread of its own, unless `abandoned` becomes true.
using Exporter = std::function<Result<std::shared_ptr<const io::File>>(
    const Settings& settings, const std::atomic<bool>& abandoned)>;

/// Serves until SIGINT or SIGTERM. An Error says why the proxy could not start.
Status run(Settings settings, Exporter exporter);

}  // namespace picket::proxy
