#pragma once

#include "common/resp/reply_parser.hpp"
#include "tests/sim/checks/model.hpp"
#include "tests/sim/machine/network.hpp"

namespace picket::sim {

/// A client's connection to a node or a proxy.
class Caller final : private io::Socket::Handler {
 public:
  /// Gets null if the connection ends first.
  using OnReply = std::function<void(const resp::Value* reply)>;

  /// Starts to connect, and to select the database; it hangs up if that is refused. What is asked
  /// meanwhile is sent afterwards.
  Caller(World& world, Network& network, Process& from, uint16_t to, int database);

  /// `done` may ask again, or hang up.
  void ask(const Words& command, OnReply done = {});
  /// From now on it is never idle, and what comes unasked is `heard`.
  void subscribe(const Words& command);
  void hang_up();
  /// It must be connected.
  void stop_reading() { socket_->pause_reading(); }

  [[nodiscard]] bool is_idle() const { return socket_ && awaited_.empty() && !subscribed_; }
  [[nodiscard]] bool is_waiting() const { return !awaited_.empty(); }
  /// The name of the command whose reply is next. It must be waiting.
  [[nodiscard]] const std::string& awaited() const { return awaited_.front().name; }
  [[nodiscard]] bool is_over() const { return !dialling_ && !socket_; }
  /// Expires when nothing that was sent can be read any more.
  [[nodiscard]] const std::weak_ptr<const void>& callee() const { return callee_; }

  const uint16_t port;
  const int db;
  std::vector<std::string> heard;  ///< In the model's form.
  /// If set, it gets RESP3's pushes.
  std::function<void(const resp::Value&)> on_push;
  /// When its owner wants to hang up unless it is idle.
  Duration patience_ends = Duration::max();

 private:
  struct Question {
    std::string name;
    OnReply done;
  };

  void on_input() override;
  void on_closed(std::string_view /*cause*/) override { hang_up(); }

  World& world_;
  std::shared_ptr<const void> dialling_ = std::make_shared<bool>();
  std::optional<io::Socket> socket_;
  std::weak_ptr<const void> callee_;
  Buffer early_output_;
  resp::ReplyScanner scanner_;
  std::deque<Question> awaited_;
  bool subscribed_ = false;
};

}  // namespace picket::sim
