#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/buffer.hpp"
#include "common/catalog/renames.hpp"
#include "common/resp/request_parser.hpp"

namespace picket::node {

/// Cuts the commands of Redis's append-only file or replication stream into units: one command, or
/// all from MULTI to EXEC. It drops the comment lines that the file may have, and passes each
/// command through rewrite_foreign_form().
class UnitSplitter {
 public:
  static constexpr size_t kMaxUnitBytes = size_t{2} << 30;

  struct Unit {
    /// How much of the input it took. 0 if the input ends first: call again with the same and more.
    size_t length = 0;
    /// Empty for a comment. Both views last until the next call.
    std::string_view commands;
    /// The name of its last command.
    std::string_view name;
  };

  UnitSplitter() = default;
  /// Redis writes a renamed command under its new name, and a unit has it under its own.
  explicit UnitSplitter(catalog::Renames renames) : renames_(std::move(renames)) {}

  Result<Unit> next(std::string_view input);

 private:
  catalog::Renames renames_;
  resp::RequestParser parser_;
  std::vector<std::string_view> words_;
  Buffer rewritten_;
  /// The commands of an open transaction, and the input that they took.
  std::string transaction_;
  size_t taken_ = 0;
};

}  // namespace picket::node
