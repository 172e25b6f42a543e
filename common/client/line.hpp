#pragma once

#include <functional>
#include <optional>

#include "common/io/loop.hpp"
#include "common/io/socket.hpp"
#include "common/resp/reply_parser.hpp"
#include "common/resp/writer.hpp"

namespace picket::client {

/// An empty password is not sent. One that the server has no use for does no harm.
struct Login {
  std::string user;
  std::string password;
};

/// One connection to a server of RESP, whose owner takes the replies when it is ready for them. The
/// loop's thread.
///
/// Invariant: beyond one whole reply it holds little more than kReadAhead bytes.
class Line final : private io::Socket::Handler {
 public:
  static constexpr size_t kReadAhead = 1 << 20;

  /// Starts to connect. `on_news` is called from the loop when a reply or a failure may be there;
  /// it may destroy the line. `patience` is how long connecting may take.
  Line(io::Loop& loop, const Address& address, const Login& login, Duration patience,
       std::function<void()> on_news);

  /// Write any number, at any time, and flush.
  [[nodiscard]] resp::Writer requests() {
    return resp::Writer{socket_ ? socket_->output() : early_};
  }
  void flush();
  /// The next reply, if it has come. It lasts until the next call, or a return to the loop.
  std::optional<resp::Value> take();

  /// Why nothing more will come; empty while something may. Replies that came first can be taken.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  /// Whether the server has refused the login.
  [[nodiscard]] bool is_unwelcome() const { return is_unwelcome_; }
  /// Grows whenever bytes move, in either direction.
  [[nodiscard]] uint64_t progress() const;
  [[nodiscard]] const Address& address() const { return address_; }

 private:
  void on_input() override;
  void on_closed(std::string_view cause) override;
  /// Of the first reply; 0 until it is whole.
  size_t next_length();

  const Address address_;
  const std::function<void()> on_news_;
  io::Dialer dialer_;
  std::optional<io::Socket> socket_;
  Buffer early_;
  resp::ReplyScanner scanner_;
  size_t whole_reply_ = 0;
  uint64_t taken_ = 0;
  bool awaits_login_ = false;
  bool is_unwelcome_ = false;
  std::string failure_;
};

}  // namespace picket::client
