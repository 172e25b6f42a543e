#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/access/databases.hpp"
#include "common/catalog/command.hpp"

namespace picket::access {

/// Why a request was refused. When every selector refuses, the one that got furthest is reported.
struct Denial {
  enum class Reason : uint8_t { Database, Command, Key, Auth, Channel };

  Reason reason = Reason::Command;
  size_t index = 0;  ///< The position of the database, key or channel among the arguments.
};

/// One set of commands, databases, keys and channels. A request must fit a single selector as a
/// whole.
class Selector {
 public:
  explicit Selector(bool all_channels) : all_channels_(all_channels) {}

  /// Applies a rule such as "+@read", "~cache:*" or "resetchannels".
  Status apply(std::string_view rule);

  /// `db` is the database that the client has selected.
  [[nodiscard]] std::optional<Denial> check(const catalog::Command& command, Args args,
                                            int db) const;
  [[nodiscard]] bool allows_command(const catalog::Command& command, Args args) const;
  /// For SENTINEL, which is not in the catalog. `subcommand` is in lower case.
  [[nodiscard]] bool allows_sentinel(std::string_view subcommand) const;
  /// A subscription to a pattern needs that very pattern among the rules.
  [[nodiscard]] bool allows_channel(std::string_view channel, bool is_pattern) const;
  [[nodiscard]] bool reads_every_key() const;
  [[nodiscard]] bool unrestricted() const;

  /// The rules that would rebuild it: each kind, and all together.
  [[nodiscard]] std::string command_rules() const;
  [[nodiscard]] std::string key_rules() const;
  [[nodiscard]] std::string channel_rules() const;
  [[nodiscard]] std::string database_rule() const { return databases_.rule(); }
  [[nodiscard]] std::string rules() const;

 private:
  struct KeyPattern {
    std::string glob;
    bool read = false;
    bool write = false;
  };
  /// Allows a command only with this first argument, as "+select|0" does.
  struct FirstArgument {
    catalog::CommandId command = 0;
    std::string word;
  };

  Status add_key_pattern(std::string_view rule);
  Status add_channel_pattern(std::string_view glob);
  Status change_category(std::string_view name, bool allow);
  Status change_command(std::string_view name, bool allow);
  void set_command(const catalog::Command& command, bool allow);
  void record(std::string_view subject, bool allow);
  [[nodiscard]] bool allows_key(std::string_view key, catalog::KeyAccess access) const;

  std::bitset<catalog::kMaxCommands> commands_;
  std::vector<FirstArgument> first_arguments_;
  bool starts_from_all_ = false;
  std::vector<std::string> command_rules_;  ///< Those since the last +@all or -@all, in order.
  bool all_keys_ = false;
  std::vector<KeyPattern> keys_;
  bool all_channels_ = false;
  std::vector<std::string> channels_;
  AllowedDatabases databases_;
};

/// Whether `text` could stand as one word of an ACL file.
bool is_single_word(std::string_view text);

std::optional<catalog::Category> find_category(std::string_view name);

}  // namespace picket::access
