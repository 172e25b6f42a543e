#include "node/engine/blocking.hpp"

namespace picket::node {

WaitId Blocking::suspend(Context& ctx, Millis timeout, LateReply on_timeout) {
  return start_wait(ctx, timeout, {.on_timeout = std::move(on_timeout)});
}

void Blocking::await_keys(Context& ctx, const Await& await) {
  const auto reply_null = [](resp::Writer& reply) {
    reply.null_array();
    return Status{};
  };
  if (ctx.session.state != Session::State::Blocked) {
    start_wait(ctx, await.timeout,
               {.on_timeout = reply_null,
                .words = OwnedArgs{await.retry_as.empty() ? ctx.call.args : await.retry_as},
                .keys = OwnedArgs{await.keys},
                .type = await.type,
                .wake_on_loss = await.wake_on_loss});
  }
  if (await.look_again > 0ms) {
    waiters_.look_again_at(*waiters_.wait_of(ctx.session), units_.now() + await.look_again);
  }
}

WaitId Blocking::start_wait(Context& ctx, Millis timeout, Waiters::Wait wait) {
  constexpr auto kAsGoodAsForEver = std::chrono::years{100};
  INVARIANT(ctx.may_block());
  wait.session = &ctx.session;
  wait.command = &ctx.command;
  wait.db = ctx.session.db;
  if (timeout > 0ms && timeout < kAsGoodAsForEver) wait.deadline = units_.now() + timeout;
  ctx.session.state = Session::State::Blocked;
  host_.request_turn();
  return waiters_.add(std::move(wait));
}

bool Blocking::resume(WaitId id, LateReply reply) {
  if (waiters_.find(id) == nullptr) return false;
  due_answers_.emplace_back(id, std::move(reply));
  if (!units_.is_open()) {
    units_.refresh_time();
    serve_waiters();
  }
  return true;
}

void Blocking::time_out_waits() {
  if (!units_.is_open() && waiters_.size() != 0) {
    waiters_.mark_due_looks(host_.now());
    if (waiters_.has_ready_keys()) units_.refresh_time();
    serve_unblocked();
  }
  while (const auto id = units_.is_open() ? std::nullopt : waiters_.overdue(host_.now())) {
    resume(*id, waiters_.find(*id)->on_timeout);
  }
}

void Blocking::end_waits_for_keys(std::string_view error) {
  for (const WaitId id : waiters_.all()) {
    const Waiters::Wait* wait = waiters_.find(id);
    if (wait == nullptr || wait->keys.args().empty()) continue;
    resume(id, [error = std::string{error}](resp::Writer&) -> Status { return fail(error); });
  }
}

void Blocking::serve_waiters() {
  if (std::exchange(releases_, locks_.releases()) != locks_.releases()) {
    for (const auto& [db, key] : std::exchange(locked_keys_, {})) waiters_.on_changed(db, key);
  }
  while (waiters_.has_ready_keys() || !due_answers_.empty()) {
    for (const auto& [id, reply] : std::exchange(due_answers_, {})) answer(id, reply, false);
    if (!waiters_.has_ready_keys()) continue;
    if (const auto ready = waiters_.take_ready_key()) serve_key(*ready);
  }
}

void Blocking::serve_key(const Waiters::ReadyKey& ready) {
  const Key key = Key::of(ready.key);
  const auto next_after = [&](WaitId id) {
    const Dataset* data = keyspace_.db(ready.db).dataset();
    const Entry* entry = data != nullptr ? data->find(key) : nullptr;
    return waiters_.next_in_line(ready, entry ? std::optional{entry->type()} : std::nullopt, id);
  };
  for (auto id = next_after(ready.after); id; id = next_after(*id)) {
    ++visits_;
    const Waiters::Wait& wait = *waiters_.find(*id);
    if (wait.wake ? locks_.stand_in_way({Claim::Kind::Key, ready.db, ready.key})
                  : locks_.stand_in_way({*wait.session, *wait.command, wait.words.args()})) {
      locked_keys_.emplace(ready.db, ready.key);
      return;
    }
    if (wait.wake) {
      waiters_.give_turn(ready, *id);
      return wait.wake();
    }
    const auto run_again = [&](resp::Writer& reply) -> Status {
      const Call call{*wait.session, *wait.command, wait.words.args()};
      Status admitted = guards_.admit(call);
      if (admitted) return runner_.run(call, reply);
      if (runner_.observer != nullptr)
        runner_.observer->on_refused(call.session, &call.command, admitted.message());
      return admitted;
    };
    answer(*id, run_again, true);
  }
}

void Blocking::report_end(const Waiters::Wait& wait, const Status& outcome) const {
  CallObserver* observer = runner_.observer;
  if (observer == nullptr) return;
  if (!wait.keys.args().empty()) {
    observer->on_finished({*wait.session, *wait.command, wait.words.args()}, {}, 0, outcome);
  } else if (!outcome) {
    // A command that waits for a service was counted when it started.
    observer->on_refused(*wait.session, nullptr, outcome.message());
  }
}

void Blocking::answer(WaitId id, FunctionRef<Status(resp::Writer&)> reply, bool again) {
  const Waiters::Wait* wait = waiters_.find(id);
  if (wait == nullptr) return;
  Session& session = *wait->session;
  // A client that is going must not take an element that it can never receive.
  if (session.state == Session::State::Closing) return waiters_.remove(id);

  const size_t start = session.reply.mark();
  units_.open(&session);
  // No hold stops a write that had already started, and a write must not meet a hidden key.
  if (!units_.is_replica() && wait->command->has(catalog::Flag::Write))
    keyspace_.expiry = Expiry::Remove;
  const Status outcome = reply(session.reply);
  if (!outcome) session.reply.error(outcome.message());
  if (!again) report_end(*wait, outcome);
  if (!(again && outcome && runner_.blocked())) {
    session.finish_request(wait->command, start, true);
    waiters_.remove(id);
    session.state = Session::State::Ready;
    session.transport->on_resumed();
  }
  units_.close();
  host_.request_turn();
}

}  // namespace picket::node
