#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "common/base/function_ref.hpp"
#include "common/base/result.hpp"
#include "common/base/text.hpp"
#include "common/catalog/routing.hpp"

/// What every role knows about a command without running it. The table is constant, so any thread
/// may read it.
namespace picket::catalog {

/// A set of the enumerators of `Enum`, which are numbered from 0 and fewer than 32.
template <class Enum>
class EnumSet {
 public:
  constexpr EnumSet() = default;
  constexpr EnumSet(Enum member) : bits_(1U << static_cast<int>(member)) {}

  [[nodiscard]] constexpr bool has(Enum member) const { return any(member); }
  [[nodiscard]] constexpr bool any(EnumSet other) const { return (bits_ & other.bits_) != 0; }
  [[nodiscard]] constexpr bool empty() const { return bits_ == 0; }
  constexpr EnumSet& operator|=(EnumSet other) {
    bits_ |= other.bits_;
    return *this;
  }
  constexpr EnumSet operator|(EnumSet other) const { return other |= *this; }
  [[nodiscard]] constexpr EnumSet without(EnumSet other) const {
    other.bits_ = bits_ & ~other.bits_;
    return other;
  }
  constexpr bool operator==(const EnumSet&) const = default;

 private:
  uint32_t bits_ = 0;
};

/// Redis's command flags, in the order that COMMAND lists them.
enum class Flag : uint8_t {
  Write,
  ReadOnly,
  DenyOom,
  Admin,
  PubSub,
  NoScript,
  Blocking,
  Loading,
  Stale,
  SkipMonitor,
  SkipSlowlog,
  Asking,
  Fast,
  NoAuth,
  NoMandatoryKeys,
  NoAsyncLoading,
  NoMulti,
  MovableKeys,  ///< first_key, last_key and key_step do not tell all the keys.
  AllowBusy,

  // COMMAND does not list the rest.
  MayReplicate,     ///< Not a write, yet it may add to the stream.
  Protected,        ///< Needs enable-debug-command.
  NeverQueued,      ///< Runs at once between MULTI and EXEC.
  WhileSubscribed,  ///< A RESP2 client that has subscriptions may send it.
  UnnamedKeys,      ///< It may use keys that its arguments do not name.
};
using Flags = EnumSet<Flag>;
constexpr Flags operator|(Flag a, Flag b) { return Flags{a} | b; }

/// ACL categories, in the order that COMMAND lists them.
enum class Category : uint8_t {
  Keyspace,
  Read,
  Write,
  Set,
  SortedSet,
  List,
  Hash,
  String,
  Array,
  Bitmap,
  HyperLogLog,
  Geo,
  Stream,
  PubSub,
  Admin,
  Fast,
  Slow,
  Blocking,
  Dangerous,
  Connection,
  Transaction,
  Scripting,
  Bloom,
  Json,
  Cuckoo,
  CountMin,
  TopK,
  TDigest,
};
using Categories = EnumSet<Category>;
constexpr Categories operator|(Category a, Category b) { return Categories{a} | b; }

/// The types that Redis has in modules, but for Bloom filters, which the first release had too.
inline constexpr Categories kJsonAndSketches =
    Category::Json | Category::Cuckoo | Category::CountMin | Category::TopK | Category::TDigest;

/// Indexed by Category, without the "@".
std::span<const std::string_view> category_names();

/// What a command does to a key. It has one of the first four, or NotKey.
enum class KeyFlag : uint8_t {
  ReadOnly,
  ReadWrite,
  Overwrite,
  Remove,
  Access,  ///< Reveals the value.
  Update,
  Insert,
  Delete,
  NotKey,  ///< A shard channel: it has a slot, but is no key.
  Incomplete,
  Variable,
};
using KeyFlags = EnumSet<KeyFlag>;
constexpr KeyFlags operator|(KeyFlag a, KeyFlag b) { return KeyFlags{a} | b; }

struct KeyAccess {
  KeyFlags flags;

