#include "common/access/client.hpp"

#include "common/access/foreign_names.hpp"

namespace picket::access {
namespace {

constexpr std::string_view kLogInFirst = "NOAUTH Authentication required.";

Error deny(const Caller& caller, Denial::Reason reason, std::string_view object) {
  const std::string& user = caller.client.user->name();
  caller.acl.log().add({reason, caller.scope, std::string(object), user}, caller.describe(),
                       caller.now);
  if (reason == Denial::Reason::Command) {
    return fail("NOPERM User {} has no permissions to run the '{}' command", user, object);
  }
  if (reason == Denial::Reason::Database) return fail("NOPERM No permissions to access database");
  return fail("NOPERM No permissions to access a {}",
              reason == Denial::Reason::Key ? "key" : "channel");
}

}  // namespace

void ClientIdentity::reset(const Acl& acl) {
  user = acl.default_user();
  authenticated = !acl.requires_login();
  knows_secret = false;
  protocol = resp::Protocol::Resp2;
  name.clear();
}

Status authorize(const Caller& caller, const catalog::Command& command, Args args) {
  if (caller.must_log_in() && !command.has(catalog::Flag::NoAuth)) return fail(kLogInFirst);
  const auto denial = caller.client.user->check(command, args, caller.db);
  if (!denial) return {};
  return deny(caller, denial->reason, denial->index == 0 ? command.name : args[denial->index]);
}

Status authorize_sentinel(const Caller& caller, std::string_view subcommand) {
  if (caller.must_log_in()) return fail(kLogInFirst);
  const std::string word = to_lower(subcommand);
  const std::string name = "sentinel|" + word;
  if (!is_foreign_command(name) || caller.client.user->allows_sentinel(word)) return {};
  return deny(caller, Denial::Reason::Command, name);
}

Status check_cluster_secret(const Acl& acl, const ClientIdentity& client,
                            const catalog::Command& command) {
  if (!acl.cluster_user() || client.knows_secret || command.root().name != "picket") return {};
  return fail("NOPERM '{}' needs the cluster-secret", command.name);
}

bool is_loopback(std::string_view ip) {
  return ip.starts_with("127.") || ip == "::1" || ip.starts_with("::ffff:127.") ||
         ip.starts_with('/');
}

}  // namespace picket::access
