#include "cli/drill/caller.hpp"

#include <future>

#include "common/resp/writer.hpp"

namespace picket::cli {
namespace {

constexpr Duration kDialPatience = 2s;
constexpr Duration kReplyPatience = 30s;

}  // namespace

Caller::Caller(runtime::EventLoop& loop, Address address, std::string password)
    : address_(std::move(address)), password_(std::move(password)), dialer_(loop) {}

void Caller::call(const std::vector<Words>& commands, Done done) {
  INVARIANT(!done_);
  done_ = std::move(done);
  if (socket_) return send(commands);
  dialer_.dial(address_, kDialPatience, [this, commands](Result<runtime::Socket> socket) {
    if (!socket) return finish(socket.take_error());
    socket_.emplace(socket.take()).start(*this);
    if (!password_.empty()) send({{"AUTH", password_}});
    send(commands);
  });
}

void Caller::send(const std::vector<Words>& commands) {
  resp::Writer out{socket_->output()};
  for (const Words& command : commands) {
    out.array(command.size());
    for (const std::string& word : command) out.bulk(word);
  }
  replies_due_ += commands.size();
  socket_->flush();
}

void Caller::on_input() {
  while (replies_due_ > 0) {
    const auto length = scanner_.scan(socket_->input());
    if (length && *length == 0) return;
    auto reply = length ? resp::parse_reply(socket_->input()) : fail(length.message());
    if (!reply) return on_closed(reply.message());
    socket_->consume(*length);
    if (reply->type == resp::Value::Type::Error && first_error_.empty()) first_error_ = reply->text;
    if (--replies_due_ > 0) continue;
    if (!first_error_.empty()) return finish(fail(first_error_));
    return finish(std::move(reply));
  }
}

void Caller::on_closed(std::string_view cause) {
  Error error = fail("the connection to {} broke: {}", address_.text(), cause);
  socket_.reset();
  scanner_ = {};
  replies_due_ = 0;
  if (done_) finish(std::move(error));
}

void Caller::finish(Result<resp::Value> outcome) {
  first_error_.clear();
  std::exchange(done_, {})(std::move(outcome));
}

Result<Words> call_once(const Address& address, const std::string& password, const Words& command) {
  runtime::EventLoop loop;
  Result<Words> outcome = fail("{} did not answer {}", address.text(), command[0]);
  runtime::Timer limit{loop};
  limit.after(kReplyPatience, [&] { loop.stop(); });
  Caller caller{loop, address, password};
  caller.call({command}, [&](Result<resp::Value> reply) {
    loop.stop();
    if (!reply) {
      outcome = fail("{} at {}: {}", command[0], address.text(), reply.message());
      return;
    }
    Words texts;
    if (reply->type != resp::Value::Type::Array) texts.emplace_back(reply->text);
    for (const resp::Value& element : reply->elements) texts.emplace_back(element.text);
    outcome = std::move(texts);
  });
  loop.run();
  return outcome;
}

LoopThread::~LoopThread() {
  loop_.stop();
  thread_.join();
}

void LoopThread::run(FunctionRef<void()> task) {
  const auto done = std::make_shared<std::promise<void>>();
  const std::future<void> finished = done->get_future();
  loop_.post([task, done] {
    task();
    done->set_value();
  });
  finished.wait();
}

}  // namespace picket::cli
