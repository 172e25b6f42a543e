#pragma once

#include "common/settings/settings.hpp"
#include "node/engine/channels.hpp"
#include "node/engine/units.hpp"
#include "node/engine/waiters.hpp"
#include "node/engine/watches.hpp"

namespace picket::node {

class Draft;

/// Something that others are to hear of once a Draft is kept.
struct Announcement {
  enum class Kind : uint8_t {
    Change,   ///< Changes::signal()
    Event,    ///< Changes::notify()
    Notice,   ///< For this node's subscribers of the channel `key`.
    Message,  ///< PUBLISH to the channel `key`
    ShardMessage,
    Replaced,  ///< The database was flushed or swapped...
    Watched,   ///< ...with this key in it...
    Flushed,   ///< ...and that was the last of them.
  };

  Kind kind = Kind::Change;
  int db = 0;
  std::string key;
  uint32_t event_class = 0;
  std::string text;  ///< The event, or the message.

  [[nodiscard]] bool is_message() const {
    return kind == Kind::Message || kind == Kind::ShardMessage;
  }
};

/// Tells all who care that a key has changed: watchers, blocked clients, subscribers and the
/// observer. What the keyspace removes by itself it also puts on the stream.
class Changes final : public KeyspaceObserver {
 public:
  /// Who is told. None is used before the first change, so they may be made after this.
  struct Audience {
    EffectStream& stream;
    Watches& watches;
    Waiters& waiters;
    Channels& channels;
  };

  Changes(Settings& settings, Host& host, Keyspace& keyspace, Units& units, Audience audience)
      : settings_(settings), host_(host), keyspace_(keyspace), units_(units), told_(audience) {}

  /// Tells watchers and blocked clients, and publishes `event` unless it is empty.
  void signal(int db, uint32_t event_class, std::string_view event, std::string_view key);
  /// Only publishes.
  void notify(int db, uint32_t event_class, std::string_view event, std::string_view key);
  /// Publishes an event of a hash on the channels that name its fields.
  void notify_fields(int db, std::string_view event, std::string_view key, Args fields);
  /// Passes a client's message to subscribers, on other nodes too. Returns how many are here.
  int64_t publish(ChannelKind kind, std::string_view channel, std::string_view message);
  /// Runs `replace`, which flushes or swaps databases, and tells those who care about their keys.
  void replace_databases(FunctionRef<void()> replace);
  void announce(const Announcement& announcement);
  /// Since start-up.
  [[nodiscard]] uint64_t count() const { return count_; }
  void count_one() { ++count_; }

  CallObserver* observer = nullptr;
  /// While it is set, nobody is told of anything: the draft keeps it for later.
  Draft* draft = nullptr;
  /// Hears of each key that a replica changes by itself.
  std::function<void(int db, std::string_view key)> on_own_write;

 private:
  void on_created(int db, std::string_view key) override;
  void on_missed(int db, std::string_view key) override;
  void on_expired(int db, std::string_view key) override;
  void on_fields_expired(int db, std::string_view key, Args fields, bool emptied) override;
  void discard(Garbage garbage) override { host_.discard(std::move(garbage)); }

  const Settings& settings_;
  Host& host_;
  Keyspace& keyspace_;
  const Units& units_;
  const Audience told_;
  uint64_t count_ = 0;
};

}  // namespace picket::node
