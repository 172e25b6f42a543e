// Commands for which whole values travel, and those about whole databases.

#include <algorithm>

#include "common/base/numbers.hpp"
#include "node/commands/scan.hpp"
#include "node/txn/task.hpp"

namespace picket::node::txn {
namespace {

/// One errand for each shard that owns any of `values`.
void add_errands(const Task& task, Operation::Kind kind, std::vector<Value> values,
                 std::vector<Errand>& errands) {
  std::map<ShardIndex, size_t> errand_of_shard;
  for (Value& value : values) {
    const ShardIndex shard = task.attempt.layout().owner(value.db, value.key);
    const auto [place, is_new] = errand_of_shard.try_emplace(shard, errands.size());
    if (is_new) {
      const std::array<std::string_view, 2> words{kind == Operation::Kind::Put ? "DEL" : "EXISTS",
                                                  value.key};
      errands.push_back(task.errand(shard, words, kind));
      errands.back().operation.db = value.db;
    }
    errands[place->second].operation.values.push_back(std::move(value));
  }
}

/// Adds to `given` the keys that the command reads, and those that it can only overwrite.
Status gather(const Task& task, std::vector<Value> read, std::vector<Value> overwritten,
              std::vector<Value>& given) {
  const Layout& layout = task.attempt.layout();
  for (std::vector<Value>* values : {&read, &overwritten}) {
    std::erase_if(*values, [&](const Value& value) {
      const bool is_here = layout.owner(value.db, value.key) == layout.self();
      if (is_here) given.push_back({value.db, value.key, Value::Form::InPlace});
      return is_here;
    });
  }
  std::vector<Errand> errands;
  add_errands(task, Operation::Kind::Fetch, std::move(read), errands);
  add_errands(task, Operation::Kind::Peek, std::move(overwritten), errands);
  for (Outcome& outcome : TRY(task.attempt.run(std::move(errands)))) {
    std::ranges::move(outcome.values, std::back_inserter(given));
  }
  return {};
}

Status scatter(const Task& task, std::vector<Value> values) {
  std::vector<Errand> errands;
  add_errands(task, Operation::Kind::Put, std::move(values), errands);
  TRY(task.attempt.run(std::move(errands)));
  return {};
}

}  // namespace

Status run_on_copies(const Task& task, resp::Writer& reply) {
  const Call& call = task.call;
  std::vector<bool> only_overwrites;
  catalog::for_each_key(call.command, call.args, [&](size_t, catalog::KeyAccess access) {
    only_overwrites.push_back(access.flags.has(catalog::KeyFlag::Overwrite));
  });
  // The claims begin with those keys.
  std::map<std::pair<int, std::string_view>, bool> is_read;
  size_t position = 0;
  for_each_claim(call.command, call.args, task.db, true, [&](const Claim& claim) {
    const bool overwrites = position >= only_overwrites.size() || only_overwrites[position++];
    if (claim.kind == Claim::Kind::Key) is_read[{claim.db, claim.key}] |= !overwrites;
  });
  std::vector<Value> read;
  std::vector<Value> overwritten;
  for (const auto& [name, reads] : is_read) {
    // SORT's patterns may stand for its target.
    const bool is_needed = reads || call.command.has(catalog::Flag::UnnamedKeys);
    (is_needed ? read : overwritten).push_back({name.first, std::string{name.second}});
  }

  Errand errand = task.errand(task.attempt.layout().self(), call.args, Operation::Kind::Compute);
  Outcome outcome{.values = std::move(read), .lacks_values = true};
  while (outcome.lacks_values) {
    TRY(gather(task, std::move(outcome.values), std::exchange(overwritten, {}),
               errand.operation.values));
    outcome = TRY(task.attempt.run(errand));
  }
  TRY(scatter(task, std::move(outcome.values)));
  reply.raw(outcome.reply);
  return {};
}

/// Each shard in turn is asked for a run of slots that it owns, until the page is full.
Status scan_shards(const Task& task, resp::Writer& reply) {
  const Layout& layout = task.attempt.layout();
  std::vector<std::string_view> words{task.call.args.begin(), task.call.args.end()};
  size_t wanted = 10;
  for (size_t i = 2; i + 1 < words.size(); i += 2) {
    if (iequals(words[i], "count")) wanted = to_unsigned(words[i + 1]).value_or(0);
  }
  Cursor cursor = TRY(parse_cursor(words[1])) % cursor_at(kSlotCount);
  std::string keys;
  size_t count = 0;
  for (bool ended_run = true;
       ended_run && cursor < cursor_at(kSlotCount) && (count < wanted || count == 0);) {
    auto end = static_cast<Slot>(slot_in(cursor));
    const ShardIndex shard = layout.owner(0, end);
    while (end < kSlotCount && layout.owner(0, end) == shard) ++end;
    const NumberText text{cursor};
    words[1] = text;
    const Outcome outcome = TRY(task.attempt.run(task.errand(shard, words)));
    const resp::Value page = TRY(resp::decode(outcome.reply));
    if (page.elements.size() != 2) return resp::mismatched_replies();
    for (const resp::Value& key : page.elements[1].elements) {
      if (slot_of(key.text) >= end) continue;
      keys += key.bytes;
      ++count;
    }
    cursor = to_unsigned(page.elements[0].text).value_or(0);
    ended_run = cursor == 0 || cursor + 1 >= cursor_at(end);
    if (ended_run) cursor = cursor_at(end);
  }
  reply.array(2);
  reply.bulk(NumberText{cursor % cursor_at(kSlotCount)});
  reply.array(count);
  reply.raw(keys);
  return {};
}

Status swap_databases(const Task& task, resp::Writer& reply) {
  const std::vector<ShardIndex> shards = task.shards();
  const Outcome tried =
      TRY(task.attempt.run(task.errand(shards[0], task.call.args, Operation::Kind::Try)));
  TRY(resp::decode(tried.reply));
  const std::array dbs{static_cast<int>(to_integer(task.call.args[1]).value_or(0)),
                       static_cast<int>(to_integer(task.call.args[2]).value_or(0))};
  reply.ok();
  if (dbs[0] == dbs[1]) return {};

  std::vector<Errand> errands;
  for (const int db : dbs) {
    const Task part{task.attempt, task.call, db};
    task.attempt.layout().for_each_owner({Claim::Kind::Database, db}, [&](ShardIndex shard) {
      errands.push_back(
          part.errand(shard, std::array<std::string_view, 1>{"DBSIZE"}, Operation::Kind::FetchAll));
      errands.push_back(part.errand(shard, std::array<std::string_view, 1>{"FLUSHDB"}));
    });
  }
  std::vector<Value> values;
  for (Outcome& outcome : TRY(task.attempt.run(std::move(errands)))) {
    for (Value& value : outcome.values) {
      value.db = dbs[value.db == dbs[0] ? 1 : 0];
      value.announcements.push_back({Announcement::Kind::Change, value.db, value.key});
      values.push_back(std::move(value));
    }
  }
  return scatter(task, std::move(values));
}

}  // namespace picket::node::txn
