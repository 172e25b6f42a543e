// Who a client is and what it may do, and the commands that touch neither keys nor other clients.
#include <algorithm>

#include "node/commands/admin/admin.hpp"
#include "node/commands/arguments.hpp"

namespace picket::node {
namespace {

Status ping(Context& ctx, Args args) {
  if (args.size() > 2) return wrong_arity(ctx);
  if (ctx.session.is_subscriber() && !ctx.session.reply.resp3()) {
    ctx.reply.bulks({"pong", args.size() == 2 ? args[1] : ""});
  } else {
    args.size() == 2 ? ctx.reply.bulk(args[1]) : ctx.reply.raw("+PONG\r\n");
  }
  return {};
}

Status echo(Context& ctx, Args args) {
  ctx.reply.bulk(args[1]);
  return {};
}

Status quit(Context& ctx, Args) {
  ctx.reply.ok();
  ctx.session.transport->close(true);
  return {};
}

Status server_time(Context& ctx, Args) {
  const int64_t micros = to_micros(ctx.engine.host().unix_time());
  ctx.reply.bulks({NumberText{micros / 1'000'000}, NumberText{micros % 1'000'000}});
  return {};
}

Status lolwut(Context& ctx, Args args) {
  if (args.size() >= 3 && iequals(args[1], "version")) TRY(parse_integer(args[2]));
  ctx.reply.verbatim(
      fmt::format(" /\\  /\\  /\\  /\\  /\\\n"
                  "=||==||==||==||==||=\n"
                  "=||==||==||==||==||=\n"
                  "Picket {}, Redis ver. {}\n",
                  PICKET_VERSION, access::kRedisVersion));
  return {};
}

/// Picket loads no modules, but tools ask.
Status module_list(Context& ctx, Args) {
  ctx.reply.array(0);
  return {};
}

Status client_identity(Context& ctx, Args args) {
  return access::identity_command(ctx.session.identity, args, ctx.reply);
}

bool has_lost_access(Session& session) {
  const access::User& user = *session.identity.user;
  const auto lost = [&](ChannelKind kind) {
    return std::ranges::any_of(session.subscribed_to(kind), [&](const std::string& name) {
      return !user.allows_channel(name, kind == ChannelKind::Pattern);
    });
  };
  return user.removed() || lost(ChannelKind::Channel) || lost(ChannelKind::Pattern) ||
         lost(ChannelKind::ShardChannel);
}

}  // namespace

void Admin::add_connection_commands() {
  Registry& registry = engine_.registry();
  registry.add({
      {"echo", echo},
      {"lolwut", lolwut},
      {"module|list", module_list},
      {"ping", ping},
      {"quit", quit},
      {"time", server_time},
  });
  registry.add("hello", *this, &Admin::hello);
  registry.add("reset", *this, &Admin::reset);
  registry.add("auth", [this](Context& ctx, Args args) {
    return as_caller(ctx.call, ctx.reply,
                     [args](auto& caller) { return access::auth(caller, args); });
  });
  for (const auto& command : catalog::all()) {
    if (access::is_identity_command(command)) registry.add(command.name, client_identity);
    if (command.name.starts_with("acl|") && command.name != "acl|help") {
      registry.add(command.name, *this, &Admin::acl_command);
    }
  }

  engine_.on_session_opened.emplace_back([this](Session& session) { welcome(session); });
  engine_.add_guard(GuardStage::Access, [this](const Call& call) {
    return call.session.identity.unrestricted() ? Status{} : authorize(call);
  });
  if (engine_.settings().cluster_secret.empty()) return;
  engine_.add_guard(GuardStage::Access, [this](const Call& call) {
    if (call.session.transport == nullptr) return Status{};
    return access::check_cluster_secret(acl_, call.session.identity, call.command);
  });
}

void Admin::welcome(Session& session) {
  session.identity = {session.id, acl_};
  if (session.transport == nullptr) return;
  const Status admitted = access::check_protected_mode(engine_.settings().protected_mode, acl_,
                                                       session.transport->facts().remote.host);
  if (admitted) return;
  session.reply.error(admitted.message());
  session.transport->close(true);
}

Status Admin::as_caller(const Call& call, resp::Writer& reply,
                        FunctionRef<Status(const access::Caller&)> action) {
  Session& session = call.session;
  const bool in_multi = call.origin == Origin::Transaction || session.transaction.open;
  const auto client_info = [&] { return describe(session); };
  return action({.acl = acl_,
                 .client = session.identity,
                 .reply = reply,
                 .now = engine_.keyspace().now(),
                 .describe = client_info,
                 .scope = call.origin == Origin::Script ? access::Scope::Script
                          : in_multi                    ? access::Scope::Multi
                                                        : access::Scope::TopLevel});
}

Status Admin::authorize(const Call& call) {
  return as_caller(call, call.session.reply, [&call](auto& caller) {
    return access::authorize(caller, call.command, call.args);
  });
}

Status Admin::hello(Context& ctx, Args args) {
  const access::ServerIdentity server{ctx.settings.cluster_enabled ? "cluster" : "standalone",
                                      engine_.is_replica() ? "replica" : "master"};
  return as_caller(ctx.call, ctx.reply,
                   [&](auto& caller) { return access::hello(caller, args, server); });
}

Status Admin::acl_command(Context& ctx, Args args) {
  TRY(as_caller(ctx.call, ctx.reply,
                [args](auto& caller) { return access::acl_command(caller, args); }));
  if (!access::changes_users(ctx.command)) return {};
  for (const auto& [id, session] : engine_.sessions()) {
    if (session->transport != nullptr && has_lost_access(*session)) {
      session->transport->close(session == &ctx.session);
    }
  }
  return {};
}

Status Admin::reset(Context& ctx, Args) {
  Session& session = ctx.session;
  engine_.reset(session);
  on_closed(session);
  session.identity.reset(acl_);
  session.reply.set_protocol(session.identity.protocol);
  session.no_evict = false;
  ctx.reply.simple("RESET");
  return {};
}

}  // namespace picket::node
