#pragma once

#include <memory>
#include <string>

#include "common/resp/reply_parser.hpp"
#include "common/resp/writer.hpp"
#include "common/settings/settings.hpp"
#include "proxy/relay/host.hpp"

namespace picket::proxy {

/// The part that links and subscription feeds share: connecting to a node with a growing pause
/// between attempts, logging in, and cutting the input into replies.
class NodeConnection : private Wire::Handler {
 public:
  NodeConnection(const NodeConnection&) = delete;

 protected:
  NodeConnection(Host& host, const Settings& settings, resp::Protocol protocol)
      : host_(host), settings_(settings), protocol_(protocol) {}
  ~NodeConnection() = default;

  /// The connection is up: append the first requests to output(). They are flushed afterwards.
  virtual void greet() = 0;
  /// `reply` is valid until the call returns or hangs up.
  virtual void on_reply(std::string_view reply) = 0;
  /// The connection is gone, or the attempt failed.
  virtual void on_broken() = 0;

  void dial(const Address& address);
  /// Closes the connection, without a call of on_broken().
  void hang_up();
  /// Closes it and calls on_broken().
  void break_off(std::string_view cause);
  /// The node works, or another took its place: the next attempt need not wait.
  void forget_failures() { pause_ = {}; }
  void flush_output();

  /// Connected, or trying to be.
  [[nodiscard]] bool has_wire() const { return wire_ != nullptr; }
  [[nodiscard]] bool is_connected() const { return output_ != nullptr; }
  [[nodiscard]] Buffer& output() const { return *output_; }
  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] resp::Protocol protocol() const { return protocol_; }
  /// Why the last connection ended, for error messages.
  [[nodiscard]] const std::string& last_failure() const { return last_failure_; }
  /// Whether any bytes have arrived since the last call.
  bool take_activity() { return std::exchange(active_, false); }

 private:
  void on_connected() override;
  void state_renames();
  void on_input() override;
  void on_closed(std::string_view cause) override { break_off(cause); }

  Host& host_;
  const Settings& settings_;
  const resp::Protocol protocol_;
  Address address_;
  std::unique_ptr<Wire> wire_;
  Buffer* output_ = nullptr;
  resp::ReplyScanner scanner_;
  bool logged_in_ = false;
  bool renames_unanswered_ = false;
  bool active_ = false;
  Duration pause_{};
  std::string last_failure_;
};

}  // namespace picket::proxy
