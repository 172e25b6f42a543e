#pragma once

#include <string>
#include <vector>

#include "proxy/routing/merge.hpp"
#include "proxy/routing/place.hpp"

namespace picket::proxy {

/// A command whose keys are independent, such as MGET or DEL, as one command for each slot. Cutting
/// by slot, not by shard, keeps each part valid however the slots move.
class Split {
 public:
  struct Part {
    Slot slot = 0;
    std::string request;
  };

  /// `command` has Route::Split. The Error is the reply to arguments that do not pair up.
  static Result<Split> of(const catalog::Command& command, Args args);

  [[nodiscard]] std::vector<Part>& parts() { return parts_; }
  /// Joins the replies of the parts, which are in the order of parts().
  Status merge(Replies replies, resp::Writer& out) const;

 private:
  std::vector<Part> parts_;
  std::vector<uint32_t> part_of_key_;
};

}  // namespace picket::proxy
