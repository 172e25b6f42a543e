#pragma once

#include "common/resp/writer.hpp"

namespace picket::node {

inline constexpr size_t kMaxReplyBytes = size_t{1} << 30;
inline constexpr std::string_view kReplyOverLimit =
    "ERR the command ran, but its reply is larger than the node's client-output-buffer-limit";

/// Runner::run() replaces such a reply with an error. A command that lets a client name one value
/// over and over stops writing once this is true, and otherwise goes on with its work.
inline bool is_too_long(const resp::Writer& reply) { return reply.mark() > kMaxReplyBytes; }

}  // namespace picket::node
