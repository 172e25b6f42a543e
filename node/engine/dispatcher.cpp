#include "node/engine/dispatcher.hpp"

#include "common/catalog/command.hpp"
#include "common/frontend/commands.hpp"
#include "common/resp/error_code.hpp"

namespace picket::node {

using catalog::Command;
using catalog::Flag;

namespace {

Status check_may_be_queued(const Call& call) {
  if (!call.session.transaction.open || !call.command.has(Flag::NoMulti)) return {};
  return fail("ERR Command not allowed inside a transaction");
}

}  // namespace

Dispatcher::Dispatcher(const Parts& parts)
    : settings_(parts.settings),
      host_(parts.host),
      keyspace_(parts.keyspace),
      stream_(parts.stream),
      holds_(parts.holds),
      guards_(parts.guards),
      units_(parts.units),
      runner_(parts.runner),
      blocking_(parts.blocking),
      watches_(parts.watches),
      locks_(parts.locks),
      draft_(parts.keyspace, parts.stream, parts.changes) {}

void Dispatcher::execute(Session& session, const Request& request) {
  if (request.args.empty()) return;
  if (names_.renames().empty()) [[likely]]
    return dispatch(session, request);
  std::vector<std::string_view> room;
  dispatch(session, names_.translate(session, request, room));
}

void Dispatcher::dispatch(Session& session, const Request& request) {
  if (units_.is_open()) [[unlikely]]
    return execute_while_busy(session, request);
  session.active_at = units_.now();
  const size_t start = session.reply.mark();
  if (request.command == nullptr) [[unlikely]] {
    units_.open(&session);
    refuse_unresolved(session, request);
    session.finish_request(nullptr, start, false);
    return end_unit();
  }

  Call call{.session = session,
            .command = *request.command,
            .args = request.args,
            .keys = request.keys,
            .bytes = request.is_inline() ? std::string_view{} : request.bytes};
  add_declared_flags(call);
  if (holds_.stops(call)) [[unlikely]]
    return postpone(session);
  const bool queues = session.transaction.open && !call.command.has(Flag::NeverQueued);
  const Way way = queues ? Way::Here : way_of(call);
  if (way == Way::AfterLocks) [[unlikely]]
    return parking_.park(call);
  const Dataset* data = keyspace_.db(session.db).dataset();
  if (data != nullptr && !data->with_expiring_fields().empty() && shed_fields(call))
    return postpone(session);
  session.last_command = request.command;
  units_.open(&session);
  const Status admitted = way == Way::InSeat ? session.tap->admit(call) : admit_request(call);
  if (!admitted) {
    refuse(session, request.command, admitted.message());
  } else if (queues) {
    enqueue(call);
  } else if (way == Way::InSeat) {
    session.tap->set_aside(call);
  } else if (way == Way::AcrossShards) {
    go_elsewhere(call);
    return end_unit();
  } else if (runs_script(call.command) ||
             (session.transaction.has_script && is_exec(call.command))) {
    return start_script(call);
  } else {
    run_request(call);
  }
  if (session.state != Session::State::Blocked) {
    session.finish_request(request.command, start, admitted.ok());
  }
  end_unit();
}

Dispatcher::Way Dispatcher::way_of(const Call& call) const {
  const Session& session = call.session;
  // A single key on another shard is for the guards to redirect.
  const bool is_apart =
      elsewhere != nullptr && session.spans_shards() &&
      (session.needs_other_shards || (!claims_one_key(call) && elsewhere->is_needed(call)));
  const Way way = is_apart                                    ? Way::AcrossShards
                  : locks_.any() && must_wait_for_locks(call) ? Way::AfterLocks
                                                              : Way::Here;
  if (session.scope != Session::Scope::Link) return way;
  return way != Way::Here || session.tap->holds_back(call) ? Way::InSeat : Way::Here;
}

bool Dispatcher::must_wait_for_locks(const Call& call) const {
  bool waits = false;
  for_each_claim(call, [&](const Claim& claim) {
    // A census waits only for those that it found on arrival, or it might wait for ever.
    if (claim.kind == Claim::Kind::Census && parking_.has_waited(call.session)) return;
    waits |= locks_.stand_in_way(claim);
  });
  return waits;
}

void Dispatcher::go_elsewhere(const Call& call) {
  if (call.session.state == Session::State::Closing) return;
  call.session.state = Session::State::Suspended;
  call.session.needs_other_shards = true;
  elsewhere->take(call);
}

void Dispatcher::complete(Session& session, const Command& command, bool ran,
                          FunctionRef<void()> answer) {
  units_.refresh_time();
  units_.open(&session);
  const size_t start = session.reply.mark();
  answer();
  finish(session, command, start, ran);
  host_.request_turn();
}

void Dispatcher::proceed() {
  while (!units_.is_open()) {
    blocking_.serve_unblocked();
    if (!locks_.tell_next() && !parking_.offer_next()) return;
  }
}

void Dispatcher::add_declared_flags(Call& call) const {
  if (runs_script(call.command) && flags_of_script) [[unlikely]]
    call.flags = flags_of_script(call);
}

void Dispatcher::run_request(const Call& call) {
  resp::Writer& reply = call.session.reply;
  if (const Status outcome = runner_.run(call, reply); !outcome) reply.error(outcome.message());
}

void Dispatcher::start_script(const Call& call) {
  db_at_start_ = call.session.db;
  draft_.begin();
  resumable_.start(call);
  if (resumable_.is_suspended() && call.session.state == Session::State::Ready) {
    call.session.state = Session::State::Suspended;
  }
}

bool Dispatcher::is_set_back(const Call& call) {
  if (!draft_.is_open()) return false;
  if (elsewhere != nullptr && call.session.spans_shards() && elsewhere->is_needed(call)) {
    setback_ = {Way::AcrossShards};
  } else if (locks_.any()) {
    for_each_claim(call, [this](const Claim& claim) {
      if (locks_.stand_in_way(claim)) setback_ = {Way::AfterLocks, OwnedClaim::of(claim)};
    });
  }
  return draft_.is_abandoned = setback_.has_value();
}

void Dispatcher::undo_script(std::string_view error) {
  setback_ = {.error = std::string{error}};
  draft_.is_abandoned = true;
}

void Dispatcher::abandon_script() {
  resumable_.abandon();
  if (draft_.is_open()) draft_.drop();
}

void Dispatcher::finish_script(const Call& call, size_t start) {
  if (const std::optional<Setback> setback = std::exchange(setback_, std::nullopt)) {
    draft_.drop();
    call.session.reply.buffer().truncate(start);
    call.session.db = db_at_start_;
    if (!start_again(call, *setback)) return end_unit();
  } else {
    draft_.keep();
  }
  finish(call.session, call.command, start, true);
}

bool Dispatcher::start_again(const Call& call, const Setback& setback) {
  Session& session = call.session;
  if (setback.way == Way::Here) {
    session.transaction = {};
    if (is_exec(call.command)) watches_.unwatch_all(session);
    session.reply.error(setback.error);
    return true;
  }
  if (session.scope == Session::Scope::Link) {
    session.needs_other_shards = setback.way == Way::AcrossShards;
    session.tap->set_aside(call);
    return true;
  }
  if (setback.locked) {
    const Claim met = setback.locked->view();
    parking_.park(call, &met);
  } else {
    go_elsewhere(call);
  }
  return false;
}

void Dispatcher::finish(Session& session, const Command& command, size_t start, bool ran) {
  session.finish_request(&command, start, ran);
  if (session.state == Session::State::Suspended) {
    session.state = Session::State::Ready;
    session.transport->on_resumed();
  }
  end_unit();
}

void Dispatcher::execute_while_busy(Session& session, const Request& request) {
  const bool allowed = request.command != nullptr && request.command->has(Flag::AllowBusy);
  // A link's reply would have to be stored in the open unit, so it waits.
  if (session.tap || (busy_error.empty() && !allowed)) return postpone(session);
  const size_t start = session.reply.mark();
  if (request.command == nullptr) {
    refuse_unresolved(session, request);
    return session.finish_request(nullptr, start, false);
  }
  const Call call{session, *request.command, request.args};
  const Status admitted = allowed ? admit_request(call) : turn_away_as_busy(call);
  if (!admitted) {
    refuse(session, request.command, admitted.message());
  } else if (session.transaction.open && !call.command.has(Flag::NeverQueued)) {
    enqueue(call);
  } else {
    run_request(call);
  }
  session.finish_request(request.command, start, admitted.ok());
}

Status Dispatcher::turn_away_as_busy(const Call& call) {
  TRY(check_may_be_queued(call));
  // The later guards may evict keys, which must not happen under a script.
  TRY(guards_.admit_at(GuardStage::Access, call));
  return fail(busy_error);
}

void Dispatcher::postpone(Session& session) {
  holds_.postpone(session);
  retry_after_unit_ |= units_.is_open();
}

bool Dispatcher::shed_fields(const Call& call) {
  constexpr size_t kFieldsInTurn = 1000;
  if (!units_.may_remove_keys()) return false;
  Database& db = keyspace_.db(call.session.db);
  const uint64_t& expired = keyspace_.stats.expired_fields;
  bool waits = false;
  catalog::for_each_key(call.command, call.args, [&](size_t index, catalog::KeyAccess) {
    const Entry* entry = db.dataset()->with_expiring_fields().find(call.args[index]);
    if (waits || entry == nullptr || entry->object()->size() <= kFieldsInTurn ||
        entry->object()->next_field_deadline() >= to_millis(host_.unix_time())) {
      return;
    }
    waits = db.postpones_write(call.args[index]);
    if (waits) return;
    const uint64_t before = expired;
    in_unit([&] { db.expire(*entry, kFieldsInTurn); });
    waits = expired - before >= kFieldsInTurn;
  });
  return waits;
}

Status Dispatcher::admit_request(const Call& call) {
  Session& session = call.session;
  if (session.tap) TRY(session.tap->admit(call));
  TRY(check_may_be_queued(call));
  TRY(guards_.admit(call));
  if (session.transaction.open) [[unlikely]] {
    if (session.transaction.bytes > settings_.client_query_buffer_limit && !is_exec(call.command)) {
      return fail("ERR the transaction is larger than client-query-buffer-limit");
    }
    if (is_exec(call.command) && !session.transaction.spoiled) {
      for (const auto& [command, words] : session.transaction.queue) {
        Call queued{session, *command, words.args(), Origin::Transaction};
        add_declared_flags(queued);
        TRY(guards_.admit(queued));
      }
    }
  }
  if (frontend::is_confined(session.identity, session.is_subscriber()) &&
      !call.command.has(Flag::WhileSubscribed)) {
    return frontend::refuse_while_confined(call.command.name);
  }
  return {};
}

void Dispatcher::refuse(Session& session, const Command* command, std::string_view error) {
  std::string aborted;
  if (command != nullptr && is_exec(*command)) {
    session.transaction = {};
    watches_.unwatch_all(session);
    if (!resp::ErrorCode::of(error).about_placement) error = aborted = resp::exec_aborted(error);
  }
  session.transaction.spoiled |= session.transaction.open;
  session.reply.error(error);
  if (runner_.observer != nullptr) runner_.observer->on_refused(session, command, error);
}

void Dispatcher::refuse_unresolved(Session& session, const Request& request) {
  const Args args = request.args;
  if (request.is_hidden) return refuse(session, nullptr, catalog::unknown_name(args).message());
  refuse(session, catalog::identify(args), catalog::resolve(args).message());
}

void Dispatcher::enqueue(const Call& call) {
  Transaction& transaction = call.session.transaction;
  call.session.reply.simple("QUEUED");
  if (transaction.spoiled) return;
  transaction.queue.push_back({&call.command, OwnedArgs{call.args}});
  transaction.bytes += transaction.queue.back().words.bytes() + call.args.size_bytes();
  transaction.flags |= call.command.flags;
  transaction.has_script |= runs_script(call.command);
}

void Dispatcher::replay_unit(Session& session, std::string_view bytes,
                             FunctionRef<void()> commands) {
  units_.open(&session);
  keyspace_.expiry = Expiry::Ignore;
  session.db = stream_.position().db;
  commands();
  stream_.append_unit(bytes, session.db);
  end_unit();
}

void Dispatcher::in_unit(FunctionRef<void()> changes) {
  units_.refresh_time();
  units_.open(nullptr);
  changes();
  end_unit();
  host_.request_turn();
}

void Dispatcher::forget(const Session& session) {
  // Its unit stays open for good, so half of a script never reaches the stream.
  if (resumable_.holds(session)) abandon_script();
  parking_.forget(session);
  if (elsewhere != nullptr && session.needs_other_shards) elsewhere->forget(session);
  units_.forget(session);
}

void Dispatcher::end_unit() {
  units_.close();
  blocking_.serve_unblocked();
  if (std::exchange(retry_after_unit_, false)) [[unlikely]]
    holds_.retry_postponed();
}

}  // namespace picket::node
