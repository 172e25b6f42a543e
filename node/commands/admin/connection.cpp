// Who a client is and what it may do, and the commands that touch neither keys nor other clients.

#include "common/frontend/commands.hpp"
#include "common/frontend/limits.hpp"
#include "node/commands/admin/admin.hpp"
#include "node/commands/arguments.hpp"

namespace picket::node {
namespace {

Status server_time(const Host& host, Context& ctx, Args) {
  const int64_t micros = to_micros(host.unix_time());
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
                  PICKET_VERSION, format_as(ctx.settings.redis_version)));
  return {};
}

/// Picket loads no modules, but tools ask.
Status module_list(Context& ctx, Args) {
  ctx.reply.array(0);
  return {};
}

bool has_lost_access(Session& session) {
  using enum ChannelKind;
  return frontend::has_lost_access(session.identity, session.subscribed_to(Channel),
                                   session.subscribed_to(Pattern),
                                   session.subscribed_to(ShardChannel));
}

}  // namespace

/// A session as the commands of common/frontend see it, for the length of one call.
class Admin::SharedConnection final : public frontend::Connection {
 public:
  SharedConnection(Admin& admin, Context& ctx) : admin_(admin), ctx_(ctx) {}

  Status as_caller(resp::Writer& reply,
                   FunctionRef<Status(const access::Caller&)> action) override {
    return admin_.as_caller(ctx_.call, reply, action);
  }
  [[nodiscard]] frontend::ServerIdentity server() const override {
    return {ctx_.settings.redis_version, ctx_.settings.cluster_enabled ? "cluster" : "standalone",
            admin_.engine_.is_replica() ? "replica" : "master"};
  }
  [[nodiscard]] std::string describe() const override { return admin_.describe(ctx_.session); }
  void reset() override {
    admin_.engine_.sessions().reset(ctx_.session);
    admin_.on_closed(ctx_.session);
    ctx_.session.no_evict = false;
  }
  void quit() override { ctx_.session.transport->close(true); }

 private:
  Admin& admin_;
  Context& ctx_;
};

void Admin::add_connection_commands() {
  Registry& registry = engine_.registry();
  registry.add({
      {"lolwut", lolwut},
      {"module|list", module_list},
  });
  registry.add("time", std::bind_front(server_time, std::ref(engine_.host())));
  for (const auto& command : catalog::all()) {
    if (const frontend::Handler handler = frontend::handler_for(command)) {
      registry.add(command.name, [this, handler](Context& ctx, Args args) {
        SharedConnection connection{*this, ctx};
        Session& session = ctx.session;
        return handler(
            {connection, session.identity, ctx.command, ctx.reply, session.is_subscriber()}, args);
      });
    }
    if (command.name.starts_with("acl|") && command.name != "acl|help") {
      registry.add(command.name, *this, &Admin::acl_command);
    }
  }

  engine_.sessions().on_opened.emplace_back([this](Session& session) { welcome(session); });
  engine_.guards().add(GuardStage::Access, [this](const Call& call) {
    return call.session.identity.unrestricted() ? Status{} : authorize(call);
  });
  if (engine_.settings().cluster_secret.empty()) return;
  engine_.guards().add(GuardStage::Access, [this](const Call& call) {
    if (call.session.transport == nullptr) return Status{};
    return access::check_cluster_secret(acl_, call.session.identity, call.command);
  });
}

void Admin::welcome(Session& session) {
  session.identity = {session.id, acl_};
  if (session.transport == nullptr) return;
  const Status admitted = frontend::check_protected_mode(engine_.settings(), acl_,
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
                                                        : access::Scope::TopLevel,
                 .db = call.origin == Origin::Script
                           ? session.db
                           : session.transaction.selected.value_or(session.db)});
}

Status Admin::authorize(const Call& call) {
  Transaction& transaction = call.session.transaction;
  // EXEC has the queued commands authorized once more, from the first.
  if (is_exec(call.command)) transaction.selected.reset();
  TRY(as_caller(call, call.session.reply, [&call](auto& caller) {
    return access::authorize(caller, call.command, call.args);
  }));
  if (transaction.open && call.command.name == "select") {
    const int64_t db = to_integer(call.args[1]).value_or(-1);
    if (db >= 0 && db < engine_.keyspace().database_count())
      transaction.selected = static_cast<int>(db);
  }
  return {};
}

Status Admin::acl_command(Context& ctx, Args args) {
  TRY(as_caller(ctx.call, ctx.reply,
                [args](auto& caller) { return access::acl_command(caller, args); }));
  if (!access::changes_users(ctx.command)) return {};
  close_sessions_without_access(&ctx.session);
  if (on_users_changed) on_users_changed();
  return {};
}

void Admin::close_sessions_without_access(const Session* asker) {
  for (const auto& [id, session] : engine_.sessions().all()) {
    if (session->transport != nullptr && has_lost_access(*session)) {
      session->transport->close(session == asker);
    }
  }
}

}  // namespace picket::node
