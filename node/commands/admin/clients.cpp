// The CLIENT subcommands that list, stop and steer connections.
#include <algorithm>

#include "common/frontend/client_filter.hpp"
#include "common/frontend/commands.hpp"
#include "common/frontend/steering.hpp"
#include "node/commands/admin/admin.hpp"
#include "node/commands/arguments.hpp"

namespace picket::node {
namespace {

using frontend::ClientFilter;

Status client_unblock(Engine& engine, Context& ctx, Args args) {
  const auto [id, with_error] = TRY(frontend::Unblocking::parse(args));
  const auto found = engine.sessions().all().find(id);
  const auto wait = found == engine.sessions().all().end()
                        ? std::nullopt
                        : engine.waiters().wait_of(*found->second);
  const LateReply refusal = [](resp::Writer&) -> Status {
    return fail(frontend::Unblocking::kError);
  };
  if (wait)
    engine.blocking().resume(*wait,
                             with_error ? refusal : engine.waiters().find(*wait)->on_timeout);
  ctx.reply.integer(wait ? 1 : 0);
  return {};
}

Status client_reply(Context& ctx, Args args) {
  TRY(ctx.session.replies.choose(args[2]));
  ctx.reply.ok();
  return {};
}

template <bool Session::*kSwitch>
Status client_switch(Context& ctx, Args args) {
  ctx.session.*kSwitch = TRY(frontend::parse_switch(args[2]));
  ctx.reply.ok();
  return {};
}

}  // namespace

void Admin::add_client_commands() {
  Registry& registry = engine_.registry();
  registry.add({
      {"client|no-evict", client_switch<&Session::no_evict>},
      {"client|no-touch", client_switch<&Session::no_touch>},
      {"client|reply", client_reply},
  });
  registry.add("client|unblock", std::bind_front(client_unblock, std::ref(engine_)));
  registry.add("client|kill", *this, &Admin::client_kill);
  registry.add("client|list", *this, &Admin::client_list);
  registry.add("client|pause", *this, &Admin::client_pause);
  registry.add("client|unpause", [this](Context& ctx, Args) -> Status {
    end_pause();
    ctx.reply.ok();
    return {};
  });
}

std::string Admin::flags_of(const Session& session) const {
  const std::string tracking = tracking_.table().flags_of(session.id);
  const std::pair<bool, std::string_view> letters[] = {
      {monitors_.includes(session), "O"},
      {session.is_subscriber(), "P"},
      {session.transaction.open, "x"},
      {session.state == Session::State::Blocked || session.state == Session::State::Postponed, "b"},
      {true, tracking},
      {session.watched_key_changed, "d"},
      {session.reads_from_replica, "r"},
      {session.no_evict, "e"},
      {session.no_touch, "T"},
  };
  std::string flags;
  for (const auto& [holds, letter] : letters) flags += holds ? letter : "";
  return flags.empty() ? "N" : flags;
}

bool Admin::is_meant(const Session& session, const ClientFilter& filter) const {
  if (session.transport == nullptr || session.state == Session::State::Closing) return false;
  const Transport::Facts facts = session.transport->facts();
  const Instant now = engine_.units().now();
  return filter.matches({session.identity, facts.remote, facts.local, flags_of(session),
                         now - session.opened_at, now - session.active_at, session.db});
}

std::string Admin::describe(const Session& session) const {
  const Transport::Facts facts =
      session.transport != nullptr ? session.transport->facts() : Transport::Facts{};
  const access::ClientIdentity& identity = session.identity;
  const Transaction& transaction = session.transaction;
  const auto seconds_since = [this](Instant then) {
    return to_millis(engine_.units().now() - then) / 1000;
  };
  const bool is_old = engine_.settings().redis_version == RedisVersion::V7;
  const std::string watches = is_old ? "" : fmt::format(" watch={}", session.watched.size());
  // Redis's fields for buffers that Picket does not have stay, as zeros, for those who parse them.
  return fmt::format(
      "id={} addr={} laddr={} fd={} name={} age={} idle={} flags={} db={} sub={} psub={} ssub={} "
      "multi={}{} qbuf={} qbuf-free=0 argv-mem=0 multi-mem={} rbs=0 rbp=0 obl=0 oll=0 omem={} "
      "tot-mem={} events={} cmd={} user={} redir={} resp={} lib-name={} lib-ver={}",
      session.id, facts.remote.text(), facts.local.text(), facts.descriptor, identity.name,
      seconds_since(session.opened_at), seconds_since(session.active_at), flags_of(session),
      session.db, session.subscriptions[0].size(), session.subscriptions[1].size(),
      session.subscriptions[2].size(), transaction.open ? std::ssize(transaction.queue) : -1,
      watches, facts.input_bytes, transaction.bytes, facts.output_bytes,
      sizeof session + facts.input_bytes + facts.output_bytes + transaction.bytes,
      facts.output_bytes > 0 ? "rw" : "r",
      session.last_command != nullptr ? session.last_command->name : "NULL", identity.user->name(),
      tracking_.table().redirect_of(session.id), static_cast<int>(session.reply.protocol()),
      identity.lib_name, identity.lib_version);
}

Status Admin::client_list(Context& ctx, Args args) {
  const ClientFilter filter = TRY(ClientFilter::for_list(args, acl_, ctx.session.id));
  const auto& sessions = engine_.sessions().all();
  std::string text;
  const auto add = [&](const Session& session) {
    if (is_meant(session, filter)) text.append(describe(session)).append("\n");
  };
  if (filter.ids().empty()) {
    for (const auto& [id, session] : sessions) add(*session);
  }
  for (const uint64_t id : filter.ids()) {
    if (sessions.contains(id)) add(*sessions.at(id));
  }
  ctx.reply.verbatim(text);
  return {};
}

Status Admin::client_kill(Context& ctx, Args args) {
  const ClientFilter filter = TRY(ClientFilter::for_kill(args, acl_, ctx.session.id));
  int64_t killed = 0;
  for (const auto& [id, session] : engine_.sessions().all()) {
    if (!is_meant(*session, filter)) continue;
    session->transport->close(session == &ctx.session);
    ++killed;
  }
  return filter.report_killed(killed, ctx.reply);
}

Status Admin::client_pause(Context& ctx, Args args) {
  const auto [length, only_writes] = TRY(frontend::Pause::parse(args, ctx.now()));
  ctx.reply.ok();
  if (length == 0ms) return {};
  // A second pause can only lengthen and widen the first.
  pause_end_ = std::max(pause_end_, engine_.units().now() + length);
  pause_ = std::max(pause_, only_writes ? Hold::Writes : Hold::Everything);
  engine_.holds().set(Holder::ClientPause, pause_);
  return {};
}

void Admin::end_pause() {
  pause_ = Hold::Nothing;
  pause_end_ = {};
  engine_.holds().set(Holder::ClientPause, pause_);
}

}  // namespace picket::node
