#pragma once

#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "common/base/function_ref.hpp"
#include "common/resp/reply_parser.hpp"
#include "common/runtime/dialer.hpp"

namespace picket::cli {

using Words = std::vector<std::string>;

/// A RESP client with one exchange at a time. It connects when needed, and never repeats a request.
class Caller final : runtime::Socket::Handler {
 public:
  /// Gets the last command's reply, which lasts for the call, or the first error of any kind.
  using Done = std::function<void(Result<resp::Value>)>;

  Caller(runtime::EventLoop& loop, Address address, std::string password);

  void call(const std::vector<Words>& commands, Done done);

 private:
  void on_input() override;
  void on_closed(std::string_view cause) override;
  void send(const std::vector<Words>& commands);
  void finish(Result<resp::Value> outcome);

  Address address_;
  std::string password_;
  runtime::Dialer dialer_;
  std::optional<runtime::Socket> socket_;
  resp::ReplyScanner scanner_;
  size_t replies_due_ = 0;
  std::string first_error_;
  Done done_;
};

/// Runs one command and waits for it. An array's elements, or any other reply, come back as text.
Result<Words> call_once(const Address& address, const std::string& password, const Words& command);

/// An event loop on a thread of its own.
class LoopThread {
 public:
  LoopThread() : thread_([this] { loop_.run(); }) {}
  ~LoopThread();

  runtime::EventLoop& loop() { return loop_; }
  /// Runs `task` on the loop and waits for it.
  void run(FunctionRef<void()> task);

 private:
  runtime::EventLoop loop_;
  std::thread thread_;
};

}  // namespace picket::cli
