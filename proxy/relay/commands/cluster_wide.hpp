#pragma once

#include "proxy/relay/commands/plan.hpp"

namespace picket::proxy {

void send_merged(const Pending& pending, Replies replies, bool writes, Merge merge);

/// Sends the command to every primary, and answers with their merged replies.
Status ask_every_shard(Call& call, Args args, Merge merge);

}  // namespace picket::proxy
