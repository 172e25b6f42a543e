#include "node/txn/program.hpp"

#include <algorithm>

namespace picket::node::txn {

Program::Program(Engine& engine, Attempt& attempt, Session& session)
    : engine_(engine), attempt_(attempt), session_(session) {
  session.courier = this;
}

Program::~Program() {
  session_.courier = nullptr;
  session_.db = first_db_;
}

Result<bool> Program::run(const Call& request, resp::Writer& reply) {
  if (is_exec(request.command)) return run_queue(reply);
  TRY(call(request, reply));
  return true;
}

Status Program::take_database() {
  Buffer unused;
  resp::Writer reply{unused};
  const std::array<std::string_view, 1> words{"DBSIZE"};
  return call({session_, *catalog::identify(words), words}, reply);
}

Status Program::call(const Call& call, resp::Writer& reply) {
  TRY(add(call, reply));
  return flush(reply);
}

Result<bool> Program::run_queue(resp::Writer& reply) {
  const Transaction& transaction = session_.transaction;
  Round& checks = rounds_.emplace_back();
  for (const auto& [db, key, version] : transaction.expected) {
    checks.errands.push_back(
        {attempt_.layout().owner(db, key),
         {.kind = Operation::Kind::Check, .db = db, .words = {"EXISTS", key}, .version = version}});
  }
  checks.merge = [this](resp::Replies replies, resp::Writer&) {
    watched_key_changed_ = std::ranges::any_of(replies, &std::string::empty);
    return Status{};
  };

  reply.array(transaction.queue.size());
  for (const auto& [command, words] : transaction.queue) {
    Call queued{session_, *command, words.args(), Origin::Transaction};
    if (runs_script(*command)) queued.flags = engine_.dispatcher().flags_of_script(queued);
    TRY(add(queued, reply));
    if (watched_key_changed_) return false;
  }
  TRY(flush(reply));
  return !watched_key_changed_;
}

Status Program::add(const Call& call, resp::Writer& reply) {
  const auto run_here = [&](resp::Writer& out) {
    return answer(out, [&] { return engine_.runner().run(call, out); });
  };
  if (call.command.name == "select") {
    Buffer bytes;
    resp::Writer own{bytes};
    TRY(run_here(own));
    rounds_.emplace_back().merge = [text = std::string{bytes.view()}](auto, resp::Writer& out) {
      out.raw(text);
      return Status{};
    };
    return {};
  }
  const Task task{attempt_, call, session_.db, reply.protocol()};
  if (auto round = runs_script(call.command) ? std::nullopt : in_one_round(task)) {
    rounds_.push_back(std::move(*round));
    return {};
  }
  TRY(flush(reply));
  if (watched_key_changed_) return {};
  if (runs_script(call.command)) return run_here(reply);
  return answer(reply, [&] { return in_several_rounds(task, reply); });
}

Status Program::flush(resp::Writer& reply) {
  std::vector<Round> rounds = std::exchange(rounds_, {});
  std::vector<Errand> errands;
  for (Round& round : rounds) std::ranges::move(round.errands, std::back_inserter(errands));
  const std::vector<std::string> replies = TRY(ask(attempt_, std::move(errands)));
  resp::Replies rest{replies};
  for (const Round& round : rounds) {
    TRY(answer(reply, [&] { return round.merge(rest.first(round.errands.size()), reply); }));
    rest = rest.subspan(round.errands.size());
  }
  return {};
}

Status Program::answer(resp::Writer& reply, FunctionRef<Status()> command) {
  const size_t start = reply.mark();
  const Status outcome = command();
  if (attempt_.has_ended()) return attempt_.end({});
  if (outcome) return {};
  reply.buffer().truncate(start);
  reply.error(outcome.message());
  return {};
}

}  // namespace picket::node::txn
