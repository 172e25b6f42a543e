#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "cli/remote/layout.hpp"
#include "common/base/function_ref.hpp"
#include "common/base/time.hpp"

namespace picket::cli {

/// The keys of a server, or of a whole cluster, for reading. Requests are pipelined: select a
/// database, ask for some keys, and then read the answers in the same order. One thread.
class RemoteStore {
 public:
  /// How many keys to ask for at a time. Their values may all wait in the server's memory.
  static constexpr size_t kBatch = 100;

  struct Dumped {
    /// As DUMP gives it; empty if the key is absent.
    std::string payload;
    UnixMillis deadline = 0;
  };
  using VisitKeys = FunctionRef<Status(std::span<const std::string> keys)>;

  /// `any` is the server itself, or any node of the cluster. Without a layout it finds out.
  static Result<RemoteStore> open(const Endpoint& any, std::optional<Layout> layout = {});

  [[nodiscard]] std::string name() const { return entrance_->name(); }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// False for Redis 6 and older, which tell only the time that is left.
  [[nodiscard]] bool has_exact_deadlines() const { return exact_deadlines_; }
  /// Fails if a slot is half moved, or has changed owner since open().
  Status check_layout();

  /// Those that may have keys.
  Result<std::set<int>> databases();
  /// The source code of the libraries, for each server.
  Result<std::vector<std::set<std::string>>> libraries();

  /// In a database that the servers lack, every key is absent.
  Status select(int db);
  /// Visits each key of the selected database at least once, up to kBatch at a time.
  Status scan(VisitKeys visit);
  void ask_for_value(std::string_view key);
  Result<Dumped> read_value(std::string_view key);
  void ask_if_present(std::string_view key);
  Result<bool> read_presence(std::string_view key);

 private:
  RemoteStore() = default;
  /// Null if no server can have the key.
  [[nodiscard]] RemoteServer* owner_of(std::string_view key) const;
  Status scan_server(RemoteServer& server, VisitKeys visit);

  std::unique_ptr<RemoteServer> entrance_;
  Layout layout_;
  std::vector<std::unique_ptr<RemoteServer>> servers_;
  bool exact_deadlines_ = true;
  /// None if the servers lack the selected database.
  std::optional<int> db_ = 0;
};

}  // namespace picket::cli
