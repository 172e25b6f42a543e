// The CLIENT subcommands that list, stop and steer connections.
#include <algorithm>

#include "common/catalog/describe.hpp"
#include "node/commands/admin/admin.hpp"
#include "node/commands/arguments.hpp"

namespace picket::node {
namespace {

/// Replication links leave the engine once they are set up, so no session is a master or a replica.
enum class ClientType : uint8_t { Normal, PubSub, Replication };

Result<ClientType> parse_client_type(std::string_view text) {
  const std::string name = to_lower(text);
  if (name == "normal") return ClientType::Normal;
  if (name == "pubsub") return ClientType::PubSub;
  if (name == "master" || name == "replica" || name == "slave") return ClientType::Replication;
  return fail("ERR Unknown client type '{}'", text);
}

/// Picks clients for CLIENT LIST and CLIENT KILL. Every part that is set must match.
struct ClientFilter {
  std::optional<uint64_t> id;
  std::optional<ClientType> type;
  std::optional<std::string_view> remote;
  std::optional<std::string_view> local;
  std::shared_ptr<const access::User> user;
  const Session* except = nullptr;

  [[nodiscard]] bool matches(const Session& session) const {
    if (session.transport == nullptr || session.state == Session::State::Closing) return false;
    const ClientType actual = session.is_subscriber() ? ClientType::PubSub : ClientType::Normal;
    return &session != except && id.value_or(session.id) == session.id &&
           type.value_or(actual) == actual && (!user || user == session.identity.user) &&
           (!remote || *remote == session.transport->facts().remote.text()) &&
           (!local || *local == session.transport->facts().local.text());
  }
};

Result<ClientFilter> parse_kill_filter(const Context& ctx, const access::Acl& acl, Args words) {
  ClientFilter filter{.except = &ctx.session};
  for (Options options{words}; options.more();) {
    if (const auto id = options.take_value("id")) {
      filter.id = TRY(parse_integer(*id, 1, INT64_MAX, "ERR client-id should be greater than 0"));
    } else if (const auto type = options.take_value("type")) {
      filter.type = TRY(parse_client_type(*type));
    } else if (const auto remote = options.take_value("addr")) {
      filter.remote = remote;
    } else if (const auto local = options.take_value("laddr")) {
      filter.local = local;
    } else if (const auto name = options.take_value("user")) {
      filter.user = acl.find(*name);
      if (!filter.user) return fail("ERR No such user '{}'", *name);
    } else if (const auto skip = options.take_value("skipme");
               skip && (iequals(*skip, "yes") || iequals(*skip, "no"))) {
      filter.except = iequals(*skip, "yes") ? &ctx.session : nullptr;
    } else {
      return syntax_error();
    }
  }
  return filter;
}

Status client_unblock(Context& ctx, Args args) {
  if (args.size() > 4) return catalog::wrong_usage(args);
  const bool with_error = args.size() == 4 && iequals(args[3], "error");
  if (args.size() == 4 && !with_error && !iequals(args[3], "timeout")) {
    return fail("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
  }
  Engine& engine = ctx.engine;
  const auto found = engine.sessions().find(TRY(parse_integer(args[2])));
  const auto wait =
      found == engine.sessions().end() ? std::nullopt : engine.waiters().wait_of(*found->second);
  const LateReply refusal = [](resp::Writer&) -> Status {
    return fail("UNBLOCKED client unblocked via CLIENT UNBLOCK");
  };
  if (wait) engine.resume(*wait, with_error ? refusal : engine.waiters().find(*wait)->on_timeout);
  ctx.reply.integer(wait ? 1 : 0);
  return {};
}

Status client_reply(Context& ctx, Args args) {
  using enum Session::Replies;
  const std::string mode = to_lower(args[2]);
  if (mode != "on" && mode != "off" && mode != "skip") return syntax_error();
  Session::Replies& replies = ctx.session.replies;
  replies = mode == "on" ? On : mode == "off" || replies == Off ? Off : SkipNext;
  ctx.reply.ok();
  return {};
}

template <bool Session::*kSwitch>
Status client_switch(Context& ctx, Args args) {
  if (!iequals(args[2], "on") && !iequals(args[2], "off")) return syntax_error();
  ctx.session.*kSwitch = iequals(args[2], "on");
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
      {"client|unblock", client_unblock},
  });
  registry.add("client|kill", *this, &Admin::client_kill);
  registry.add("client|list", *this, &Admin::client_list);
  registry.add("client|pause", *this, &Admin::client_pause);
  registry.add("client|info", [this](Context& ctx, Args) -> Status {
    ctx.reply.verbatim(describe(ctx.session) + '\n');
    return {};
  });
  registry.add("client|unpause", [this](Context& ctx, Args) -> Status {
    end_pause();
    ctx.reply.ok();
    return {};
  });
}

std::string Admin::flags_of(const Session& session) const {
  const Tracking::Client* tracker = tracking_.find(session);
  const std::pair<bool, char> letters[] = {
      {monitors_.includes(session), 'O'},
      {session.is_subscriber(), 'P'},
      {session.transaction.open, 'x'},
      {session.state == Session::State::Blocked || session.state == Session::State::Postponed, 'b'},
      {tracker != nullptr, 't'},
      {tracker != nullptr && tracker->redirect_broken, 'R'},
      {tracker != nullptr && tracker->broadcast, 'B'},
      {session.watched_key_changed, 'd'},
      {session.reads_from_replica, 'r'},
      {session.no_evict, 'e'},
      {session.no_touch, 'T'},
  };
  std::string flags;
  for (const auto& [holds, letter] : letters) flags.append(holds ? 1 : 0, letter);
  return flags.empty() ? "N" : flags;
}

std::string Admin::describe(const Session& session) const {
  const Transport::Facts facts =
      session.transport != nullptr ? session.transport->facts() : Transport::Facts{};
  const Tracking::Client* tracker = tracking_.find(session);
  const access::ClientIdentity& identity = session.identity;
  const Transaction& transaction = session.transaction;
  const auto seconds_since = [this](Instant then) {
    return to_millis(engine_.now() - then) / 1000;
  };
  // Redis's fields for buffers that Picket does not have stay, as zeros, for those who parse them.
  return fmt::format(
      "id={} addr={} laddr={} fd={} name={} age={} idle={} flags={} db={} sub={} psub={} ssub={} "
      "multi={} qbuf={} qbuf-free=0 argv-mem=0 multi-mem={} rbs=0 rbp=0 obl=0 oll=0 omem={} "
      "tot-mem={} events={} cmd={} user={} redir={} resp={} lib-name={} lib-ver={}",
      session.id, facts.remote.text(), facts.local.text(), facts.descriptor, identity.name,
      seconds_since(session.opened_at), seconds_since(session.active_at), flags_of(session),
      session.db, session.subscriptions[0].size(), session.subscriptions[1].size(),
      session.subscriptions[2].size(), transaction.open ? std::ssize(transaction.queue) : -1,
      facts.input_bytes, transaction.bytes, facts.output_bytes,
      sizeof session + facts.input_bytes + facts.output_bytes + transaction.bytes,
      facts.output_bytes > 0 ? "rw" : "r",
      session.last_command != nullptr ? session.last_command->name : "NULL", identity.user->name(),
      tracker != nullptr ? static_cast<int64_t>(tracker->redirect) : -1,
      static_cast<int>(session.reply.protocol()), identity.lib_name, identity.lib_version);
}

Status Admin::client_list(Context& ctx, Args args) {
  std::string text;
  ClientFilter filter;
  const auto add = [&](const Session& session) {
    if (filter.matches(session)) text.append(describe(session)).append("\n");
  };
  if (args.size() > 3 && iequals(args[2], "id")) {
    for (const std::string_view word : args.subspan(3)) {
      const auto id = to_integer(word);
      if (!id) return fail("ERR Invalid client ID");
      if (engine_.sessions().contains(*id)) add(*engine_.sessions().at(*id));
    }
  } else {
    if (args.size() != 2 && (args.size() != 4 || !iequals(args[2], "type"))) return syntax_error();
    if (args.size() == 4) filter.type = TRY(parse_client_type(args[3]));
    for (const auto& [id, session] : engine_.sessions()) add(*session);
  }
  ctx.reply.verbatim(text);
  return {};
}

Status Admin::client_kill(Context& ctx, Args args) {
  const bool by_address_alone = args.size() == 3;
  ClientFilter filter{.remote = args[2]};
  if (!by_address_alone) filter = TRY(parse_kill_filter(ctx, acl_, args.subspan(2)));
  int64_t killed = 0;
  for (const auto& [id, session] : engine_.sessions()) {
    if (!filter.matches(*session)) continue;
    session->transport->close(session == &ctx.session);
    ++killed;
  }
  if (by_address_alone && killed == 0) return fail("ERR No such client");
  by_address_alone ? ctx.reply.ok() : ctx.reply.integer(killed);
  return {};
}

Status Admin::client_pause(Context& ctx, Args args) {
  constexpr Millis kLongestPause = std::chrono::years{100};
  if (args.size() > 4) return catalog::wrong_usage(args);
  const bool only_writes = args.size() == 4 && iequals(args[3], "write");
  if (args.size() == 4 && !only_writes && !iequals(args[3], "all")) {
    return fail("ERR CLIENT PAUSE mode must be WRITE or ALL");
  }
  const Millis length = TRY(parse_timeout(ctx, args[2], TimeUnit::Milliseconds));
  ctx.reply.ok();
  if (length == 0ms) return {};
  // A second pause can only lengthen and widen the first.
  pause_end_ = std::max(pause_end_, engine_.now() + std::min(length, kLongestPause));
  pause_ = std::max(pause_, only_writes ? Hold::Writes : Hold::Everything);
  engine_.set_hold(Holder::ClientPause, pause_);
  return {};
}

void Admin::end_pause() {
  pause_ = Hold::Nothing;
  pause_end_ = {};
  engine_.set_hold(Holder::ClientPause, pause_);
}

}  // namespace picket::node
