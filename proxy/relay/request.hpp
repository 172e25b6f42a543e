#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/time.hpp"
#include "common/catalog/blocking.hpp"
#include "proxy/routing/encode.hpp"
#include "proxy/routing/place.hpp"

namespace picket::proxy {

class Link;
struct Request;
struct Script;

class Waiter {
 public:
  /// `reply` is valid only during the call.
  virtual void on_reply(Request& request, std::string_view reply) = 0;

 protected:
  ~Waiter() = default;
};

/// The client that a request is for, as a link sees it.
class Sender {
 public:
  [[nodiscard]] virtual uint64_t id() const = 0;
  /// Whether it keeps up with the replies that it has been given.
  [[nodiscard]] virtual bool takes_replies() const = 0;
  /// Counts a large reply. Returns true if, with those just before it, it passes `burst` bytes.
  virtual bool ends_burst(size_t reply_bytes, size_t burst) = 0;
  /// Its address and its name.
  [[nodiscard]] virtual std::pair<std::string, std::string> identify() const = 0;

 protected:
  ~Sender() = default;
};

/// What few requests need, kept apart so that the others stay small.
struct RequestExtras {
  /// Gets the reply of a request that has no waiter.
  std::function<void(Request& request, std::string_view reply)> then;
  /// A script that the node must know first.
  std::shared_ptr<const Script> script;

  /// The request needs a link for itself. It holds on to the one it was given.
  bool needs_own_link = false;
  std::shared_ptr<Link> own_link;
  /// If not 0, the request makes sense only on this connection of its link. Instead of being sent
  /// on another, it gets a null array, as an EXEC whose watch has fired.
  uint64_t connection = 0;

  /// Of a command that blocks: its timeout, its words, and when its time is up.
  std::optional<catalog::BlockTimeout> timeout;
  OwnedArgs words;
  Instant blocks_until = Instant::max();

  /// The link that has it, once it is submitted.
  Link* link = nullptr;
  /// The reply that it gets if it turns out not to have run. It is not sent again.
  std::string if_cancelled;
  /// Of a request across slots: those that it names, in rising order; if none, it may use any.
  std::optional<std::vector<Slot>> slots;
};

enum class LinkKind : uint8_t {
  Resumable,
  Replica,  ///< For reads, which go to the primary if it fails.
  Urgent,   ///< Outside the node's bookkeeping, so that it is served even during a script.
  Waiting,  ///< For commands that block, so that a break of the usual link leaves them in line.
};
inline constexpr size_t kLinkKinds = 4;

/// How a request travels.
struct Envelope {
  Place place;
  Protocol protocol = Protocol::Resp2;
  /// It may change something, and so must not run twice.
  bool writes = false;
  LinkKind kind = LinkKind::Resumable;
  /// Picks one of the shared links. See Lane.
  uint16_t lane = 0;
  /// The number of commands in the request. Only the reply to the last one counts.
  uint32_t commands = 1;
  /// Null for the proxy's own requests.
  Sender* sender = nullptr;
  /// What the node must be told of the sender first, with PICKET FOR.
  enum Trait : uint8_t { kNamed = 1, kNoTouch = 2, kMirror = 4 };
  uint8_t traits = 0;
};

/// One request from its arrival until its reply has left. Requests are reused, and so is the memory
/// of their strings. A submitted one gets exactly one reply, if need be an error of the proxy's.
struct Request {
  Envelope envelope;
  std::string bytes;
  Waiter* waiter = nullptr;
  std::unique_ptr<RequestExtras> extras;

  // Kept by the link.
  Request* next_on_link = nullptr;
  uint64_t sequence = 0;  ///< The ordinal of its last command on the link; 0 until it is sent.
  Instant deadline;

  // Kept by the client.
  Request* next_of_client = nullptr;
  Footprint reads;    ///< What a write of the same client must not overtake.
  Footprint touches;  ///< What a request across slots must neither overtake nor fall behind.
  size_t size = 0;    ///< As the client sent it.
  Instant started;
  /// Set if the proxy answers it, and so must count it.
  const catalog::Command* own_command = nullptr;
  bool answered = false;
  bool muted = false;  ///< By CLIENT REPLY.
  std::string reply;   ///< Only while an earlier request has no reply yet.

  RequestExtras& extra() {
    if (!extras) extras = std::make_unique<RequestExtras>();
    return *extras;
  }
};

/// A first-in, first-out list through one of a Request's pointers. It owns nothing.
template <Request* Request::*kNext>
class RequestQueue {
 public:
  [[nodiscard]] bool empty() const { return front_ == nullptr; }
  [[nodiscard]] Request* front() const { return front_; }

  void push(Request& request) {
    request.*kNext = nullptr;
    (front_ == nullptr ? front_ : back_->*kNext) = &request;
    back_ = &request;
  }
  Request& pop() {
    Request& request = *front_;
    front_ = request.*kNext;
    return request;
  }

 private:
  Request* front_ = nullptr;
  Request* back_ = nullptr;
};

}  // namespace picket::proxy
