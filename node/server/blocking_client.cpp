#include "node/server/blocking_client.hpp"

#include "common/runtime/dialer.hpp"

namespace picket::node {

Status BlockingClient::connect(const Address& address) {
  runtime::Dialer dialer{loop_};
  dialer.dial(address, timeout_, [this](Result<runtime::Socket> socket) {
    if (socket) {
      socket_.emplace(socket.take()).start(*this);
    } else {
      failure_ = socket.message();
    }
    loop_.stop();
  });
  loop_.run();
  if (!socket_) return fail(failure_);
  return {};
}

Result<resp::Value> BlockingClient::read() {
  socket_->consume(std::exchange(last_reply_bytes_, 0));
  socket_->flush();
  while ((last_reply_bytes_ = TRY(scanner_.scan(socket_->input()))) == 0) {
    if (!failure_.empty()) return fail(failure_);
    wait();
  }
  return resp::parse_reply(socket_->input());
}

Result<resp::Value> BlockingClient::call(std::initializer_list<std::string_view> words) {
  requests().bulks(words);
  resp::Value reply = TRY(read());
  if (reply.type == resp::Value::Type::Error) return fail("{}: {}", *words.begin(), reply.text);
  return reply;
}

void BlockingClient::wait() {
  silence_.after(timeout_, [this, backlog = socket_->backlog()] {
    if (socket_->backlog() == backlog) failure_ = "no answer in time";
    loop_.stop();
  });
  loop_.run();
  silence_.cancel();
}

void BlockingClient::on_closed(std::string_view cause) {
  failure_ = "the connection ended: " + std::string{cause};
  loop_.stop();
}

}  // namespace picket::node
