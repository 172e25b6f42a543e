#pragma once

#include <functional>

#include "common/resp/merge.hpp"
#include "node/txn/attempt.hpp"

namespace picket::node::txn {

/// One command of a transaction, which is no script.
struct Task {
  /// An errand on its behalf, with its protocol and under its guards.
  [[nodiscard]] Errand errand(ShardIndex shard, Args words,
                              Operation::Kind kind = Operation::Kind::Run) const;
  /// The same for the owner of `key`.
  [[nodiscard]] Errand errand(std::string_view key, std::initializer_list<std::string_view> words,
                              Operation::Kind kind = Operation::Kind::Run) const {
    return errand(attempt.layout().owner(db, key), {words.begin(), words.end()}, kind);
  }
  /// The shards that have any of what it claims, in order.
  [[nodiscard]] std::vector<ShardIndex> shards() const;

  Attempt& attempt;
  const Call& call;
  int db = 0;
  resp::Protocol protocol = resp::Protocol::Resp2;
};

/// All that a command needs of the shards, if that does not depend on what they answer.
struct Round {
  std::vector<Errand> errands;
  std::function<Status(resp::Replies, resp::Writer&)> merge = resp::merge_first;
};

// An Error from any of these is the command's own, unless the attempt has ended.

std::optional<Round> in_one_round(const Task& task);
/// For a task that cannot be done in one.
Status in_several_rounds(const Task& task, resp::Writer& reply);

/// Runs it at the home, on copies of the other shards' keys, and sends back those that it changes.
Status run_on_copies(const Task& task, resp::Writer& reply);
Status scan_shards(const Task& task, resp::Writer& reply);
Status swap_databases(const Task& task, resp::Writer& reply);

/// Takes one step, and returns its replies.
Result<std::vector<std::string>> ask(Attempt& attempt, std::vector<Errand> errands);

}  // namespace picket::node::txn
