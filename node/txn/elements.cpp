// Commands that take a few elements from containers on several shards. Only those elements travel.

#include <algorithm>

#include "common/catalog/blocking.hpp"
#include "node/txn/task.hpp"

namespace picket::node::txn {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::string_view kNoType = "+none\r\n";

/// BLPOP and its kin: the command runs on the first of its keys that exists.
Status pop_first(const Task& task, resp::Writer& reply) {
  const Args args = task.call.args;
  std::vector<size_t> keys;
  std::vector<Errand> looks;
  catalog::for_each_key(task.call.command, args, [&](size_t index, catalog::KeyAccess) {
    keys.push_back(index);
    looks.push_back(task.errand(args[index], {"TYPE", args[index]}));
  });
  const std::vector<std::string> types = TRY(ask(task.attempt, std::move(looks)));
  const auto found = std::ranges::find_if(types, [](const auto& type) { return type != kNoType; });
  const std::string_view key = args[keys[found == types.end() ? 0 : found - types.begin()]];

  Words words{args.begin(), args.begin() + keys.front()};
  if (task.call.command.key_specs[0].kind == catalog::KeySpec::Kind::Counted) words.back() = "1";
  words.push_back(key);
  words.insert(words.end(), args.begin() + keys.back() + 1, args.end());
  // Its number of keys has swallowed the words after them.
  if (!task.call.command.accepts(words.size())) return run_on_copies(task, reply);
  const ShardIndex owner = task.attempt.layout().owner(task.db, key);
  reply.raw(TRY(task.attempt.run(task.errand(owner, words))).reply);
  return {};
}

/// LMOVE and its kin. Tried from the source to itself, the command checks its words and shows the
/// element.
Status move_element(const Task& task, resp::Writer& reply) {
  const Args args = task.call.args;
  const std::string_view source = args[1];
  const std::string_view target = args[2];
  Words rotation{args.begin(), args.end()};
  rotation[2] = source;
  const Outcome tried = TRY(task.attempt.run(
      task.errand(task.attempt.layout().owner(task.db, source), rotation, Operation::Kind::Try)));
  const resp::Value element = TRY(resp::decode(tried.reply));
  if (element.type != resp::Value::Type::Null) {
    const bool names_ends = args.size() > 4;
    const auto push = names_ends && iequals(args[4], "right") ? "RPUSH" : "LPUSH";
    const auto pop = names_ends && iequals(args[3], "left") ? "LPOP" : "RPOP";
    TRY(resp::decode(
        TRY(task.attempt.run(task.errand(target, {push, target, element.text}))).reply));
    TRY(task.attempt.run(task.errand(source, {pop, source})));
  }
  reply.raw(tried.reply);
  return {};
}

Status move_member(const Task& task, resp::Writer& reply) {
  const std::string_view source = task.call.args[1];
  const std::string_view target = task.call.args[2];
  const std::string_view member = task.call.args[3];
  const std::vector<std::string> seen =
      TRY(ask(task.attempt, {task.errand(source, {"TYPE", source}),
                             task.errand(source, {"SISMEMBER", source, member}),
                             task.errand(target, {"SISMEMBER", target, member})}));
  const bool moves = seen[0] != kNoType && TRY(resp::decode_all(seen))[1].integer == 1;
  if (moves) {
    TRY(ask(task.attempt, {task.errand(source, {"SREM", source, member}),
                           task.errand(target, {"SADD", target, member})}));
  }
  reply.integer(moves ? 1 : 0);
  return {};
}

/// XREAD and XREADGROUP, as one command for each stream.
Status read_streams(const Task& task, resp::Writer& reply) {
  const Args args = task.call.args;
  const std::vector<size_t> streams = catalog::stream_positions(task.call.command, args);
  if (streams.empty()) return run_on_copies(task, reply);
  const auto for_each_stream = [&](Operation::Kind kind) {
    std::vector<Errand> errands;
    for (const size_t stream : streams) {
      Words words{args.begin(), args.begin() + streams.front()};
      words.insert(words.end(), {args[stream], args[stream + streams.size()]});
      errands.push_back(
          task.errand(task.attempt.layout().owner(task.db, args[stream]), words, kind));
    }
    return ask(task.attempt, std::move(errands));
  };
  // If it fails for one stream, it must have changed none.
  if (task.call.command.has(catalog::Flag::Write)) {
    TRY(resp::decode_all(TRY(for_each_stream(Operation::Kind::Try))));
  }
  return resp::merge_elements(TRY(for_each_stream(Operation::Kind::Run)), reply);
}

}  // namespace

Status in_several_rounds(const Task& task, resp::Writer& reply) {
  using Way = Status (*)(const Task&, resp::Writer&);
  static const std::map<std::string_view, Way> ways{
      {"blmove", move_element},     {"blmpop", pop_first},        {"blpop", pop_first},
      {"brpop", pop_first},         {"brpoplpush", move_element}, {"bzmpop", pop_first},
      {"bzpopmax", pop_first},      {"bzpopmin", pop_first},      {"lmove", move_element},
      {"lmpop", pop_first},         {"rpoplpush", move_element},  {"scan", scan_shards},
      {"smove", move_member},       {"swapdb", swap_databases},   {"xread", read_streams},
      {"xreadgroup", read_streams}, {"zmpop", pop_first},
  };
  const auto found = ways.find(task.call.command.name);
  return (found != ways.end() ? found->second : run_on_copies)(task, reply);
}

}  // namespace picket::node::txn
