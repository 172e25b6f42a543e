#include "tests/sim/clients/caller.hpp"

#include "common/resp/writer.hpp"

namespace picket::sim {

Caller::Caller(World& world, Network& network, Process& from, uint16_t to, int database)
    : port(to), db(database), world_(world) {
  network.dial(from, to, dialling_, [this](std::optional<Network::Call> call) {
    dialling_ = nullptr;
    if (!call) return hang_up();
    callee_ = call->callee;
    socket_.emplace(std::move(call->socket));
    socket_->start(*this);
    socket_->output().swap(early_output_);
    socket_->flush();
  });
  if (db == 0) return;
  ask({"SELECT", std::to_string(db)}, [this](const resp::Value* reply) {
    if (reply != nullptr && reply->text != "OK") hang_up();
  });
}

void Caller::ask(const Words& command, OnReply done) {
  INVARIANT(!is_over());
  resp::Writer out{socket_ ? socket_->output() : early_output_};
  out.array(command.size());
  for (const std::string& word : command) out.bulk(word);
  if (socket_) socket_->flush();
  awaited_.push_back({command[0], std::move(done)});
}

void Caller::subscribe(const Words& command) {
  ask(command);
  subscribed_ = true;
}

void Caller::hang_up() {
  dialling_ = nullptr;
  socket_.reset();
  for (const auto& [name, done] : std::exchange(awaited_, {})) {
    if (done) done(nullptr);
  }
}

void Caller::on_input() {
  while (socket_) {
    const Result<size_t> length = scanner_.scan(socket_->input());
    if (length && *length == 0) return;
    const bool is_push = on_push && socket_->input().starts_with('>');
    if (!length || (awaited_.empty() && !subscribed_ && !is_push)) {
      world_.report(fmt::format("{} sent {:.200} unasked", port, quote(socket_->input())));
      return hang_up();
    }
    // A copy, since the socket may go while the reply is looked at.
    const std::string bytes{socket_->input().substr(0, *length)};
    socket_->consume(*length);
    const resp::Value reply = resp::parse_reply(bytes).take();
    if (is_push) {
      on_push(reply);
      continue;
    }
    if (awaited_.empty()) {
      heard.push_back(Model::read_reply({"SUBSCRIBE"}, reply));
      continue;
    }
    const OnReply done = std::move(awaited_.front().done);
    awaited_.pop_front();
    if (done) done(&reply);
  }
}

}  // namespace picket::sim
