#pragma once

#include "node/engine/context.hpp"

namespace picket::node {

/// Gives a key that is present a deadline, deletes it if that has passed, or with kNever makes it
/// persist. Reports and replicates the change, and writes no reply.
Status expire_at(Context& ctx, std::string_view key, UnixMillis deadline);

/// Replicates a string that was stored, in a form that every release replays.
void replicate_set(Context& ctx, std::string_view key, std::string_view value, UnixMillis deadline);

}  // namespace picket::node
