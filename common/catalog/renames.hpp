#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/catalog/command.hpp"

namespace picket::catalog {

/// What `rename-command` has done to the names that clients use. Requests are translated as they
/// come in, so logs, streams, links and ACL rules know only the commands' own names. A plain value.
class Renames {
 public:
  struct Entry {
    std::string own;
    std::string given;  ///< Empty: the command is removed.
  };

  Renames() = default;
  explicit Renames(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  /// `from` is a command's present name. If `to` is taken, the Error comes with its removal.
  Status rename(std::string_view from, std::string_view to);

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// Null for a command that has its own name.
  [[nodiscard]] const Entry* find(std::string_view own) const;
  [[nodiscard]] bool is_removed(const Command& command) const;

  /// The own name that a client's `word` stands for, or else that word. None if it was taken away.
  [[nodiscard]] std::optional<std::string_view> own_name(std::string_view word) const;
  /// A request under its command's own name: `args` themselves, or a copy in `room`. The Error is
  /// the reply to an unknown command.
  Result<Args> translate(Args args, std::vector<std::string_view>& room) const;

 private:
  [[nodiscard]] bool names_command(std::string_view word) const;

  std::vector<Entry> entries_;
};

/// The reply to a request whose first word names no command.
Error unknown_name(Args args);

}  // namespace picket::catalog
