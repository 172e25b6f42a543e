// Taking elements off the ends of lists. A blocking command replicates as the plain one that it
// amounted to.

#include <algorithm>

#include "node/commands/containers/commands.hpp"
#include "node/commands/containers/common.hpp"
#include "node/engine/registry.hpp"
#include "node/store/types/list.hpp"

namespace picket::node {
namespace {

/// Both the command and its event.
std::string_view list_pop_name(End end) { return end == End::Front ? "lpop" : "rpop"; }

Result<End> parse_list_end(std::string_view word) {
  if (iequals(word, "left")) return End::Front;
  if (iequals(word, "right")) return End::Back;
  return syntax_error();
}

/// Moves `count` elements, at least one and at most all, from the list to the reply.
Status pop_elements(Context& ctx, std::string_view key, List& list, End end, size_t count) {
  const bool front = end == End::Front;
  size_t rest = count;
  list.walk(front ? 0 : list.size() - 1, front ? Direction::Forward : Direction::Backward,
            [&](std::string_view element) {
              ctx.reply.bulk(element);
              return --rest > 0;
            });
  list.erase(front ? 0 : list.size() - count, count, container_limits(ctx.settings));
  return ctx.changed(list_pop_name(end), key);
}

template <End kEnd>
Status list_pop(Context& ctx, Args args) {
  if (args.size() > 3) return wrong_arity(ctx);
  const bool counted = args.size() == 3;
  const size_t wanted = counted ? TRY(parse_count(args[2])) : 1;
  List* list = TRY(ctx.db.edit<List>(args[1]));
  if (list == nullptr) {
    counted ? ctx.reply.null_array() : ctx.reply.null();
    return {};
  }
  const size_t count = std::min(wanted, list->size());
  if (counted) ctx.reply.array(count);
  return count > 0 ? pop_elements(ctx, args[1], *list, kEnd, count) : Status{};
}

template <End kEnd>
Status blocking_list_pop(Context& ctx, Args args) {
  const Millis timeout = TRY(parse_timeout(ctx, args.back(), TimeUnit::Seconds));
  const Args keys = args.subspan(1, args.size() - 2);
  for (const std::string_view key : keys) {
    List* list = TRY(ctx.db.edit<List>(key));
    if (list == nullptr) continue;
    ctx.reply.array(2);
    ctx.reply.bulk(key);
    ctx.replicate_as({list_pop_name(kEnd), key});
    return pop_elements(ctx, key, *list, kEnd, 1);
  }
  return ctx.block({.keys = keys, .type = Type::List, .timeout = timeout});
}

template <bool kBlocks>
Status lmpop(Context& ctx, Args args) {
  const MultiPop pop = TRY(MultiPop::parse(args.subspan(kBlocks ? 2 : 1), "left", "right"));
  const Millis timeout = kBlocks ? TRY(parse_timeout(ctx, args[1], TimeUnit::Seconds)) : 0ms;
  const End end = pop.from_front ? End::Front : End::Back;
  for (const std::string_view key : pop.keys) {
    List* list = TRY(ctx.db.edit<List>(key));
    if (list == nullptr) continue;
    const size_t count = std::min(pop.count, list->size());
    ctx.reply.array(2);
    ctx.reply.bulk(key);
    ctx.reply.array(count);
    ctx.replicate_as({list_pop_name(end), key, NumberText{count}});
    return pop_elements(ctx, key, *list, end, count);
  }
  if (kBlocks) return ctx.block({.keys = pop.keys, .type = Type::List, .timeout = timeout});
  ctx.reply.null_array();
  return {};
}

/// Moves an element from args[1] to args[2]. With `blocks`, the last argument is a timeout.
Status move_element(Context& ctx, Args args, End from, End to, bool blocks) {
  const Millis timeout = blocks ? TRY(parse_timeout(ctx, args.back(), TimeUnit::Seconds)) : 0ms;
  List* source = TRY(ctx.db.edit<List>(args[1]));
  if (source == nullptr) {
    if (blocks && ctx.may_block()) {
      return ctx.block({.keys = args.subspan(1, 1), .type = Type::List, .timeout = timeout});
    }
    ctx.reply.null();
    return {};
  }
  List* target = TRY(ctx.db.find_or_create<List>(args[2]));
  const ContainerLimits limits = container_limits(ctx.settings);
  const size_t position = from == End::Front ? 0 : source->size() - 1;
  const std::string element{source->at(position)};
  source->erase(position, 1, limits);
  target->push(to, element, limits);

  ctx.reply.bulk(element);
  const auto word = [](End end) { return end == End::Front ? "left" : "right"; };
  ctx.replicate_as({"lmove", args[1], args[2], word(from), word(to)});
  ctx.changed(to == End::Front ? "lpush" : "rpush", args[2]);
  return ctx.changed(list_pop_name(from), args[1]);
}

template <bool kBlocks>
Status lmove(Context& ctx, Args args) {
  const End from = TRY(parse_list_end(args[3]));
  const End to = TRY(parse_list_end(args[4]));
  return move_element(ctx, args, from, to, kBlocks);
}

template <bool kBlocks>
Status rpoplpush(Context& ctx, Args args) {
  return move_element(ctx, args, End::Back, End::Front, kBlocks);
}

}  // namespace

void add_list_pop_commands(Registry& registry) {
  registry.add({
      {"blmove", lmove<true>},
      {"blmpop", lmpop<true>},
      {"blpop", blocking_list_pop<End::Front>},
      {"brpop", blocking_list_pop<End::Back>},
      {"brpoplpush", rpoplpush<true>},
      {"lmove", lmove<false>},
      {"lmpop", lmpop<false>},
      {"lpop", list_pop<End::Front>},
      {"rpop", list_pop<End::Back>},
      {"rpoplpush", rpoplpush<false>},
  });
}

}  // namespace picket::node
