#pragma once

#include <deque>
#include <functional>
#include <string>
#include <string_view>

#include "cli/data/commands.hpp"
#include "common/base/text.hpp"
#include "node/server/blocking_client.hpp"
#include "node/store/entry.hpp"

namespace picket::cli {

/// Connects, and logs in if there is a password.
Status connect_as(node::BlockingClient& client, const Address& address, const Login& login);

/// Where an import goes: a proxy, or a standalone node. Commands are pipelined, so a failure shows
/// in a later call.
class ImportTarget {
 public:
  /// Takes the error that a command got, or nothing. Returning an Error ends the import.
  using OnReply = std::function<Status(std::string_view error)>;

  /// Unless `merge` is set, the target must be empty.
  Status open(const Address& address, const ImportOptions& options);

  Status send(int db, Args words, OnReply on_reply);
  /// For a command that must succeed. `what` names it in the Error.
  Status require(int db, Args words, std::string what);
  /// Replaces a key by a payload of DUMP.
  Status restore(int db, std::string_view key, UnixMillis deadline, std::string_view payload);
  Status copy(int db, const node::Entry& entry);
  Status load_library(std::string_view source);
  /// Waits for every reply.
  Status settle();

  [[nodiscard]] uint64_t keys_copied() const { return keys_copied_; }

 private:
  node::BlockingClient client_{60s};
  std::deque<OnReply> unanswered_;
  int db_ = 0;
  uint64_t keys_copied_ = 0;
};

/// Prints a line of progress at most once a second.
class ProgressLine {
 public:
  [[nodiscard]] bool due();
  static void print(std::string_view text);

 private:
  Instant next_;
};

/// Copies the keys and libraries of an RDB file without holding them in memory, and returns the
/// database that the commands after it start in. It reads the file twice; `after_key` is called
/// both times, and may end it with an Error.
Result<int> copy_snapshot(const std::string& path, ImportTarget& target,
                          FunctionRef<Status(int db, const node::Entry&)> after_key);

}  // namespace picket::cli
