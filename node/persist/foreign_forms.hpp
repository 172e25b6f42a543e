#pragma once

#include <optional>

#include "common/base/buffer.hpp"
#include "common/base/text.hpp"

namespace picket::node {

/// Redis and Valkey log and replicate some commands in forms that Picket does not take from a
/// client. For such a command, this appends to `out` those that have the same effect, which may be
/// none, and returns how many they are.
std::optional<size_t> rewrite_foreign_form(Args words, Buffer& out);

}  // namespace picket::node
