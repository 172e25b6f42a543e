#pragma once

#include "proxy/relay/outposts.hpp"

namespace picket::proxy {

class Client;
class Relay;

/// One relay's share in MONITOR. Each proxy shows its own clients' requests as they start, and each
/// primary what no proxy has relayed. That relay's thread.
class Monitors {
 public:
  explicit Monitors(Relay& relay);

  /// Whether any relay of the process has a monitor.
  [[nodiscard]] bool is_watched() const { return watchers_ > 0; }
  [[nodiscard]] bool includes(uint64_t id) const { return clients_.contains(id); }
  /// The client is shown this proxy's requests, or the whole cluster's, from just after `confirm`.
  void add(uint64_t id, bool whole_cluster, std::function<void()> confirm);
  void remove(uint64_t id);

  /// Only while is_watched().
  void show(const Client& client, const catalog::Command& command, Args args);
  void sync();
  void flush();

 private:
  void deliver(std::string_view lines, bool from_elsewhere);

  Relay& relay_;
  std::map<uint64_t, bool> clients_;  ///< With whether each watches the whole cluster.
  size_t watchers_ = 0;
  Outposts elsewhere_;
  Buffer lines_;
};

}  // namespace picket::proxy
