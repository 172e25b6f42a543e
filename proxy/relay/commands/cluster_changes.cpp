#include "proxy/relay/commands/cluster_changes.hpp"

namespace picket::proxy {
namespace {

using configuration::Draft;

Result<std::string> draft_settings(Draft& draft, Args pairs) {
  for (size_t i = 0; i < pairs.size(); i += 2) {
    if (const Status set = draft.set(pairs[i], pairs[i + 1]); !set) {
      return fail("ERR CONFIG SET failed (possibly related to argument '{}') - {}", pairs[i],
                  set.message());
    }
  }
  return std::string{kOkReply};
}

Result<std::string> draft_users(Draft& draft, Relay& relay, Args args) {
  if (iequals(args[1], "deluser"))
    return fmt::format(":{}\r\n", TRY(draft.delete_users(args.subspan(2), relay.acl())));
  const bool all_channels = relay.settings().acl_pubsub_default == DefaultChannels::AllChannels;
  TRY(draft.set_user(args[2], args.subspan(3), relay.acl(), all_channels));
  return std::string{kOkReply};
}

void submit_change(const Pending& pending, RelayConfiguration::Edit edit) {
  pending.client().relay().configuration().change(
      pending.client(), std::move(edit),
      [pending](std::string_view reply) { pending.send(reply); });
}

}  // namespace

bool changes_cluster_users(const Call& call) {
  return call.command.name != "acl|load" && call.relay().settings().acl_scope != AclScope::Process;
}

Status change_cluster_users(Call& call, Args args) {
  Relay& relay = call.relay();
  if (!relay.routes().ready())
    return fail("CLUSTERDOWN the proxy has not learnt the cluster's users from any sentinel yet");
  submit_change(Pending{call.client}, [&relay, words = share(args)](Draft& draft) {
    return draft_users(draft, relay, words->args());
  });
  return {};
}

Status check_cluster_settings(Relay& relay, Args pairs) {
  Draft draft = relay.configuration().draft();
  TRY(draft_settings(draft, pairs));
  return {};
}

void change_cluster_settings(const Pending& pending, const SharedArgs& pairs) {
  submit_change(pending, [pairs](Draft& draft) { return draft_settings(draft, pairs->args()); });
}

}  // namespace picket::proxy
