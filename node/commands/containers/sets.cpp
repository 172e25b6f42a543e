#include <algorithm>

#include "common/catalog/command.hpp"
#include "node/commands/containers/commands.hpp"
#include "node/commands/containers/sampling.hpp"
#include "node/engine/registry.hpp"
#include "node/store/types/set.hpp"

namespace picket::node {
namespace {

bool is_member(const Set* set, std::string_view member) { return set && set->contains(member); }

void reply_members(Context& ctx, const Set* set) {
  ctx.reply.set(size_of(set));
  if (set != nullptr) set->for_each([&](std::string_view member) { ctx.reply.bulk(member); });
}

Status sadd(Context& ctx, Args args) {
  Set* set = TRY(ctx.db.find_or_create<Set>(args[1]));
  const ContainerLimits limits = container_limits(ctx.settings);
  set->reserve(args.size() - 2, limits);
  size_t added = 0;
  for (const std::string_view member : args.subspan(2)) added += set->add(member, limits);
  ctx.reply.integer(added);
  if (added > 0) ctx.changed("sadd", args[1]);
  return {};
}

Status srem(Context& ctx, Args args) {
  return erase_named<Set>(ctx, args[1], args.subspan(2), "srem");
}

Status smove(Context& ctx, Args args) {
  Set* source = TRY(ctx.db.edit<Set>(args[1]));
  if (source != nullptr) TRY(ctx.db.edit<Set>(args[2]));
  const bool present = is_member(source, args[3]);
  ctx.reply.integer(present);
  if (!present || args[1] == args[2]) return {};
  source->erase(args[3]);
  ctx.changed("srem", args[1]);
  Set* target = TRY(ctx.db.find_or_create<Set>(args[2]));
  if (target->add(args[3], container_limits(ctx.settings))) ctx.changed("sadd", args[2]);
  return {};
}

Status sismember(Context& ctx, Args args) {
  ctx.reply.integer(is_member(TRY(ctx.db.find<Set>(args[1])), args[2]));
  return {};
}

Status smismember(Context& ctx, Args args) {
  const Set* set = TRY(ctx.db.find<Set>(args[1]));
  ctx.reply.array(args.size() - 2);
  for (const std::string_view member : args.subspan(2)) ctx.reply.integer(is_member(set, member));
  return {};
}

Status smembers(Context& ctx, Args args) {
  reply_members(ctx, TRY(ctx.db.find<Set>(args[1])));
  return {};
}

Status spop(Context& ctx, Args args) {
  if (args.size() > 3) return syntax_error();
  const bool counted = args.size() == 3;
  const size_t count = counted ? TRY(parse_count(args[2])) : 1;
  Set* set = TRY(ctx.db.edit<Set>(args[1]));
  if (set == nullptr || count == 0) {
    counted ? ctx.reply.set(0) : ctx.reply.null();
    return {};
  }
  if (counted && count >= set->size()) {
    reply_members(ctx, set);
    ctx.db.erase(args[1]);
    ctx.replicate_as({"del", args[1]});
    ctx.notify(notify::kSet, "spop", args[1]);
    return ctx.changed(notify::kGeneric, "del", args[1]);
  }

  if (counted) ctx.reply.set(count);
  std::vector<std::string> popped(count);
  for (std::string& member : popped) {
    set->pick(ctx.random(), [&](std::string_view picked) { member = picked; });
    set->erase(member);
    ctx.reply.bulk(member);
  }
  replicate_elements(ctx, "srem", args[1], popped);
  return ctx.changed("spop", args[1]);
}

Status srandmember(Context& ctx, Args args) {
  if (args.size() > 3) return syntax_error();
  const SampleRequest request = TRY(SampleRequest::parse(args.subspan(2), {}));
  const Set* members = TRY(ctx.db.find<Set>(args[1]));
  return reply_sample(ctx, members, request, [](resp::Writer&, std::string_view) {});
}

Status sscan(Context& ctx, Args args) {
  return scan_container<Set>(ctx, args,
                             [](Scan& scan, std::string_view member) { scan.offer(member); });
}

// Intersections, unions and differences. Their operands are null where a key is absent.

using SetOperands = std::vector<const Set*>;
using SetOperation = void (*)(SetOperands, Set::Visit);

Result<SetOperands> find_sets(Context& ctx, Args keys) {
  SetOperands sets;
  for (const std::string_view key : keys) sets.push_back(TRY(ctx.db.find<Set>(key)));
  return sets;
}

/// Stops soon after it has visited `enough` members. Returns how many it did visit.
size_t visit_common_members(SetOperands sets, size_t enough, Set::Visit visit) {
  std::ranges::stable_sort(sets, {}, size_of);
  if (sets[0] == nullptr) return 0;
  size_t found = 0;
  TableCursor cursor = 0;
  do {
    cursor = sets[0]->scan(cursor, [&](std::string_view member) {
      const auto has_it = [&](const Set* other) { return other->contains(member); };
      if (!std::all_of(sets.begin() + 1, sets.end(), has_it)) return;
      ++found;
      visit(member);
    });
  } while (cursor != 0 && found < enough);
  return found;
}

void intersect_sets(SetOperands sets, Set::Visit visit) {
  visit_common_members(std::move(sets), SIZE_MAX, visit);
}

/// Visits a member once for each set that has it.
void unite_sets(SetOperands sets, Set::Visit visit) {
  std::erase(sets, nullptr);
  for (const Set* set : sets) set->for_each(visit);
}

void subtract_sets(SetOperands sets, Set::Visit visit) {
  const Set* first = sets[0];
  if (first == nullptr) return;
  // Many small sets are cheaper to merge than to ask one by one about every member.
  Set merged;
  SetOperands others{&merged};
  for (const Set* set : std::span{sets}.subspan(1)) {
    if (size_of(set) > first->size() / 8) {
      others.push_back(set);
    } else if (set != nullptr) {
      set->for_each([&](std::string_view member) { merged.add(member, {}); });
    }
  }
  first->for_each([&](std::string_view member) {
    const auto has_it = [&](const Set* other) { return other->contains(member); };
    if (std::ranges::none_of(others, has_it)) visit(member);
  });
}

Result<std::unique_ptr<Set>> combine_sets(Context& ctx, Args keys, SetOperation operation) {
  const ContainerLimits limits = container_limits(ctx.settings);
  auto result = std::make_unique<Set>();
  operation(TRY(find_sets(ctx, keys)),
            [&](std::string_view member) { result->add(member, limits); });
  return result;
}

/// For an operation that visits no member twice.
template <SetOperation kOperation>
Status reply_combined_sets(Context& ctx, Args args) {
  const size_t mark = ctx.reply.mark();
  size_t count = 0;
  kOperation(TRY(find_sets(ctx, args.subspan(1))), [&](std::string_view member) {
    ctx.reply.bulk(member);
    ++count;
  });
  ctx.reply.set_at(mark, count);
  return {};
}

Status sunion(Context& ctx, Args args) {
  const auto result = TRY(combine_sets(ctx, args.subspan(1), unite_sets));
  reply_members(ctx, result.get());
  return {};
}

template <SetOperation kOperation>
Status store_combined_sets(Context& ctx, Args args) {
  auto result = TRY(combine_sets(ctx, args.subspan(2), kOperation));
  return store_result(ctx, args[1], std::move(result), notify::kSet, ctx.command.name);
}

Status sintercard(Context& ctx, Args args) {
  const size_t keys =
      TRY(parse_integer(args[1], 1, INT64_MAX, "ERR numkeys should be greater than 0"));
  if (keys > args.size() - 2)
    return fail("ERR Number of keys can't be greater than number of args");
  size_t limit = 0;
  for (Options options{args.subspan(2 + keys)}; options.more();) {
    if (!options.take("limit", 1)) return syntax_error();
    limit = TRY(parse_integer(options.next(), 0, INT64_MAX, "ERR LIMIT can't be negative"));
  }
  if (limit == 0) limit = SIZE_MAX;
  SetOperands sets = TRY(find_sets(ctx, args.subspan(2, keys)));
  const size_t found = visit_common_members(std::move(sets), limit, [](std::string_view) {});
  ctx.reply.integer(std::min(found, limit));
  return {};
}

}  // namespace

void add_set_commands(Registry& registry) {
  registry.add({
      {"sadd", sadd},
      {"scard", container_size<Set>},
      {"sdiff", reply_combined_sets<subtract_sets>},
      {"sdiffstore", store_combined_sets<subtract_sets>},
      {"sinter", reply_combined_sets<intersect_sets>},
      {"sintercard", sintercard},
      {"sinterstore", store_combined_sets<intersect_sets>},
      {"sismember", sismember},
      {"smembers", smembers},
      {"smismember", smismember},
      {"smove", smove},
      {"spop", spop},
      {"srandmember", srandmember},
      {"srem", srem},
      {"sscan", sscan},
      {"sunion", sunion},
      {"sunionstore", store_combined_sets<unite_sets>},
  });
}

}  // namespace picket::node
