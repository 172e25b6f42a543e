#pragma once

#include <initializer_list>
#include <string_view>

#include "common/base/result.hpp"
#include "common/base/text.hpp"
#include "common/resp/writer.hpp"
#include "common/settings/settings.hpp"
#include "common/topology/features.hpp"
#include "node/store/keyspace.hpp"

namespace picket::catalog {
struct Command;
}

namespace picket::node {

class Blocking;
class Changes;
class Channels;
class EffectStream;
class Runner;
class Units;
class Waiters;
class Watches;
struct Session;
struct Call;
enum class ChannelKind : uint8_t;

/// What a blocking command waits for. It runs again, from the top, whenever one of the keys has
/// changed and holds a `type`; if it blocks again it keeps its place and its deadline.
struct Await {
  Args keys;
  Type type = Type::List;
  /// Zero is for ever. When it passes the client gets a null array.
  Millis timeout{0};
  /// Also run again when a key goes or takes another type, as XREADGROUP must.
  bool wake_on_loss = false;
  /// The command to run next time, if not the same: XREAD pins its `$` to an id.
  Args retry_as;
  /// Also run again after this long, although no key has changed. Zero is never.
  Millis look_again{0};
};

/// All that a command may touch. It lives for one call, on the keyspace thread.
///
/// A command writes one reply or returns an Error, which replaces whatever it had written. It
/// checks everything before it changes anything.
class Context {
 public:
  /// Converts to success, for `return ctx.changed(...)`, and may as well be ignored.
  struct Noted {
    operator Status() const { return {}; }
  };

  /// The parts of the engine that it works with. A command gets at them only through its methods.
  struct Reach {
    Settings& settings;
    Keyspace& keyspace;
    EffectStream& stream;
    Units& units;
    Changes& changes;
    Blocking& blocking;
    Runner& runner;
    Waiters& waiters;
    Watches& watches;
    Channels& channels;
  };

  Context(const Reach& reach, const Call& running, resp::Writer& writer);

  [[nodiscard]] UnixMillis now() const { return keyspace.now(); }
  [[nodiscard]] Random& random() const { return keyspace.random; }
  /// Whether a deadline that a client gives means "delete it now". Never so in replayed commands.
  [[nodiscard]] bool is_past(UnixMillis deadline) const {
    return deadline <= now() && keyspace.expiry == Expiry::Remove;
  }

  /// Reports a change to `key`, after the last use of its value: tells watchers, blocked clients
  /// and subscribers of `event`, erases a container that is now empty (with a "del" event), and
  /// has the command replicated. The event's class is that of the command's data type.
  Noted changed(std::string_view event, std::string_view key);
  /// The same with an explicit class, such as notify::kGeneric. An empty `event` publishes none.
  Noted changed(uint32_t event_class, std::string_view event, std::string_view key);
  Noted changed(Database& in, uint32_t event_class, std::string_view event, std::string_view key);
  /// The same for a hash, whose subscribers may want to know the fields.
  Noted changed_fields(std::string_view event, std::string_view key, Args fields);
  /// Reports a change that watchers and blocked clients do not hear of, as to a consumer group.
  Noted changed_quietly(std::string_view event = {}, std::string_view key = {});
  /// Has the clients that are blocked on `key` look again.
  void wake_waiters(std::string_view key);
  /// Only publishes a keyspace event.
  void notify(uint32_t event_class, std::string_view event, std::string_view key);
  void notify(Database& in, uint32_t event_class, std::string_view event, std::string_view key);
  /// Sends a client's message. Returns how many subscribers of this node get it.
  int64_t publish(ChannelKind kind, std::string_view channel, std::string_view message);

  /// For a change outside the keyspace that has just been made: if the request is undone, `flip`
  /// takes the change back. Called again, it must make it again.
  void undo_with(std::function<void()> flip);
  /// Whether the request is to be undone, so that the rest of it need not run.
  [[nodiscard]] bool is_abandoned() const;

  /// Replicates these words in place of the command, whose own words would not have the same effect
  /// later or elsewhere. May be called several times.
  void replicate_as(Args effect);
  void replicate_as(std::initializer_list<std::string_view> effect) {
    replicate_as({effect.begin(), effect.end()});
  }
  /// Has the command replicated as it stands, although it reports no changed key.
  void replicate() { verbatim_ = true; }

  /// Whether the command comes from the log or the primary, and so has run once already.
  [[nodiscard]] bool is_replayed() const;
  /// Whether to do as Redis 7.2 where 8.8 differs. A replayed command always does, since the first
  /// release may have accepted it.
  [[nodiscard]] bool has_old_rules() const {
    return settings.redis_version == RedisVersion::V7 || is_replayed();
  }
  /// Whether every process of the cluster can read what `level` brings; or else an Error.
  [[nodiscard]] bool has_level(topology::FeatureLevel level) const;
  Status require_level(topology::FeatureLevel level) const;
  /// How far a command may make a string grow.
  [[nodiscard]] size_t longest_string() const;
  /// Whether other databases may live on other shards, so that no command can reach across.
  [[nodiscard]] bool databases_are_apart() const;

  /// False inside a transaction or a script, and in replayed commands.
  [[nodiscard]] bool may_block() const;
  /// Ends the command without a reply, to run again later. Where it may not block, it answers as
  /// if the timeout had passed.
  Status block(const Await& await);

  /// Runs `replace`, which flushes or swaps databases, and tells those who care about their keys.
  void replace_databases(FunctionRef<void()> replace);
  /// Runs a command of a transaction, which has been admitted. It writes no Error.
  Status run(const Call& inner);
  [[nodiscard]] bool is_replica() const;
  /// Whether this node may expire and evict keys now.
  [[nodiscard]] bool may_remove_keys() const;
  [[nodiscard]] Watches& watches() const { return reach_.watches; }
  [[nodiscard]] Channels& channels() const { return reach_.channels; }

  Session& session;
  const Call& call;
  const catalog::Command& command;
  const Settings& settings;
  Keyspace& keyspace;
  Database& db;
  resp::Writer& reply;

 private:
  friend class Runner;

  const Reach& reach_;
  bool blocked_ = false;
  bool verbatim_ = false;
  bool rewritten_ = false;
};

}  // namespace picket::node
