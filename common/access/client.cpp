#include "common/access/client.hpp"

#include <algorithm>
#include <optional>

#include "common/base/numbers.hpp"

namespace picket::access {
namespace {

/// CLIENT LIST separates its fields with blanks and its clients with line ends.
Status check_listable(std::string_view text, std::string_view what) {
  if (std::all_of(text.begin(), text.end(), [](char c) { return c >= '!' && c <= '~'; })) return {};
  return fail("ERR {} cannot contain spaces, newlines or special characters.", what);
}

/// The secret also serves as a plain `AUTH password`, which is all that some tools can send.
bool shows_secret(const Acl& acl, std::string_view name, std::string_view password) {
  return acl.cluster_user() && (name == kClusterUser || name == "default") &&
         acl.cluster_user()->accepts(password);
}

Status log_in(const Caller& caller, std::string_view command, std::string_view name,
              std::string_view password) {
  const bool as_peer = shows_secret(caller.acl, name, password);
  auto user = as_peer ? caller.acl.cluster_user() : caller.acl.find(name);
  if (!user || !user->accepts(password)) {
    caller.acl.log().add(
        {Denial::Reason::Auth, caller.scope, std::string(command), std::string(name)},
        caller.describe(), caller.now);
    return fail("WRONGPASS invalid username-password pair or user is disabled.");
  }
  caller.client.user = std::move(user);
  caller.client.authenticated = true;
  caller.client.knows_secret = as_peer;
  return {};
}

bool must_log_in(const Caller& caller) {
  return !caller.client.authenticated && caller.acl.requires_login();
}

void write_hello(const ClientIdentity& client, const ServerIdentity& server, resp::Writer& reply) {
  const auto field = [&reply](std::string_view name, std::string_view value) {
    reply.bulk(name);
    reply.bulk(value);
  };
  reply.map(server.role.empty() ? 6 : 7);
  field("server", "redis");
  field("version", kRedisVersion);
  reply.bulk("proto");
  reply.integer(static_cast<int>(client.protocol));
  reply.bulk("id");
  reply.integer(static_cast<int64_t>(client.id));
  field("mode", server.mode);
  if (!server.role.empty()) field("role", server.role);
  reply.bulk("modules");
  reply.array(0);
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
  if (must_log_in(caller) && !command.has(catalog::Flag::NoAuth)) {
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

Status hello(const Caller& caller, Args args, const ServerIdentity& server) {
  ClientIdentity& client = caller.client;
  resp::Protocol protocol = client.protocol;
  if (args.size() > 1) {
    const auto version = to_integer(args[1]);
    if (!version) return fail("ERR Protocol version is not an integer or out of range");
    if (*version != 2 && *version != 3) return fail("NOPROTO unsupported protocol version");
    protocol = static_cast<resp::Protocol>(*version);
  }
  Args credentials;
  std::optional<std::string_view> name;
  for (size_t i = 2; i < args.size(); ++i) {
    if (iequals(args[i], "auth") && i + 2 < args.size()) {
      credentials = args.subspan(i + 1, 2);
      i += 2;
    } else if (iequals(args[i], "setname") && i + 1 < args.size()) {
      name = args[++i];
      TRY(check_listable(*name, "Client names"));
    } else {
      return fail("ERR Syntax error in HELLO option '{}'", args[i]);
    }
  }
  if (!credentials.empty()) TRY(log_in(caller, args[0], credentials[0], credentials[1]));
  if (must_log_in(caller)) {
    return fail(
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO "
        "<proto> AUTH <user> <pass> option can be used to authenticate the client and select the "
        "RESP protocol version at the same time");
  }
  if (name) client.name = *name;
  client.protocol = protocol;
  caller.reply.set_protocol(protocol);
  write_hello(client, server, caller.reply);
  return {};
}

Status auth(const Caller& caller, Args args) {
  if (args.size() > 3) return fail("ERR syntax error");
  if (args.size() == 2 && !caller.acl.default_user()->needs_password() &&
      !shows_secret(caller.acl, "default", args[1])) {
    return fail(
        "ERR AUTH <password> called without any password configured for the default user. Are you "
        "sure your configuration is correct?");
  }
  TRY(log_in(caller, args[0], args.size() == 3 ? args[1] : "default", args.back()));
  caller.reply.ok();
  return {};
}

bool is_identity_command(const catalog::Command& command) {
  return command.name == "client|id" || command.name == "client|getname" ||
         command.name == "client|setname" || command.name == "client|setinfo";
}

Status identity_command(ClientIdentity& client, Args args, resp::Writer& reply) {
  if (iequals(args[1], "id")) {
    reply.integer(static_cast<int64_t>(client.id));
  } else if (iequals(args[1], "getname")) {
    client.name.empty() ? reply.null() : reply.bulk(client.name);
  } else if (iequals(args[1], "setname")) {
    TRY(check_listable(args[2], "Client names"));
    client.name = args[2];
    reply.ok();
  } else {
    const bool is_name = iequals(args[2], "lib-name");
    if (!is_name && !iequals(args[2], "lib-ver")) {
      return fail("ERR Unrecognized option '{}'", args[2]);
    }
    TRY(check_listable(args[3], args[2]));
    (is_name ? client.lib_name : client.lib_version) = args[3];
    reply.ok();
  }
  return {};
}

bool is_loopback(std::string_view ip) {
  return ip.starts_with("127.") || ip == "::1" || ip.starts_with("::ffff:127.");
}

Status check_protected_mode(bool protected_mode, const Acl& acl, std::string_view peer_ip) {
  if (!protected_mode || acl.requires_login() || is_loopback(peer_ip)) return {};
  return fail(
      "DENIED Picket is running in protected mode: the default user has no password, so only "
      "connections from the loopback interface are accepted. Set a password with `requirepass` or "
      "an ACL rule. On a network that only trusted hosts can reach, you may instead start Picket "
      "with `--protected-mode no`, or send CONFIG SET protected-mode no from its own host.");
}

}  // namespace picket::access
