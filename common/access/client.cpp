#include "common/access/client.hpp"

namespace picket::access {

void ClientIdentity::reset(const Acl& acl) {
  user = acl.default_user();
  authenticated = !acl.requires_login();
  knows_secret = false;
  protocol = resp::Protocol::Resp2;
  name.clear();
}

Status authorize(const Caller& caller, const catalog::Command& command, Args args) {
  if (caller.must_log_in() && !command.has(catalog::Flag::NoAuth)) {
    return fail("NOAUTH Authentication required.");
  }
  const User& user = *caller.client.user;
  const auto denial = user.check(command, args);
  if (!denial) return {};

  const bool whole_command = denial->reason == Denial::Reason::Command;
  const std::string_view object = whole_command ? command.name : args[denial->index];
  caller.acl.log().add({denial->reason, caller.scope, std::string(object), user.name()},
                       caller.describe(), caller.now);
  if (whole_command) {
    return fail("NOPERM User {} has no permissions to run the '{}' command", user.name(), object);
  }
  return fail("NOPERM No permissions to access a {}",
              denial->reason == Denial::Reason::Key ? "key" : "channel");
}

Status check_cluster_secret(const Acl& acl, const ClientIdentity& client,
                            const catalog::Command& command) {
  if (!acl.cluster_user() || client.knows_secret || command.root().name != "picket") return {};
  return fail("NOPERM '{}' needs the cluster-secret", command.name);
}

bool is_loopback(std::string_view ip) {
  return ip.starts_with("127.") || ip == "::1" || ip.starts_with("::ffff:127.");
}

}  // namespace picket::access
