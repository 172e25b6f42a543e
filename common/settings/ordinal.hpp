#pragma once

#include "common/base/result.hpp"
#include "common/settings/settings.hpp"

namespace picket::settings {

/// Gives a node that has `nodes-per-shard` but no `shard` the one that its name implies, so that
/// the pods of a StatefulSet can share their settings: with 2, "node-5.picket" is in shard2.
Status derive_shard(Settings& settings);

}  // namespace picket::settings
