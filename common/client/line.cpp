#include "common/client/line.hpp"

#include "common/resp/error_code.hpp"

namespace picket::client {

Line::Line(io::Loop& loop, const Address& address, const Login& login, Duration patience,
           std::function<void()> on_news)
    : address_(address),
      on_news_(std::move(on_news)),
      dialer_(loop),
      awaits_login_(!login.password.empty()) {
  if (awaits_login_) {
    login.user.empty() ? requests().bulks({"AUTH", login.password})
                       : requests().bulks({"AUTH", login.user, login.password});
  }
  dialer_.dial(address, patience, [this](Result<io::Socket> socket) {
    if (!socket) return on_closed(socket.message());
    socket_.emplace(socket.take()).start(*this);
    socket_->output().append(std::exchange(early_, {}).view());
    socket_->flush();
  });
}

void Line::flush() {
  if (socket_ && failure_.empty()) socket_->flush();
}

void Line::on_input() {
  if (socket_->input().size() > kReadAhead && next_length() > 0) socket_->pause_reading();
  std::function{on_news_}();
}

void Line::on_closed(std::string_view cause) {
  if (failure_.empty()) failure_ = cause.empty() ? "the connection was closed" : cause;
  std::function{on_news_}();
}

size_t Line::next_length() {
  if (whole_reply_ > 0 || !socket_) return whole_reply_;
  const Result<size_t> length = scanner_.scan(socket_->input());
  if (!length) failure_ = length.message();
  return whole_reply_ = length ? *length : 0;
}

std::optional<resp::Value> Line::take() {
  while (!is_unwelcome_ && next_length() > 0) {
    Result<resp::Value> reply = resp::parse_reply(socket_->input().substr(0, whole_reply_));
    taken_ += whole_reply_;
    socket_->consume(std::exchange(whole_reply_, 0));
    if (!reply) {
      failure_ = reply.message();
      return std::nullopt;
    }
    const bool is_error = reply->type == resp::Value::Type::Error;
    is_unwelcome_ = is_error && (reply->text.starts_with("NOAUTH") ||
                                 resp::ErrorCode::of(reply->text) == resp::codes::kWrongPass);
    if (is_unwelcome_) failure_ = printable(reply->text);
    if (!std::exchange(awaits_login_, false) && !is_unwelcome_) return reply.take();
  }
  if (socket_ && failure_.empty()) socket_->resume_reading();
  return std::nullopt;
}

uint64_t Line::progress() const {
  if (!socket_) return 0;
  return taken_ + socket_->input().size() + socket_->output_end() - socket_->output().size();
}

}  // namespace picket::client
