#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/access/client.hpp"
#include "common/base/address.hpp"
#include "common/frontend/reply_switch.hpp"
#include "common/resp/writer.hpp"
#include "node/engine/call.hpp"

namespace picket::catalog {
class Renames;
}

namespace picket::io {
class Socket;
}

namespace picket::node {

class Courier;

/// The connection behind a Session. No call has its effect before control returns to the loop, so
/// each is safe in the middle of a command.
class Transport {
 public:
  struct Facts {
    Address remote;
    Address local;
    int descriptor = -1;
    bool loopback = true;
    size_t input_bytes = 0;
    size_t output_bytes = 0;
  };
  /// Receives the socket with the handshake's reply flushed, and any further input unread. It must
  /// start() the socket, or destroy it, before it returns.
  using NewOwner = std::function<void(io::Socket)>;

  [[nodiscard]] virtual Facts facts() const = 0;
  /// Output was appended other than in answer to a request just read.
  virtual void on_output() = 0;
  /// The session can take requests again.
  virtual void on_resumed() = 0;
  /// Reads no more. Output is sent first if `after_output`, and dropped otherwise.
  virtual void close(bool after_output) = 0;
  /// Ends the session after the running command, and gives its socket away.
  virtual void give_away(NewOwner owner) = 0;

 protected:
  ~Transport() = default;
};

/// Sees each request of one session and its reply; the proxy's resumable links are built on it.
class ReplyTap {
 public:
  virtual ~ReplyTap() = default;

  /// An Error refuses the request.
  virtual Status admit(const Call& call) = 0;
  /// The reply is out[start..], and may be rewritten. The unit is still open, so a record appended
  /// to the stream now travels with the request's effects. `ran` is false after a refusal.
  virtual void finish(const catalog::Command* command, Buffer& out, size_t start, bool ran) = 0;

  // For a session of Scope::Link.

  /// Whether the request may block, or must follow one that is waiting.
  [[nodiscard]] virtual bool holds_back(const Call& /*call*/) const { return false; }
  /// Gives an admitted request a session of its own to wait in, and says so in its reply.
  virtual void set_aside(const Call& /*call*/) {}
  /// The connection is closing, so nothing that waits may run any more.
  virtual void on_closing() {}
};

struct Transaction {
  struct Queued {
    const catalog::Command* command;
    OwnedArgs words;
  };

  /// A watch that a proxy keeps; see KeyVersions.
  struct Expected {
    int db;
    std::string key;
    uint64_t version;
  };

  bool open = false;
  /// A command was refused while queueing, so EXEC will abort.
  bool spoiled = false;
  bool has_script = false;
  std::vector<Queued, memory::Uncounted<Queued>> queue;
  std::vector<Expected> expected;
  size_t bytes = 0;
  /// The union of the queued commands' flags.
  catalog::Flags flags;
  /// The database that the last SELECT to be authorized in it chose.
  std::optional<int> selected;
};

enum class ChannelKind : uint8_t { Channel, Pattern, ShardChannel };

/// What the engine knows of one client. Keyspace thread only.
struct Session {
  enum class State : uint8_t {
    Ready,
    Blocked,    ///< Its last command has yet to be answered.
    Postponed,  ///< Its next command has not started, and is to be offered again.
    Suspended,  ///< Its last command waits for a lock or other shards, or is a long script.
    Closing,
  };

  /// Which keys its requests may use.
  enum class Scope : uint8_t {
    Shard,  ///< Those that this shard owns.
    Link,   ///< Any. It is a proxy's link, and sets aside each request that has to wait.
    Seat,   ///< Any. It holds one such request.
    Step,   ///< Those that a transaction across shards has locked here.
  };

  /// What a proxy has said of the client whose request is running, with PICKET FOR.
  struct Behalf {
    uint64_t client = 0;
    bool no_touch = false;
    bool mirrors = false;
  };

  struct WatchedKey {
    int db;
    std::string key;
    bool existed;
  };

  Session(Transport* connection, Buffer& output) : transport(connection), reply(output) {}

  [[nodiscard]] std::set<std::string, std::less<>>& subscribed_to(ChannelKind kind) {
    return subscriptions[static_cast<size_t>(kind)];
  }
  [[nodiscard]] bool is_subscriber() const {
    return !subscriptions[0].empty() || !subscriptions[1].empty() || !subscriptions[2].empty();
  }
  [[nodiscard]] bool spans_shards() const { return scope == Scope::Link || scope == Scope::Seat; }
  /// The reply to a request, or its refusal, is in the output from `start` on. `command` may be
  /// null.
  void finish_request(const catalog::Command* command, size_t start, bool ran);
  void depend_on(uint64_t mark, uint64_t present_epoch) {
    dependency = std::max(dependency, mark);
    if (epoch == 0 && mark != 0) epoch = present_epoch;
  }

  /// Null for the session that replays the stream.
  Transport* const transport;
  resp::Writer reply;
  uint64_t id = 0;
  int db = 0;
  State state = State::Ready;
  Scope scope = Scope::Shard;
  /// Its request is a transaction across shards, or has been found to need one.
  bool needs_other_shards = false;
  /// Set while that transaction runs.
  Courier* courier = nullptr;
  frontend::ReplySwitch replies;
  /// Until it has authenticated, its requests must be small.
  access::ClientIdentity identity;
  /// It is exempt from `maxmemory-clients`.
  bool no_evict = false;
  bool no_touch = false;
  bool reads_from_replica = false;
  Behalf behalf;
  /// Not 0 once its request has entered COMMANDLOG: a proxy is then asked whose that was.
  uint64_t logged_as = 0;
  /// ASKING was its previous command, or came just before its open transaction.
  bool asking = false;

  /// The mark (see Keyspace) that the output written since it was last reset depends on; 0 if that
  /// output tells nothing about the data. The connection resets it.
  uint64_t dependency = 0;
  /// The first epoch, as a cluster's primary, in which that output was made. Reset with the above.
  uint64_t epoch = 0;
  /// Where the stream stood after its latest write.
  uint64_t write_offset = 0;

  Instant opened_at;
  Instant active_at;
  const catalog::Command* last_command = nullptr;

  Transaction transaction;
  std::vector<WatchedKey> watched;
  bool watched_key_changed = false;
  std::array<std::set<std::string, std::less<>>, 3> subscriptions;
  std::unique_ptr<ReplyTap> tap;
  /// The `rename-command` lines of the proxy at the other end, if it has any.
  std::shared_ptr<const catalog::Renames> proxy_renames;
  /// What SYNC sends, as REPLCONF has chosen.
  enum class SyncContent : uint8_t { Everything, Functions, Nothing } sync_content{};
};

inline void Session::finish_request(const catalog::Command* command, size_t start, bool ran) {
  if (tap) tap->finish(command, reply.buffer(), start, ran);
  if (asking && !transaction.open && (!command || command->name != "asking")) {
    asking = false;
  }
  if (!replies.is_muted()) [[likely]]
    return;
  if (replies.mutes(command, reply.buffer().view().substr(start))) reply.buffer().truncate(start);
  replies.next_request();
}

}  // namespace picket::node
