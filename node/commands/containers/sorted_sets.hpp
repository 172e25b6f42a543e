#pragma once

#include <span>

#include "node/commands/containers/common.hpp"
#include "node/store/types/sorted_set.hpp"

namespace picket::node {

/// The options of ZADD.
struct AddOptions {
  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;
  bool count_changed = false;
  bool increment = false;
};

/// Does ZADD, with its reply, once the arguments are read.
Status add_scored(Context& ctx, std::string_view key, std::span<const Scored> members,
                  const AddOptions& options);

/// Writes an array of `count` members. With scores it is flat in RESP2 and holds pairs in RESP3.
class ScoredReply {
 public:
  ScoredReply(resp::Writer& out, size_t count, bool with_scores)
      : out_(out), with_scores_(with_scores) {
    out.array(with_scores && !out.resp3() ? 2 * count : count);
  }

  void operator()(const Scored& scored) const {
    if (with_scores_ && out_.resp3()) out_.array(2);
    out_.bulk(scored.member);
    if (with_scores_) out_.real(scored.score);
  }

 private:
  resp::Writer& out_;
  const bool with_scores_;
};

}  // namespace picket::node
