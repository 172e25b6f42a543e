#pragma once

#include <array>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "node/engine/session.hpp"

namespace picket::node {

class Units;

/// Who subscribes to what on this node, and the delivery of messages to them.
class Channels {
 public:
  using Subscribers =
      std::unordered_map<std::string, std::vector<Session*>, TextHash, std::equal_to<>>;
  using Reaches = FunctionRef<bool(const Session&)>;

  explicit Channels(Units& units) : units_(units) {}

  void subscribe(Session& session, ChannelKind kind, std::string_view name);
  void unsubscribe(Session& session, ChannelKind kind, std::string_view name);
  void unsubscribe_all(Session& session);
  [[nodiscard]] const Subscribers& of(ChannelKind kind) const {
    return subscribers_[static_cast<size_t>(kind)];
  }

  /// Delivers to this node's subscribers, and returns how many there were. `kind` is no Pattern.
  int64_t deliver(ChannelKind kind, std::string_view channel, std::string_view message);
  /// The same for those subscribers only that `reaches` accepts.
  int64_t deliver(ChannelKind kind, std::string_view channel, std::string_view message,
                  Reaches reaches);

  /// How many deliver() would reach.
  [[nodiscard]] int64_t count_receivers(ChannelKind kind, std::string_view channel) const;

  /// Called by PUBLISH and SPUBLISH, after deliver(), to pass the message on to other nodes.
  std::function<void(ChannelKind, std::string_view channel, std::string_view message)> forward;

 private:
  int64_t send(const std::vector<Session*>& sessions, Reaches reaches,
               std::initializer_list<std::string_view> words);

  Units& units_;
  std::array<Subscribers, 3> subscribers_;
};

}  // namespace picket::node
