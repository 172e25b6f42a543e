#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "proxy/relay/commands/call.hpp"

namespace picket::proxy {

enum class Topic : uint8_t { Channel, Pattern, ShardChannel };

/// One client's subscriptions. They are kept here, and repeated to each new primary.
///
/// A message can start at any shard, from a transaction, a script or a keyspace event. So channels
/// and patterns are subscribed to at every shard, and each message arrives from exactly one. A
/// shard channel is subscribed to at the owner of its slot.
class Subscriber {
 public:
  using Names = frontend::Names;

  explicit Subscriber(Client& client);
  ~Subscriber();

  /// The confirmation is sent when every shard has the subscriptions, or at the deadline; a shard
  /// that is still down then gets them when it is back.
  void subscribe(Topic topic, Args names);
  /// With no names, from all. It is confirmed in the same way, so that PUBLISH counts rightly.
  void unsubscribe(Topic topic, Args names, resp::Writer& reply);
  /// Whether the command publishes to one of the subscriptions.
  [[nodiscard]] bool would_hear(const catalog::Command& command, Args args) const;
  /// Runs such a command. Its message comes by another connection, so the reply is held until the
  /// shards have sent all that they have, and the message then follows it at once.
  void publish(const catalog::Command& command, Args args);
  /// Drops all without a word.
  void stop();
  /// Follows changes in the routes, and checks the deadline.
  void sync();

  [[nodiscard]] size_t count(Topic topic) const { return names(topic).size(); }
  [[nodiscard]] bool empty() const;
  [[nodiscard]] const Names& names(Topic topic) const { return names_[static_cast<size_t>(topic)]; }

 private:
  class Feed;

  [[nodiscard]] Names& names(Topic topic) { return names_[static_cast<size_t>(topic)]; }
  void write_confirmation(resp::Writer& out, Topic topic, std::string_view verb,
                          std::optional<std::string_view> name) const;
  void deliver(Topic topic, std::string_view name, std::string_view message);
  void tell_shards(Topic topic, std::string_view verb, Args changed, std::string_view reply);
  void confirm_if_settled();

  struct Confirmation {
    Pending pending;
    std::string reply;
    Instant deadline;
    bool adds = false;  ///< So a shard that is not connected has yet to hear of it.
  };

  Client& client_;
  std::array<Names, 3> names_;
  std::map<ShardId, std::unique_ptr<Feed>> feeds_;
  std::optional<Confirmation> confirmation_;
};

}  // namespace picket::proxy
