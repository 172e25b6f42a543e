#pragma once

#include <map>

#include "proxy/relay/request.hpp"

namespace picket::proxy {

using LinkQueue = RequestQueue<&Request::next_on_link>;

/// Holds back, on one shared link, the requests of clients that have asked for a flood of large
/// replies. They go out one at a time, as fast as their client reads, and others pass them.
///
/// Invariant: a client's requests leave in the order that they came, and none that is here has been
/// sent on the present connection.
class Pacer {
 public:
  [[nodiscard]] bool empty() const { return paced_.empty(); }

  /// Paces `sender` until it has nothing left here.
  void add(const Sender& sender) { paced_.try_emplace(sender.id()); }
  /// Takes `request` if its sender is paced.
  bool holds_back(Request& request);
  void on_answered(const Request& request);
  /// The requests whose turn it is.
  [[nodiscard]] LinkQueue take_due();
  /// Moves every request to the back of `queue`. Their senders stay paced.
  void give_back(LinkQueue& queue);
  void forget_idle_senders();
  /// Waiting for its own client does not count against a request.
  void extend_deadlines(Instant deadline);

 private:
  struct Paced {
    LinkQueue waiting;
    bool awaits_reply = false;
  };

  Paced* find(const Request& request);

  std::map<uint64_t, Paced> paced_;
};

/// Lets no request of `queue` be due before `deadline`.
void extend_deadlines(const LinkQueue& queue, Instant deadline);

}  // namespace picket::proxy
