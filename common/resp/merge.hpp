#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/resp/reply_parser.hpp"
#include "common/resp/writer.hpp"

/// Ways to make one reply from those of several shards, of which there is at least one. Unless it
/// says otherwise, each fails with the first error among them. After a failure, what it wrote is to
/// be dropped.
namespace picket::resp {

inline bool is_error(std::string_view reply) { return reply.starts_with('-'); }
/// The content of a reply that is one line, such as an error.
inline std::string_view line_of(std::string_view reply) {
  return reply.substr(1, reply.size() - 3);
}

/// Parses a node's reply. An error reply becomes an Error with its text.
Result<Value> decode(std::string_view reply);

using Replies = std::span<const std::string>;
using Merge = Status (*)(Replies replies, Writer& out);

Status merge_first(Replies replies, Writer& out);
/// The first reply that is no error; fails only if all are.
Status merge_any(Replies replies, Writer& out);
/// Of integers, or of each position in arrays. Elements that are not integers come from the first.
Status merge_sum(Replies replies, Writer& out);
Status merge_minimum(Replies replies, Writer& out);
/// The elements of all arrays or maps. Nulls count as empty, and give a null if there is no other.
Status merge_elements(Replies replies, Writer& out);

Result<std::vector<Value>> decode_all(Replies replies);
Error mismatched_replies();

/// Fails if some parts of a write were applied and others not. The error does not have the code of
/// the part that failed, since clients take some codes to mean that nothing happened.
Status check_whole_write(Replies replies);

}  // namespace picket::resp
