#pragma once

#include <string>
#include <variant>
#include <vector>

#include "node/engine/changes.hpp"
#include "node/engine/locks.hpp"

/// Transactions across shards: two-phase locking and two-phase commit among primaries, as
/// docs/internals/transactions.md describes them. Keyspace thread only.
namespace picket::node::txn {

/// Of the messages below. The order of alternatives and of fields is the format.
inline constexpr uint64_t kWireVersion = 1;

/// Names one attempt at a transaction.
struct Id {
  uint64_t number = 0;  ///< A primary counts from a random start.
  uint64_t topology_version = 0;
  std::string home;

  auto operator<=>(const Id&) const = default;
};

/// A key's value on its way between shards.
struct Value {
  enum class Form : uint8_t {
    Absent,
    Dumped,
    Unseen,   ///< It exists, and the command can only overwrite it.
    InPlace,  ///< The shard that runs the operation has it.
  };

  int db = 0;
  std::string key;
  Form form = Form::Absent;
  std::string dump;
  UnixMillis deadline = kNever;
  /// What to tell of the change that made it so.
  std::vector<Announcement> announcements;
};

/// One thing that a step does. Its words are a command, which decides what it locks, unless there
/// are values, and which guards it must pass.
struct Operation {
  enum class Kind : uint8_t {
    Run,
    Try,      ///< Gives the command's reply, and changes nothing.
    Compute,  ///< The same, on `values`. Also gives the values that it would change.
    Fetch,    ///< Gives `values` as they are.
    Peek,     ///< The same without their contents.
    FetchAll,
    Put,    ///< Stores `values`.
    Check,  ///< Whether its key still has `version`.
  };

  Kind kind = Kind::Run;
  int db = 0;
  std::vector<std::string> words;
  std::vector<Value> values;
  resp::Protocol protocol = resp::Protocol::Resp2;
  // Whether a write is refused for want of replicas or a disk, and for want of memory.
  bool needs_copies = false;
  bool needs_memory = false;
  uint64_t version = 0;
  /// The ACL of its user, if the command may use keys that it does not name.
  std::string rules;
};

struct Outcome {
  std::string reply;
  std::vector<Value> values;
  /// The command has looked for `values`, which it was not given.
  bool lacks_values = false;
};

/// Why a shard has let go of an attempt.
enum class Setback : uint8_t {
  None,
  Wounded,
  Unavailable,  ///< A key is moving or has moved, or the shard takes no commands just now.
  StaleClock,   ///< A key that was alive by the attempt's clock has expired.
  Refused,      ///< Another attempt would fare no better.
};

// From the home to a participant.

struct Step {
  Id id;
  bool is_first = false;
  Age age;
  UnixMillis clock = 0;
  uint64_t slots_version = 0;
  /// How long the two ends may be silent.
  Duration patience{};
  bool is_exclusive = false;
  std::vector<Operation> operations;
};
struct Prepare {
  Id id;
};
struct Commit {
  Id id;
};
struct Abort {
  Id id;
};
/// A blocked command waits for one of these keys.
struct Await {
  uint64_t number = 0;
  int db = 0;
  std::vector<std::string> keys;
  Type type = Type::List;
  bool wake_on_loss = false;
};
/// It has had its turn, and waits on or `leaves`.
struct Rest {
  uint64_t number = 0;
  bool leaves = false;
};

// From a participant to the home.

struct Stepped {
  Id id;
  UnixMillis clock = 0;
  uint64_t locked_keys = 0;
  std::vector<Outcome> outcomes;
};
/// At any time before its vote.
struct Quit {
  Id id;
  Setback setback = Setback::Unavailable;
  UnixMillis clock = 0;
  std::string error;
};
/// Yes. One that has changed nothing has let go, and needs no decision.
struct Vote {
  Id id;
  bool is_prepared = false;
};
struct Committed {
  Id id;
  std::string shard;
};
struct Inquiry {
  Id id;
};
struct Wake {
  uint64_t number = 0;
  bool is_lost = false;  ///< The wait has ended here, since a key has moved.
};

struct Ping {};

using Message = std::variant<Ping, Step, Stepped, Quit, Prepare, Vote, Commit, Committed, Abort,
                             Inquiry, Await, Wake, Rest>;

void encode(const Message& message, Buffer& out);
/// Takes one message off the front of `input`; none if it is incomplete.
Result<std::optional<Message>> decode(std::string_view& input);

size_t weight_of(const Operation& operation);
size_t weight_of(const Outcome& outcome);

}  // namespace picket::node::txn
