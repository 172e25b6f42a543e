#include "proxy/relay/transaction.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "common/base/numbers.hpp"
#include "proxy/relay/commands/plan.hpp"

namespace picket::proxy {

using catalog::InMulti;

Status Transaction::Keys::add(const Routes& routes, uint8_t in_database, Footprint footprint) {
  if (database.value_or(in_database) != in_database) {
    return fail("CROSSSLOT A transaction through the proxy must keep to one database");
  }
  Footprint all = slots;
  all.add(footprint);
  if (all.has_several() && routes.is_sharded(in_database)) return cross_slot();
  *this = {in_database, all};
  return {};
}

void Transaction::Batch::add_command(std::string request) {
  constexpr size_t kPiece = 64 * 1024;
  if (commands.empty() || commands.back().size() + request.size() > kPiece) {
    commands.push_back(std::move(request));
  } else {
    commands.back() += request;
  }
  ++command_count;
}

void Transaction::begin() {
  open_ = true;
  batch_ = {.selected = client_.database,
            .keys = watch_.keys,
            .spans_shards = client_.relay().routes().has_transactions() && !watch_.link};
}

Status Transaction::queue(const catalog::Command& command, Args args) {
  Status added = add_step(command, args);
  if (!added) spoil();
  return added;
}

Status Transaction::add_step(const catalog::Command& command, Args args) {
  for (const std::string_view word : args) batch_.bytes += word.size() + sizeof(std::string_view);
  if (batch_.bytes > client_.relay().settings().client_query_buffer_limit) {
    return fail("ERR the transaction is larger than client-query-buffer-limit");
  }
  const InMulti treatment = command.routing.in_multi;
  if (treatment == InMulti::Refused || command.has(catalog::Flag::NoMulti)) {
    return fail("ERR Command not allowed inside a transaction");
  }
  if (treatment == InMulti::Local) {
    const int64_t index = command.name == "select" ? to_integer(args[1]).value_or(-1) : -1;
    if (index >= 0 && index < client_.relay().routes().database_count())
      batch_.selected = static_cast<uint8_t>(index);
    batch_.steps.push_back({&command, share(args)});
    return {};
  }
  if (batch_.spans_shards) {
    place(command, args);
  } else {
    TRY(add_keys(command, args));
  }
  add_forwarded(command, args);
  return {};
}

void Transaction::place(const catalog::Command& command, Args args) {
  const bool uses_database = (command.has_keys() && !command.names_channels()) ||
                             command.routing.in_multi == InMulti::NeedsWholeDatabase;
  if (!uses_database) return;
  if (!batch_.keys.database) {
    batch_.keys.database = batch_.selected_there = batch_.selected;
  } else if (std::exchange(batch_.selected_there, batch_.selected) != batch_.selected) {
    batch_.add_command(encode_request({"SELECT", NumberText{batch_.selected}}));
    batch_.steps.push_back({.is_hidden = true});
  }
  batch_.keys.slots.add(Footprint::of(command, args));
  if (plan_for(command).writes)
    client_.written.add(client_.relay().routes(), batch_.selected, command, args);
}

Status Transaction::add_keys(const catalog::Command& command, Args args) {
  const Routes& routes = client_.relay().routes();
  const InMulti treatment = command.routing.in_multi;
  const bool is_channel = command.names_channels() && routes.is_sharded(0);
  const uint8_t database = is_channel ? 0 : batch_.selected;
  if (treatment == InMulti::NeedsWholeCluster && routes.is_sharded(0)) return cross_slot();
  if (treatment == InMulti::NeedsWholeDatabase) {
    TRY(batch_.keys.add(routes, database, Footprint::several()));
  } else if (command.has_keys()) {
    TRY(batch_.keys.add(routes, database, Footprint::of(command, args)));
  }
  return {};
}

void Transaction::add_forwarded(const catalog::Command& command, Args args) {
  if (command.name == "eval" || command.name == "eval_ro")
    remember_script(client_.relay(), args[1]);
  if (command.name == "script|load") remember_script(client_.relay(), args[2]);
  // The shard may lack the script, and a transaction has no second try.
  const auto script =
      command.name.starts_with("evalsha") ? client_.relay().scripts().find(args[1]) : nullptr;
  if (script && batch_.scripts.insert(script->serial).second) {
    batch_.loads += encode_request({"SCRIPT", "LOAD", script->body});
  }
  batch_.add_command(encode_request(args));
  batch_.writes |= plan_for(command).writes;
  batch_.steps.emplace_back();
}

Status Transaction::execute() {
  if (batch_.spoilt) {
    discard();
    return fail("EXECABORT Transaction discarded because of previous errors.");
  }
  open_ = false;
  Batch batch = std::exchange(batch_, {});
  const Pending pending{client_};
  if (watch_.link && watch_.link->key().protocol != client_.identity.protocol) {
    unwatch();
    pending.send(null_array(client_.identity.protocol));
    return {};
  }

  const std::string expected = expectations();
  const std::string preamble = client_.acl_preamble();
  std::string bytes = batch.loads + expected + preamble + encode_request({"MULTI"});
  batch.commands.push_back(encode_request({"EXEC"}));
  bytes.reserve(std::transform_reduce(batch.commands.begin(), batch.commands.end(), bytes.size(),
                                      std::plus{}, std::mem_fn(&std::string::size)));
  for (const std::string& piece : batch.commands) bytes += piece;
  Request& request = pending.part(batch.keys.slots.slot(), std::move(bytes));
  request.envelope.writes = batch.writes;
  request.envelope.commands = batch.scripts.size() + batch.command_count +
                              (preamble.empty() ? 2 : 3) + (expected.empty() ? 0 : 1);
  request.envelope.place.database = batch.keys.database.value_or(client_.database);
  if (batch.writes) client_.written.add(client_.relay().routes(), request.envelope.place);
  if (watch_.link) bind(request, std::exchange(watch_, {}));
  unwatch();
  pending.ask(request, [this, pending, steps = std::move(batch.steps)](std::string_view reply) {
    const bool has_local = std::ranges::any_of(steps, &Step::local);
    if (!has_local || !reply.starts_with('*') || reply.starts_with("*-1")) {
      return pending.send(reply);
    }
    pending.send_with([&](resp::Writer& out) { return splice(steps, reply, out); });
  });
  return {};
}

std::string Transaction::expectations() const {
  if (versions_.empty()) return {};
  return encode(Protocol::Resp2, [this](resp::Writer& out) {
    out.array(2 + 3 * versions_.size());
    out.bulk("PICKET");
    out.bulk("EXPECT");
    for (const auto& [name, version] : versions_) {
      out.bulk(NumberText{name.first});
      out.bulk(name.second);
      out.bulk(version);
    }
  });
}

Status Transaction::splice(const std::vector<Step>& steps, std::string_view reply,
                           resp::Writer& out) {
  const resp::Value results = TRY(decode(reply));
  auto result = results.elements.begin();
  out.array(std::ranges::count(steps, false, &Step::is_hidden));
  for (const Step& step : steps) {
    if (step.local != nullptr) {
      Call call{client_, *step.local, out, true};
      // Its user may have changed since it was queued.
      Status status = client_.admit(*step.local, step.words->args());
      if (status) status = plan_for(*step.local).handler(call, step.words->args());
      if (!status) out.error(status.message());
    } else {
      if (result == results.elements.end()) return resp::mismatched_replies();
      if (!step.is_hidden) out.raw(result->bytes);
      ++result;
    }
  }
  return {};
}

void Transaction::discard() {
  open_ = false;
  batch_ = {};
  unwatch();
}

void Transaction::watch_versions(Args keys) {
  const Pending pending{client_};
  std::vector<Request*> parts;
  for (const std::string_view key : keys) {
    parts.push_back(&pending.part(slot_of(key), encode_request({"PICKET", "WATCH", key})));
  }
  pending.backend().submit_all(parts, [this, pending, keys = share(keys)](Replies versions) {
    if (const auto error = std::ranges::find_if(versions, is_error); error != versions.end()) {
      return pending.send(*error);
    }
    for (size_t i = 0; i < versions.size() && client_.is_open(); ++i) {
      const std::string key{keys->args()[i]};
      if (versions_.try_emplace({client_.database, key}, line_of(versions[i])).second)
        watched_bytes_ += key.size() + sizeof(*versions_.begin());
    }
    pending.send(kOkReply);
  });
}

Status Transaction::watch(const catalog::Command& command, Args args) {
  if (client_.relay().routes().has_transactions() && !watch_.link) {
    if (watched_bytes_ > client_.relay().settings().client_query_buffer_limit) {
      return fail("ERR the watched keys are larger than client-query-buffer-limit");
    }
    watch_versions(args.subspan(1));
    return {};
  }
  const Footprint footprint = Footprint::of(command, args);
  Keys keys = watch_.keys;
  TRY(keys.add(client_.relay().routes(), client_.database, footprint));

  const Pending pending{client_};
  Request& request = pending.part(footprint.slot(), encode_request(args));
  request.extra().needs_own_link = true;
  if (watch_.link) bind(request, watch_);
  request.extras->then = [this, pending, keys](Request& sent, std::string_view reply) {
    if (is_error(reply)) return pending.send(reply);
    const std::shared_ptr<Link>& link = sent.extras->own_link;
    if (!watch_.link) watch_ = {link, link->connection()};
    watch_.keys = keys;
    if (!client_.is_open()) unwatch();
    pending.send(kOkReply);
  };
  pending.backend().submit(request);
  return {};
}

void Transaction::unwatch() {
  versions_.clear();
  watched_bytes_ = 0;
  const Watch watch = std::exchange(watch_, {});
  if (!watch.link) return;
  Backend& backend = client_.relay().backend();
  Request& request = backend.make_request({});
  request.bytes = encode_request({"UNWATCH"});
  bind(request, watch);
  backend.submit(request);
}

void Transaction::bind(Request& request, const Watch& watch) {
  request.extra().own_link = watch.link;
  // No connection has that number, so a watch that was never on one has fired.
  request.extras->connection = watch.connection != 0 ? watch.connection : UINT64_MAX;
}

namespace {

Status multi(Call& call, Args /*args*/) {
  if (call.client.in_transaction()) return fail("ERR MULTI calls can not be nested");
  call.client.transaction().begin();
  call.reply.ok();
  return {};
}

Status exec(Call& call, Args /*args*/) {
  if (!call.client.in_transaction()) return fail("ERR EXEC without MULTI");
  return call.client.transaction().execute();
}

Status discard(Call& call, Args /*args*/) {
  if (!call.client.in_transaction()) return fail("ERR DISCARD without MULTI");
  call.client.transaction().discard();
  call.reply.ok();
  return {};
}

Status watch(Call& call, Args args) {
  if (call.client.in_transaction()) return fail("ERR WATCH inside MULTI is not allowed");
  return call.client.transaction().watch(call.command, args);
}

Status unwatch(Call& call, Args /*args*/) {
  call.client.transaction().unwatch();
  call.reply.ok();
  return {};
}

}  // namespace

void add_transaction_commands(Plans& plans) {
  plans.handle({
      {"discard", discard},
      {"exec", exec},
      {"multi", multi},
      {"unwatch", unwatch},
      {"watch", watch},
  });
}

}  // namespace picket::proxy
