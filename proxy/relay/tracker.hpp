#pragma once

#include "common/frontend/trackers.hpp"
#include "proxy/relay/outposts.hpp"

namespace picket::proxy {

class Client;
class Relay;

/// One relay's client-side caching. While any of its clients tracks, every primary tells it of
/// every change, and it passes on those that a client cares about. That relay's thread.
///
/// Invariant: a key is remembered when its read starts, and a message follows the replies that are
/// still to come. So no reply is newer than the news that it is stale. Whenever changes may have
/// been missed, every client is told to drop everything.
class Tracker {
 public:
  /// The most keys that one relay remembers.
  static constexpr size_t kMaxKeys = 1'000'000;

  explicit Tracker(Relay& relay);

  [[nodiscard]] frontend::Trackers& table() { return table_; }
  /// Calls `then` once the primaries report their changes.
  void when_ready(std::function<void()> then);
  /// A request of a client that tracks has started; or without a `command`, was refused.
  void on_request(Client& client, const catalog::Command* command, Args args);
  void stop(uint64_t id);
  void sync();
  /// Passes on the messages for clients of other relays.
  void flush();

 private:
  using Mode = frontend::Trackers::Mode;
  struct Letter {
    uint64_t from = 0;
    uint64_t to = 0;
    std::optional<std::string> key;
    bool is_delivered = false;
  };

  void on_message(std::string_view message);
  void tell(uint64_t id, Mode& mode, frontend::Trackers::Key key);
  void report_broken_redirect(const Letter& letter);

  Relay& relay_;
  frontend::Trackers table_;
  Outposts primaries_;
  /// What a client reads in the transaction that it is queueing.
  std::map<uint64_t, std::vector<std::pair<Place, std::string>>> queued_reads_;
  std::vector<Letter> letters_;
};

}  // namespace picket::proxy
