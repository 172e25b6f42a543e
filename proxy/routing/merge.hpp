#pragma once

#include <span>
#include <string>
#include <vector>

#include "proxy/routing/encode.hpp"

/// Ways to make one reply from those of several shards, of which there is at least one. Unless it
/// says otherwise, each fails with the first error among them. After a failure, what it wrote is to
/// be dropped.
namespace picket::proxy {

using Replies = std::span<const std::string>;
using Merge = Status (*)(Replies replies, resp::Writer& out);

Status merge_first(Replies replies, resp::Writer& out);
/// The first reply that is no error; fails only if all are.
Status merge_any(Replies replies, resp::Writer& out);
/// Of integers, or of each position in arrays. Elements that are not integers come from the first.
Status merge_sum(Replies replies, resp::Writer& out);
Status merge_minimum(Replies replies, resp::Writer& out);
/// The elements of all arrays or maps. Nulls count as empty, and give a null if there is no other.
Status merge_elements(Replies replies, resp::Writer& out);

Result<std::vector<resp::Value>> decode_all(Replies replies);
Error mismatched_replies();

/// Fails if some parts of a write were applied and others not. The error does not have the code of
/// the part that failed, since clients take some codes to mean that nothing happened.
Status check_whole_write(Replies replies);

}  // namespace picket::proxy
