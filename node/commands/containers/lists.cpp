// Adding to, reading and editing lists. Pops and moves are in list_pops.cpp.

#include <algorithm>

#include "node/commands/containers/commands.hpp"
#include "node/commands/containers/common.hpp"
#include "node/engine/registry.hpp"
#include "node/store/types/list.hpp"

namespace picket::node {
namespace {

Status check_list_elements(Args elements) {
  for (const std::string_view element : elements) {
    if (element.size() > List::kMaxElement) return fail("ERR Element too large");
  }
  return {};
}

/// The position that a client's index means, if the list has it.
std::optional<size_t> list_position(const List& list, int64_t index) {
  const auto position = static_cast<size_t>(index) + (index < 0 ? list.size() : 0);
  return position < list.size() ? std::optional{position} : std::nullopt;
}

template <End kEnd, bool kCreates>
Status push_elements(Context& ctx, Args args) {
  TRY(check_list_elements(args.subspan(2)));
  List* list = TRY(kCreates ? ctx.db.find_or_create<List>(args[1]) : ctx.db.edit<List>(args[1]));
  if (list == nullptr) {
    ctx.reply.integer(0);
    return {};
  }
  const ContainerLimits limits = container_limits(ctx.settings);
  for (const std::string_view element : args.subspan(2)) list->push(kEnd, element, limits);
  ctx.reply.integer(list->size());
  return ctx.changed(kEnd == End::Front ? "lpush" : "rpush", args[1]);
}

Status linsert(Context& ctx, Args args) {
  const bool after = iequals(args[2], "after");
  if (!after && !iequals(args[2], "before")) return syntax_error();
  TRY(check_list_elements(args.subspan(4)));
  List* list = TRY(ctx.db.edit<List>(args[1]));
  if (list == nullptr) {
    ctx.reply.integer(0);
    return {};
  }
  size_t pivot = 0;
  list->walk(0, Direction::Forward, [&](std::string_view element) {
    if (element == args[3]) return false;
    ++pivot;
    return true;
  });
  if (pivot == list->size()) {
    ctx.reply.integer(-1);
    return {};
  }
  list->insert(pivot + after, args[4], container_limits(ctx.settings));
  ctx.reply.integer(list->size());
  return ctx.changed("linsert", args[1]);
}

Status lindex(Context& ctx, Args args) {
  const List* list = TRY(ctx.db.find<List>(args[1]));
  std::optional<size_t> position;
  if (list != nullptr) position = list_position(*list, TRY(parse_integer(args[2])));
  position ? ctx.reply.bulk(list->at(*position)) : ctx.reply.null();
  return {};
}

Status lset(Context& ctx, Args args) {
  TRY(check_list_elements(args.subspan(3)));
  List* list = TRY(ctx.db.edit<List>(args[1]));
  if (list == nullptr) return no_such_key();
  const auto position = list_position(*list, TRY(parse_integer(args[2])));
  if (!position) return fail("ERR index out of range");
  list->set(*position, args[3], container_limits(ctx.settings));
  ctx.reply.ok();
  return ctx.changed("lset", args[1]);
}

Status lrange(Context& ctx, Args args) {
  const int64_t start = TRY(parse_integer(args[2]));
  const int64_t stop = TRY(parse_integer(args[3]));
  const List* list = TRY(ctx.db.find<List>(args[1]));
  Slice slice = Slice::between(start, stop, size_of(list));
  ctx.reply.array(slice.count);
  if (slice.count == 0) return {};
  list->walk(slice.first, Direction::Forward, [&](std::string_view element) {
    ctx.reply.bulk(element);
    return --slice.count > 0;
  });
  return {};
}

Status ltrim(Context& ctx, Args args) {
  const int64_t start = TRY(parse_integer(args[2]));
  const int64_t stop = TRY(parse_integer(args[3]));
  List* list = TRY(ctx.db.edit<List>(args[1]));
  ctx.reply.ok();
  if (list == nullptr) return {};
  const Slice kept = Slice::between(start, stop, list->size());
  const ContainerLimits limits = container_limits(ctx.settings);
  list->erase(0, kept.first, limits);
  list->erase(kept.count, list->size() - kept.count, limits);
  return ctx.changed("ltrim", args[1]);
}

Status lrem(Context& ctx, Args args) {
  if (!ctx.has_old_rules()) TRY(parse_signed_count(args[2]));
  const int64_t count = std::max(TRY(parse_integer(args[2])), -INT64_MAX);
  List* list = TRY(ctx.db.edit<List>(args[1]));
  const size_t most = count == 0 ? SIZE_MAX : std::abs(count);
  const End from = count < 0 ? End::Back : End::Front;
  const size_t removed =
      list ? list->remove(args[3], most, from, container_limits(ctx.settings)) : 0;
  ctx.reply.integer(removed);
  if (removed > 0) ctx.changed("lrem", args[1]);
  return {};
}

struct LposOptions {
  int64_t rank = 1;
  /// For both, zero is no limit.
  std::optional<size_t> count;
  size_t max_compared = 0;

  static Result<LposOptions> parse(Args words) {
    LposOptions lpos;
    for (Options options{words}; options.more();) {
      if (const auto rank = options.take_value("rank")) {
        lpos.rank = TRY(parse_signed_count(*rank));
        if (lpos.rank == 0) {
          return fail(
              "ERR RANK can't be zero: use 1 to start from the first match, 2 from the "
              "second ... or use negative to start from the end of the list");
        }
      } else if (const auto count = options.take_value("count")) {
        lpos.count = TRY(parse_integer(*count, 0, INT64_MAX, "ERR COUNT can't be negative"));
      } else if (const auto most = options.take_value("maxlen")) {
        lpos.max_compared = TRY(parse_integer(*most, 0, INT64_MAX, "ERR MAXLEN can't be negative"));
      } else {
        return syntax_error();
      }
    }
    return lpos;
  }
};

Status lpos(Context& ctx, Args args) {
  const LposOptions options = TRY(LposOptions::parse(args.subspan(3)));
  const List* list = TRY(ctx.db.find<List>(args[1]));
  const size_t mark = ctx.reply.mark();
  size_t found = 0;
  if (list != nullptr) {
    const bool forward = options.rank > 0;
    const size_t last = list->size() - 1;
    int64_t to_skip = std::abs(options.rank) - 1;
    size_t compared = 0;
    const auto compare = [&](std::string_view element) {
      if (element == args[2] && to_skip-- <= 0) {
        ctx.reply.integer(forward ? compared : last - compared);
        if (++found == options.count.value_or(1)) return false;
      }
      return ++compared != options.max_compared;
    };
    list->walk(forward ? 0 : last, forward ? Direction::Forward : Direction::Backward, compare);
  }
  if (options.count) {
    ctx.reply.array_at(mark, found);
  } else if (found == 0) {
    ctx.reply.null();
  }
  return {};
}

}  // namespace

void add_list_commands(Registry& registry) {
  registry.add({
      {"lindex", lindex},
      {"linsert", linsert},
      {"llen", container_size<List>},
      {"lpos", lpos},
      {"lpush", push_elements<End::Front, true>},
      {"lpushx", push_elements<End::Front, false>},
      {"lrange", lrange},
      {"lrem", lrem},
      {"lset", lset},
      {"ltrim", ltrim},
      {"rpush", push_elements<End::Back, true>},
      {"rpushx", push_elements<End::Back, false>},
  });
}

}  // namespace picket::node
