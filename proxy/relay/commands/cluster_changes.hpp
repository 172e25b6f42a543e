#pragma once

#include "proxy/relay/commands/call.hpp"

/// CONFIG SET, ACL SETUSER and ACL DELUSER, where they change the whole cluster.
namespace picket::proxy {

/// Whether the command is not for this proxy alone.
bool changes_cluster_users(const Call& call);
Status change_cluster_users(Call& call, Args args);

/// `pairs` are names and values. Changes nothing.
Status check_cluster_settings(Relay& relay, Args pairs);
void change_cluster_settings(const Pending& pending, const SharedArgs& pairs);

}  // namespace picket::proxy
