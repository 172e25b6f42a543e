#pragma once

#include <string_view>
#include <vector>

#include "common/catalog/command.hpp"
#include "common/resp/merge.hpp"

namespace picket::catalog {

/// A command whose keys are independent, such as MGET or DEL, as one command for each group of
/// keys.
class Split {
 public:
  struct Part {
    size_t group = 0;
    /// They view the command's own.
    std::vector<std::string_view> words;
  };

  /// `command` has Route::Split. The Error is the reply to arguments that do not pair up.
  static Result<Split> of(const Command& command, Args args,
                          FunctionRef<size_t(std::string_view key)> group_of);

  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  /// Joins the replies of the parts, which are in the order of parts().
  Status merge(resp::Replies replies, resp::Writer& out) const;

 private:
  std::vector<Part> parts_;
  std::vector<uint32_t> part_of_key_;
};

/// How the replies of all shards to `command` become one. Null for Merge::Special.
resp::Merge merge_of(const Command& command);

}  // namespace picket::catalog
