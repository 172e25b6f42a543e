// The way of a request through the engine: hold, admit, queue or run, and close the unit.
#include "common/catalog/command.hpp"
#include "common/frontend/commands.hpp"
#include "common/resp/error_code.hpp"
#include "node/engine/engine.hpp"
#include "node/engine/expiry_cycle.hpp"
#include "node/engine/reply_limit.hpp"

namespace picket::node {
namespace {

using catalog::Category;
using catalog::Command;
using catalog::Flag;

bool is_exec(const Command& command) { return command.name == "exec"; }

catalog::Flags flags_of(const Call& call) {
  return is_exec(call.command) ? call.session.transaction.flags : call.flags;
}

}  // namespace

void Engine::execute(Session& session, const Request& request) {
  if (request.args.empty()) return;
  if (unit_open_) [[unlikely]]
    return execute_while_busy(session, request);
  session.active_at = now_;
  const size_t start = session.reply.mark();
  if (request.command == nullptr) [[unlikely]] {
    begin_unit(&session);
    refuse(session, catalog::identify(request.args), catalog::resolve(request.args).message());
    finish_request(session, nullptr, start, false);
    return end_unit();
  }

  Call call{.session = session,
            .command = *request.command,
            .args = request.args,
            .keys = request.keys,
            .bytes = request.is_inline() ? std::string_view{} : request.bytes};
  add_declared_flags(call);
  if ((hold_ != Hold::Nothing || keyspace_.snapshot_running()) && must_wait(call)) {
    return postpone(session);
  }
  if (postpones && postpones(call)) [[unlikely]]
    return postpone(session);
  const Dataset* data = keyspace_.db(session.db).dataset();
  if (data != nullptr && !data->with_expiring_fields().empty() && shed_fields(*this, call))
    return postpone(session);
  session.last_command = request.command;
  begin_unit(&session);
  const Status admitted = admit_request(call);
  if (!admitted) {
    refuse(session, request.command, admitted.message());
  } else if (session.transaction.open && !call.command.has(Flag::NeverQueued)) {
    enqueue(call);
  } else if (runs_script(call.command) ||
             (session.transaction.has_script && is_exec(call.command))) {
    return start_script(call);
  } else {
    run_request(call);
  }
  if (session.state != Session::State::Blocked) {
    finish_request(session, request.command, start, admitted.ok());
  }
  end_unit();
}

void Engine::add_declared_flags(Call& call) const {
  if (runs_script(call.command) && flags_of_script) [[unlikely]]
    call.flags = flags_of_script(call);
}

void Engine::run_request(const Call& call) {
  resp::Writer& reply = call.session.reply;
  if (const Status outcome = run(call, reply); !outcome) reply.error(outcome.message());
}

void Engine::start_script(const Call& call) {
  resumable_.start(call);
  if (resumable_.is_suspended() && call.session.state == Session::State::Ready) {
    call.session.state = Session::State::Suspended;
  }
}

void Engine::finish_script(const Call& call, size_t start) {
  Session& session = call.session;
  finish_request(session, &call.command, start, true);
  if (session.state == Session::State::Suspended) {
    session.state = Session::State::Ready;
    session.transport->on_resumed();
  }
  end_unit();
}

void Engine::execute_while_busy(Session& session, const Request& request) {
  const bool allowed = request.command != nullptr && request.command->has(Flag::AllowBusy);
  // A link's reply would have to be stored in the open unit, so it waits.
  if (session.tap || (busy_error.empty() && !allowed)) return postpone(session);
  const size_t start = session.reply.mark();
  if (request.command == nullptr) {
    refuse(session, catalog::identify(request.args), catalog::resolve(request.args).message());
    return finish_request(session, nullptr, start, false);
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
  finish_request(session, request.command, start, admitted.ok());
}

Status Engine::turn_away_as_busy(const Call& call) {
  // The later guards may evict keys, which must not happen under a script.
  for (const auto& [stage, guard] : guards_) {
    if (stage == GuardStage::Access) TRY(guard(call));
  }
  return fail(busy_error);
}

bool Engine::must_wait(const Call& call) {
  const catalog::Flags flags = flags_of(call);
  const bool writes = flags.any(Flag::Write | Flag::MayReplicate);
  const bool reads = flags.has(Flag::ReadOnly) || call.command.has_keys() || is_exec(call.command);
  const Hold stopped_by = writes ? Hold::Writes : reads ? Hold::Data : Hold::Everything;
  // Persistence holds back only expiry and eviction: its guard refuses the writes.
  const Hold hold = std::max(holds_[static_cast<size_t>(Holder::ClientPause)],
                             holds_[static_cast<size_t>(Holder::Replication)]);
  // Other Picket processes must get through, or a pause could stall replication.
  if (hold >= stopped_by &&
      !(stopped_by == Hold::Everything && call.command.root().name == "picket")) {
    return true;
  }
  if (writes && snapshot_lags) return true;
  if (!writes || !keyspace_.snapshot_running() || call.session.transaction.open) return false;

  bool postponed = false;
  catalog::for_each_key(call.command, call.args, [&](size_t index, catalog::KeyAccess access) {
    postponed |= access.flags.has(catalog::KeyFlag::ReadWrite) &&
                 keyspace_.db(call.session.db).postpones_write(call.args[index]);
  });
  return postponed;
}

void Engine::postpone(Session& session) {
  session.state = Session::State::Postponed;
  postponed_.push_back(&session);
  retry_after_unit_ |= unit_open_;
}

Status Engine::admit_request(const Call& call) {
  Session& session = call.session;
  if (session.tap) TRY(session.tap->admit(call));
  TRY(admit(call));
  if (session.transaction.open) [[unlikely]] {
    if (call.command.has(Flag::NoMulti))
      return fail("ERR Command not allowed inside a transaction");
    if (session.transaction.bytes > settings_.client_query_buffer_limit && !is_exec(call.command)) {
      return fail("ERR the transaction is larger than client-query-buffer-limit");
    }
    if (is_exec(call.command) && !session.transaction.spoiled) {
      for (const auto& [command, words] : session.transaction.queue) {
        Call queued{session, *command, words.args(), Origin::Transaction};
        add_declared_flags(queued);
        TRY(admit(queued));
      }
    }
  }
  if (frontend::is_confined(session.identity, session.is_subscriber()) &&
      !call.command.has(Flag::WhileSubscribed)) {
    return frontend::refuse_while_confined(call.command.name);
  }
  return {};
}

Status Engine::admit(const Call& call) {
  for (const auto& [stage, guard] : guards_) TRY(guard(call));
  return {};
}

void Engine::refuse(Session& session, const Command* command, std::string_view error) {
  std::string aborted;
  if (command != nullptr && is_exec(*command)) {
    session.transaction = {};
    watches_.unwatch_all(session);
    if (!resp::ErrorCode::of(error).about_placement) error = aborted = resp::exec_aborted(error);
  }
  session.transaction.spoiled |= session.transaction.open;
  session.reply.error(error);
  if (observer_ != nullptr) observer_->on_refused(session, command, error);
}

void Engine::enqueue(const Call& call) {
  Transaction& transaction = call.session.transaction;
  call.session.reply.simple("QUEUED");
  if (transaction.spoiled) return;
  transaction.queue.push_back({&call.command, OwnedArgs{call.args}});
  transaction.bytes += transaction.queue.back().words.bytes() + call.args.size_bytes();
  transaction.flags |= call.command.flags;
  transaction.has_script |= runs_script(call.command);
}

Status Engine::run(const Call& call, resp::Writer& reply) {
  const Registry::Handler& handler = registry_.handler(call.command.id);
  if (!handler) [[unlikely]]
    return fail("ERR '{}' is not available on this node", call.command.name);
  const bool observed = observer_ != nullptr && call.origin != Origin::Stream;
  if (observed) observer_->on_starting(call);
  const Instant started = now_;
  const size_t start = reply.mark();
  keyspace_.set_known_keys(call.keys);
  keyspace_.counts_hits = call.command.has(Flag::ReadOnly);

  Context ctx{*this, call, reply};
  blocked_ = false;
  stream_.separate_commands();
  Status outcome = handler(ctx, call.args);
  stream_.separate_commands();
  keyspace_.end_command();
  keyspace_.set_known_keys({});
  if (is_too_long(reply) && outcome && call.origin != Origin::Stream) [[unlikely]]
    outcome = fail("ERR the command ran, but its reply would be longer than 1 GB");
  if (!outcome) reply.buffer().truncate(start);

  if (ctx.verbatim_ && !ctx.rewritten_ && stream_.enabled() && call.origin != Origin::Stream) {
    call.bytes.empty() ? stream_.append(ctx.db.index(), call.args)
                       : stream_.append_encoded(ctx.db.index(), call.bytes);
  }
  if (observed) {
    // One reading serves as this command's end and the next one's start.
    now_ = host_.now();
    if (!blocked_) observer_->on_finished(call, now_ - started, outcome);
  }
  return outcome;
}

void Engine::replay_unit(Session& session, std::string_view bytes, FunctionRef<void()> commands) {
  begin_unit(&session);
  keyspace_.expiry = Expiry::Ignore;
  session.db = stream_.position().db;
  commands();
  stream_.append_unit(bytes, session.db);
  end_unit();
}

void Engine::in_unit(FunctionRef<void()> changes) {
  refresh_time();
  begin_unit(nullptr);
  changes();
  end_unit();
  host_.request_turn();
}

void Engine::begin_unit(Session* session) {
  INVARIANT(!unit_open_);
  unit_open_ = true;
  current_ = session;
  const UnixMillis time = to_millis(now_.time_since_epoch() + unix_minus_boot_);
  if (time != keyspace_.now()) keyspace_.set_time(time);
  keyspace_.expiry = may_remove_keys() ? Expiry::Remove : Expiry::Hide;
  keyspace_.touches = session != nullptr && !session->no_touch;
  keyspace_.set_write_mark(stream_.offset() + 1);
  keyspace_.take_dependency();
}

void Engine::finish_request(Session& session, const Command* command, size_t start, bool ran) {
  if (session.tap) session.tap->finish(command, session.reply.buffer(), start, ran);
  if (session.asking && !session.transaction.open && (!command || command->name != "asking")) {
    session.asking = false;
  }
  if (!session.replies.is_muted()) [[likely]]
    return;
  session.reply.buffer().truncate(start);
  session.replies.next_request();
}

void Engine::close_unit() {
  const bool wrote = stream_.unit_has_effects();
  if (wrote) stream_.close_unit();
  unit_open_ = false;
  Session* session = std::exchange(current_, nullptr);
  if (session == nullptr) return;
  if (wrote) session->write_offset = stream_.offset();
  session->depend_on(std::max(keyspace_.take_dependency(), wrote ? stream_.offset() : 0), epoch);
  if (!deferred_pushes_.empty()) [[unlikely]] {
    session->reply.raw(deferred_pushes_.view());
    deferred_pushes_ = {};
  }
}

void Engine::end_unit() {
  close_unit();
  if (waiters_.has_ready_keys() || !due_answers_.empty()) [[unlikely]]
    serve_waiters();
  if (std::exchange(retry_after_unit_, false)) [[unlikely]]
    retry_postponed();
}

}  // namespace picket::node
