#include "common/frontend/identity.hpp"

#include <algorithm>
#include <optional>

#include "common/base/numbers.hpp"

namespace picket::frontend {
namespace {

/// CLIENT LIST separates its fields with blanks and its clients with line ends.
Status check_listable(std::string_view text, std::string_view what) {
  if (std::all_of(text.begin(), text.end(), [](char c) { return c >= '!' && c <= '~'; })) return {};
  return fail("ERR {} cannot contain spaces, newlines or special characters.", what);
}

/// The secret also serves as a plain `AUTH password`, which is all that some tools can send.
bool shows_secret(const access::Acl& acl, std::string_view name, std::string_view password) {
  return (name == access::kClusterUser || name == "default") && acl.is_cluster_secret(password);
}

Status log_in(const access::Caller& caller, std::string_view command, std::string_view name,
              std::string_view password) {
  const bool as_peer = shows_secret(caller.acl, name, password);
  auto user = as_peer ? caller.acl.cluster_user() : caller.acl.find(name);
  if (!as_peer && (!user || !user->accepts(password))) {
    caller.acl.log().add(
        {access::Denial::Reason::Auth, caller.scope, std::string(command), std::string(name)},
        caller.describe(), caller.now);
    return fail("WRONGPASS invalid username-password pair or user is disabled.");
  }
  caller.client.user = std::move(user);
  caller.client.authenticated = true;
  caller.client.knows_secret = as_peer;
  return {};
}

void write_hello(const access::ClientIdentity& client, const ServerIdentity& server,
                 resp::Writer& reply) {
  const auto field = [&reply](std::string_view name, std::string_view value) {
    reply.bulk(name);
    reply.bulk(value);
  };
  reply.map(server.role.empty() ? 6 : 7);
  field("server", "redis");
  field("version", format_as(server.version));
  reply.bulk("proto");
  reply.integer(static_cast<int>(client.protocol));
  reply.bulk("id");
  reply.integer(static_cast<int64_t>(client.id));
  field("mode", server.mode);
  if (!server.role.empty()) field("role", server.role);
  reply.bulk("modules");
  reply.array(0);
}

Status answer_hello(const access::Caller& caller, Args args, const ServerIdentity& server) {
  access::ClientIdentity& client = caller.client;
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
  if (caller.must_log_in()) {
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

Status answer_auth(const access::Caller& caller, Args args) {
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

}  // namespace

Status hello(const Call& call, Args args) {
  return call.connection.as_caller(call.reply, [&](const access::Caller& caller) {
    return answer_hello(caller, args, call.connection.server());
  });
}

Status auth(const Call& call, Args args) {
  return call.connection.as_caller(
      call.reply, [args](const access::Caller& caller) { return answer_auth(caller, args); });
}

Status client_id(const Call& call, Args) {
  call.reply.integer(static_cast<int64_t>(call.client.id));
  return {};
}

Status client_capa(const Call& call, Args args) {
  // A client may name what only a later server knows.
  for (const std::string_view capability : args.subspan(2)) {
    call.client.follows_redirects |= iequals(capability, "redirect");
    call.client.mirrors |= iequals(capability, "picket-mirror");
  }
  call.reply.ok();
  return {};
}

Status client_getname(const Call& call, Args) {
  call.client.name.empty() ? call.reply.null() : call.reply.bulk(call.client.name);
  return {};
}

Status client_setname(const Call& call, Args args) {
  TRY(check_listable(args[2], "Client names"));
  call.client.name = args[2];
  call.reply.ok();
  return {};
}

Status client_setinfo(const Call& call, Args args) {
  const bool is_name = iequals(args[2], "lib-name");
  if (!is_name && !iequals(args[2], "lib-ver"))
    return fail("ERR Unrecognized option '{}'", args[2]);
  TRY(check_listable(args[3], args[2]));
  (is_name ? call.client.lib_name : call.client.lib_version) = args[3];
  call.reply.ok();
  return {};
}

}  // namespace picket::frontend
