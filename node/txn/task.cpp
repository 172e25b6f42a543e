#include "node/txn/task.hpp"

#include <algorithm>
#include <set>

#include "common/catalog/split.hpp"

namespace picket::node::txn {
namespace {

bool claims_a_database(const Task& task) {
  bool found = false;
  for_each_claim(task.call.command, task.call.args, task.db, true,
                 [&found](const Claim& claim) { found |= claim.kind == Claim::Kind::Database; });
  return found;
}

std::optional<Round> split_by_shard(const Task& task) {
  auto split = catalog::Split::of(task.call.command, task.call.args, [&task](std::string_view key) {
    return task.attempt.layout().owner(task.db, key);
  });
  if (!split) return std::nullopt;
  Round round;
  for (const auto& [shard, words] : split->parts())
    round.errands.push_back(task.errand(shard, words));
  round.merge = [split = split.take()](resp::Replies replies, resp::Writer& out) {
    return split.merge(replies, out);
  };
  return round;
}

Status merge_at_random(resp::Replies replies, Random random, resp::Writer& out) {
  std::vector<resp::Value> keys = TRY(resp::decode_all(replies));
  std::erase_if(keys, [](const resp::Value& key) { return key.type == resp::Value::Type::Null; });
  keys.empty() ? out.null() : out.raw(keys[random.below(keys.size())].bytes);
  return {};
}

Round at_every_shard(const Task& task, const std::vector<ShardIndex>& shards) {
  Round round;
  for (const ShardIndex shard : shards) round.errands.push_back(task.errand(shard, task.call.args));
  const resp::Merge merge = catalog::merge_of(task.call.command);
  if (task.call.command.name == "randomkey") {
    round.merge = [seed = task.attempt.id().number](resp::Replies replies, resp::Writer& out) {
      return merge_at_random(replies, Random{seed}, out);
    };
    return round;
  }
  round.merge = [&attempt = task.attempt, merge](resp::Replies replies, resp::Writer& out) {
    // What only some shards have done cannot be taken back by itself.
    if (!resp::check_whole_write(replies)) {
      return Status{attempt.refuse(resp::line_of(*std::ranges::find_if(replies, resp::is_error)))};
    }
    return (merge != nullptr ? merge : resp::merge_first)(replies, out);
  };
  return round;
}

}  // namespace

Errand Task::errand(ShardIndex shard, Args words, Operation::Kind kind) const {
  const bool checks_rights = call.command.has(catalog::Flag::UnnamedKeys);
  return {shard,
          {.kind = kind,
           .db = db,
           .words = {words.begin(), words.end()},
           .protocol = protocol,
           .needs_copies = call.flags.has(catalog::Flag::Write),
           .needs_memory = call.flags.has(catalog::Flag::DenyOom),
           .rules = checks_rights ? call.session.identity.user->line() : ""}};
}

std::vector<ShardIndex> Task::shards() const {
  std::set<ShardIndex> found;
  for_each_claim(call.command, call.args, db, true, [&](const Claim& claim) {
    attempt.layout().for_each_owner(claim, [&found](ShardIndex shard) { found.insert(shard); });
  });
  return {found.begin(), found.end()};
}

std::optional<Round> in_one_round(const Task& task) {
  const catalog::Command& command = task.call.command;
  // A slot's copy follows only the effects in its own database, so such a key travels as a value.
  if (command.has_keys() && crosses_databases(command, task.call.args)) return std::nullopt;
  const std::vector<ShardIndex> shards = task.shards();
  if (shards.size() <= 1) {
    Round round;
    round.errands.push_back(
        task.errand(shards.empty() ? task.attempt.layout().self() : shards[0], task.call.args));
    return round;
  }
  // JSON.MSET may fail at one key, and must then have changed none.
  if (command.routing.route == catalog::Route::Split && command.name != "json.mset")
    return split_by_shard(task);
  if (command.name == "scan" || command.name == "swapdb" || !claims_a_database(task))
    return std::nullopt;
  return at_every_shard(task, shards);
}

Result<std::vector<std::string>> ask(Attempt& attempt, std::vector<Errand> errands) {
  std::vector<std::string> replies;
  for (Outcome& outcome : TRY(attempt.run(std::move(errands)))) {
    replies.push_back(std::move(outcome.reply));
  }
  return replies;
}

}  // namespace picket::node::txn
