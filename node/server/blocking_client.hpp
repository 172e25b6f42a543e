#pragma once

#include <optional>
#include <string>

#include "common/base/address.hpp"
#include "common/resp/reply_parser.hpp"
#include "common/resp/writer.hpp"
#include "common/runtime/event_loop.hpp"
#include "common/runtime/socket.hpp"

namespace picket::node {

/// A RESP client whose calls block, on an event loop of its own. Requests are pipelined: write any
/// number, then read as many replies. An Error means that the connection is of no further use.
class BlockingClient final : private runtime::Socket::Handler {
 public:
  /// `timeout` is the longest that the server may be silent.
  explicit BlockingClient(Duration timeout) : timeout_(timeout) {}

  Status connect(const Address& address);
  [[nodiscard]] resp::Writer requests() const { return resp::Writer{socket_->output()}; }
  /// Sends what was written and returns the next reply, which lasts until the next call.
  Result<resp::Value> read();
  /// One request and its reply. Here an error reply is an Error too.
  Result<resp::Value> call(std::initializer_list<std::string_view> words);

 private:
  void on_input() override { loop_.stop(); }
  void on_closed(std::string_view cause) override;
  void wait();

  Duration timeout_;
  runtime::EventLoop loop_;
  runtime::Timer silence_{loop_};
  std::optional<runtime::Socket> socket_;
  resp::ReplyScanner scanner_;
  size_t last_reply_bytes_ = 0;
  std::string failure_;
};

}  // namespace picket::node
