#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "common/base/buffer.hpp"
#include "node/engine/call.hpp"
#include "node/engine/fiber.hpp"

namespace picket::node {

class Host;

/// Runs one request at a time that may have to be set aside half way: a script, or a transaction
/// that holds one. Keyspace thread only.
///
/// Invariant: the request has its own copy of its words and its own buffer for its reply. So while
/// it is suspended its connection may go on reading and sending, and never sends half a reply.
class ResumableCall {
 public:
  /// `run` writes to the session's reply. `finish` follows it, outside the fiber, once that reply
  /// is in the session's own output from `start` on.
  ResumableCall(Host& host, std::function<void(const Call&)> run,
                std::function<void(const Call&, size_t start)> finish);

  /// Returns when the request has finished, or is suspended.
  void start(const Call& call);
  /// Goes on with a request that has been woken. Call it once a turn.
  void proceed();
  /// Ends a suspended request where it stands, with no reply and no `finish`, as a crash would.
  void abandon();

  [[nodiscard]] bool is_suspended() const { return fiber_.is_suspended(); }
  [[nodiscard]] bool holds(const Session& session) const {
    return call_ && &call_->session == &session;
  }

  // For the code that the request runs.

  /// False in a command that did not come through start(), such as a replayed one.
  [[nodiscard]] bool can_suspend() const { return fiber_.is_running(); }
  /// Returns in the turn after wake(). If the request is abandoned it throws, and that must pass.
  void suspend() { fiber_.suspend(); }
  /// Lets the node have one turn.
  void yield();

  void wake();

 private:
  void copy_words(Args words);
  void run_until_suspended();
  /// Points the session's replies at `buffer`, and returns where they went before.
  Buffer& redirect_reply(Buffer& buffer);

  Host& host_;
  std::function<void(const Call&, size_t)> finish_;
  std::optional<Call> call_;
  Buffer* output_ = nullptr;  ///< The session's own.
  bool woken_ = false;
  // Reused, so that a short script allocates nothing here.
  Buffer word_bytes_;
  std::vector<std::string_view> words_;
  Buffer reply_;
  Fiber fiber_;
};

}  // namespace picket::node
