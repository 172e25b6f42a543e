#include "node/mirror/transaction.hpp"

#include "common/base/text.hpp"

namespace picket::node::mirror {

Transaction::Transaction(Server& server, std::vector<Step> steps, Words last) : server_(server) {
  int db = 0;
  const auto select = [&](int wanted) {
    if (std::exchange(db, wanted) != wanted)
      queue_.push_back({{db, {"SELECT", std::to_string(db)}}, true});
  };
  for (Step& step : steps) {
    select(step.db);
    queue_.push_back({std::move(step)});
  }
  select(0);
  if (!last.empty()) queue_.push_back({{0, std::move(last)}, true});
}

void Transaction::send() {
  server_.send({"MULTI"});
  for (const Queued& queued : queue_) server_.send(queued.step.words);
  server_.send({"EXEC"});
}

Status Transaction::refusal(const Queued& queued, std::string_view error) const {
  return fail("{} refused {}: {}", server_.address().text(), printable(queued.step.words[0]),
              printable(error));
}

Result<bool> Transaction::finish(Omissions& omissions) {
  TRY(server_.require("MULTI"));
  std::vector<Queued> known;
  for (Queued& queued : queue_) {
    const resp::Value reply = TRY(server_.read());
    // Any other error, such as OOM or MOVED, may pass.
    const bool is_lasting = reply.text.starts_with("ERR ") || reply.text.starts_with("CROSSSLOT");
    if (is_error(reply) && (queued.is_own || !is_lasting)) TRY(refusal(queued, reply.text));
    is_error(reply) ? omissions.add(queued.step, reply.text) : known.push_back(std::move(queued));
  }
  const bool is_whole = known.size() == queue_.size();
  queue_ = std::move(known);
  if (!is_whole) {
    TRY(server_.read());
    return false;
  }
  const resp::Value outcome = TRY(server_.require("EXEC"));
  if (outcome.elements.size() != queue_.size() || outcome.type == resp::Value::Type::Null)
    return fail("the position at {} has changed meanwhile", server_.address().text());
  for (size_t i = 0; i < queue_.size(); ++i) {
    if (!is_error(outcome.elements[i])) continue;
    if (queue_[i].is_own) TRY(refusal(queue_[i], outcome.elements[i].text));
    omissions.add(queue_[i].step, outcome.elements[i].text);
  }
  return true;
}

}  // namespace picket::node::mirror
