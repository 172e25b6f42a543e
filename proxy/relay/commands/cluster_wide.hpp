#pragma once

#include "proxy/relay/commands/plan.hpp"

namespace picket::proxy {

void send_merged(const Pending& pending, Replies replies, bool writes, Merge merge);

/// Sends the command to every primary, and answers with their merged replies.
Status ask_every_shard(Call& call, Args args, Merge merge);

template <Merge kMerge>
Status on_every_shard(Call& call, Args args) {
  return ask_every_shard(call, args, kMerge);
}

}  // namespace picket::proxy
