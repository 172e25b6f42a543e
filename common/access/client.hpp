#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "common/access/acl.hpp"

/// What a node, a sentinel and a proxy all know about a client, and what it may do. Each function
/// expects arguments that catalog::resolve() accepted, and leaves an error for its caller to send.
namespace picket::access {

struct ClientIdentity {
  ClientIdentity() = default;
  ClientIdentity(uint64_t id, const Acl& acl)
      : user(acl.default_user()), authenticated(!acl.requires_login()), id(id) {}

  /// If true, authorize() would refuse nothing: the test for a hot path.
  [[nodiscard]] bool unrestricted() const { return authenticated && user->unrestricted(); }
  /// This part of RESET: the default user, RESP2 and no name.
  void reset(const Acl& acl);

  std::shared_ptr<const User> user;
  bool authenticated = false;
  bool knows_secret = false;       ///< It logged in as kClusterUser.
  bool follows_redirects = false;  ///< It has sent CLIENT CAPA REDIRECT.
  bool mirrors = false;            ///< CLIENT CAPA PICKET-MIRROR lets it write to a standby.
  resp::Protocol protocol = resp::Protocol::Resp2;
  uint64_t id = 0;
  std::string name;
  std::string lib_name;
  std::string lib_version;
};

/// A request's circumstances. It lives no longer than the call that it is passed to.
struct Caller {
  [[nodiscard]] bool must_log_in() const { return !client.authenticated && acl.requires_login(); }

  Acl& acl;
  ClientIdentity& client;
  resp::Writer& reply;
  UnixMillis now;
  FunctionRef<std::string()> describe;  ///< The client's line of CLIENT LIST, for ACL LOG.
  Scope scope = Scope::TopLevel;
  int db = 0;  ///< Where the request is to run: in a transaction, after the SELECTs queued so far.
};

/// Refuses a command with NOAUTH or NOPERM, and logs the latter.
Status authorize(const Caller& caller, const catalog::Command& command, Args args);

/// The same for SENTINEL. A word that is no subcommand passes, to be refused as such.
Status authorize_sentinel(const Caller& caller, std::string_view subcommand);

/// Refuses PICKET, the command that the processes send each other, to a client that has not shown
/// the `cluster-secret`, if there is one.
Status check_cluster_secret(const Acl& acl, const ClientIdentity& client,
                            const catalog::Command& command);

/// Answers ACL and its subcommands. After one for which changes_users() holds, the role disconnects
/// the clients whose user is removed() or no longer allows_channel() that they subscribe to.
Status acl_command(const Caller& caller, Args args);
bool changes_users(const catalog::Command& command);

/// Also true for the path of a Unix socket.
bool is_loopback(std::string_view ip);

}  // namespace picket::access