  /// Whether ACLs ask for read and for write permission. STRLEN needs neither.
  [[nodiscard]] constexpr bool reads() const { return flags.has(KeyFlag::Access); }
  [[nodiscard]] constexpr bool writes() const {
    return flags.any(KeyFlag::Update | KeyFlag::Insert | KeyFlag::Delete);
  }
  [[nodiscard]] constexpr bool is_key() const { return !flags.has(KeyFlag::NotKey); }
};

/// Where one group of a command's keys stands among its arguments.
struct KeySpec {
  enum class Kind : uint8_t {
    None,
    Range,    ///< From the start to `last`.
    Counted,  ///< The start holds the number of keys, which follow it `step` apart.
    Unknown,  ///< Only the command's own grammar tells.
  };

  Kind kind = Kind::None;
  /// The start; or, with a keyword, where the search for it begins (if negative, from the end and
  /// backwards). The start is then the argument after the keyword.
  int8_t begin = 0;
  int8_t last = 0;  ///< Counted from the start or, if negative, from the end of the arguments.
  int8_t step = 1;
  int8_t limit = 0;  ///< 2: only the first half of the range holds keys.
  KeyFlags flags;
  const char* keyword = nullptr;
};

using CommandId = uint16_t;

/// Every id is below this, for arrays and bit sets that are indexed by id.
inline constexpr size_t kMaxCommands = 1024;

struct Command {
  std::string_view name;  ///< In lower case. A subcommand's is like "client|list".
  CommandId id = 0;       ///< Its index in all(). It changes between versions: never store it.
  int8_t arity = 0;       ///< The number of words, its name included; if negative, the least.
  int8_t first_key = 0;   ///< 0 if no key has a fixed position.
  int8_t last_key = 0;    ///< If negative, counted from the end.
  int8_t key_step = 0;
  Routing routing;
  Flags flags;
  Categories categories;
  std::array<KeySpec, 3> key_specs;  ///< The unused ones, of Kind::None, come last.
  std::string_view tips;             ///< Hints for cluster clients, separated by blanks.
  CommandId parent_id = 0;           ///< Its container's id, or else its own.
  uint8_t subcommand_count = 0;

  [[nodiscard]] constexpr bool has(Flag flag) const { return flags.has(flag); }
  [[nodiscard]] constexpr bool has(Category category) const { return categories.has(category); }
  [[nodiscard]] constexpr bool has_keys() const { return key_specs[0].kind != KeySpec::Kind::None; }
  /// Whether its "keys" are shard channels, which have a slot whatever the client's database.
  [[nodiscard]] constexpr bool names_channels() const {
    return key_specs[0].flags.has(KeyFlag::NotKey);
  }
  [[nodiscard]] constexpr bool is_subcommand() const { return parent_id != id; }
  [[nodiscard]] constexpr bool accepts(size_t words) const {
    return arity < 0 ? words >= static_cast<size_t>(-arity) : words == static_cast<size_t>(arity);
  }
  /// Its container, or else itself. In the table, subcommands follow their container.
  [[nodiscard]] const Command& root() const { return *(this - (id - parent_id)); }
  [[nodiscard]] std::span<const Command> subcommands() const {
    return {this + 1, subcommand_count};
  }
};

/// Every command and subcommand, indexed by id.
std::span<const Command> all();

/// Looks up "GET" or "client|list" in any letter case. Null if there is none.
const Command* find(std::string_view name);

/// The command or subcommand that `args` (not empty) name, whatever their number. Null if there is
/// none.
const Command* identify(Args args);

/// Like identify(), and checks the arity. The Error is the reply that Redis gives.
Result<const Command*> resolve(Args args);

Error wrong_arity(const Command& command);

/// Visits the position in `args` of each key and shard channel. Safe on any arguments: if a key
/// count is malformed it visits nothing and returns false, and the command will refuse them too.
bool for_each_key(const Command& command, Args args,
                  FunctionRef<void(size_t index, KeyAccess access)> visit);

}  // namespace picket::catalog
