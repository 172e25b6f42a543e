// The JSON commands that change nothing.
#include <algorithm>
#include <unordered_set>

#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/commands/json/common.hpp"
#include "node/engine/registry.hpp"
#include "node/engine/reply_limit.hpp"
#include "node/store/types/json/text.hpp"

namespace picket::node::json {
namespace {

/// Prints the first value that a path has found, or else an array of them all.
void print_matches(Printer& printer, const Matches& found, bool only_first) {
  if (only_first) return printer.print(*found.front().value);
  printer.open(Kind::Array);
  for (const Match& match : found) {
    printer.begin_element();
    printer.print(*match.value);
  }
  printer.close(Kind::Array);
}

Status print_found(Printer& printer, const Document& document, const Path& path, bool only_first) {
  const Matches found = TRY(select(document, path));
  if (only_first && found.empty()) return no_such_path(path);
  print_matches(printer, found, only_first);
  return {};
}

Status print_by_path(Printer& printer, const Document& document, const std::vector<Path>& paths) {
  const bool all_dotted = std::ranges::all_of(paths, &Path::is_dotted);
  if (paths.size() == 1) return print_found(printer, document, paths.front(), all_dotted);
  std::unordered_set<std::string_view> printed;
  printer.open(Kind::Object);
  for (const Path& path : paths) {
    if (!printed.insert(path.text).second) continue;
    printer.begin_member(path.text);
    TRY(print_found(printer, document, path, all_dotted));
  }
  printer.close(Kind::Object);
  return {};
}

Status json_get(Context& ctx, Args args) {
  Style style;
  std::vector<Path> paths;
  for (Options options{args.subspan(2)}; options.more();) {
    if (options.take("indent", 1)) {
      style.indent = options.next();
    } else if (options.take("newline", 1)) {
      style.newline = options.next();
    } else if (options.take("space", 1)) {
      style.space = options.next();
    } else if (!options.take("noescape")) {
      paths.push_back(TRY(Path::parse(options.next())));
    }
  }
  if (paths.empty()) paths.push_back(Path::parse(".").take());
  const Document* document = TRY(ctx.db.find<Document>(args[1]));
  if (document == nullptr) {
    ctx.reply.null();
    return {};
  }
  Buffer text;
  Printer printer{text, style, kMaxReplyBytes};
  TRY(print_by_path(printer, *document, paths));
  if (printer.is_cut_short()) return fail("ERR the reply would be longer than 1 GB");
  ctx.reply.bulk(text.view());
  return {};
}

Status json_mget(Context& ctx, Args args) {
  const Path path = TRY(Path::parse(args.back()));
  const Args keys = args.subspan(1, args.size() - 2);
  ctx.reply.array(keys.size());
  for (const std::string_view key : keys) {
    if (is_too_long(ctx.reply)) break;
    const Result<const Document*> document = ctx.db.find<Document>(key);
    Buffer text;
    Printer printer{text, {}, kMaxReplyBytes};
    if (document && *document != nullptr) {
      const Matches found = TRY(select(**document, path));
      if (!path.is_dotted || !found.empty()) print_matches(printer, found, path.is_dotted);
    }
    text.empty() ? ctx.reply.null() : ctx.reply.bulk(text.view());
  }
  return {};
}

/// How a command answers about the values at a path.
struct Inquiry {
  /// Another kind gives null for JSONPath, and an error for a dotted path.
  std::optional<Kind> kind;
  /// For a dotted path that finds nothing, in place of an error.
  bool may_miss = false;
};

Status answer_each(Context& ctx, const Document& document, const Path& path, const Inquiry& inquiry,
                   FunctionRef<void(const Value&)> answer) {
  const Matches found = TRY(select(document, path));
  const auto applies = [&](const Value& value) { return !inquiry.kind || value.is(*inquiry.kind); };
  if (!path.is_dotted) {
    ctx.reply.array(found.size());
    for (const Match& match : found) {
      if (is_too_long(ctx.reply)) break;
      applies(*match.value) ? answer(*match.value) : ctx.reply.null();
    }
  } else if (found.empty()) {
    if (!inquiry.may_miss) return no_such_path(path);
    ctx.reply.null();
  } else if (const Value& first = *found.front().value; applies(first)) {
    answer(first);
  } else {
    return fail("WRONGTYPE wrong type of path value - expected {} but found {}",
                name_of(*inquiry.kind), name_of(first.kind()));
  }
  return {};
}

/// For `command key [path]`. An absent key gives null, unless JSONPath asks for one kind.
Status inquire(Context& ctx, Args args, const Inquiry& inquiry,
               FunctionRef<void(const Value&)> answer) {
  const Path path = TRY(optional_path(ctx, args, 2));
  const Document* document = TRY(ctx.db.find<Document>(args[1]));
  if (document != nullptr) return answer_each(ctx, *document, path, inquiry, answer);
  if (inquiry.kind && !path.is_dotted) return no_such_document();
  ctx.reply.null();
  return {};
}

Status json_type(Context& ctx, Args args) {
  if (ctx.reply.resp3()) ctx.reply.array(1);
  return inquire(ctx, args, {.may_miss = true},
                 [&](const Value& value) { ctx.reply.bulk(name_of(value.kind())); });
}

template <Kind kKind>
Status json_length(Context& ctx, Args args) {
  return inquire(ctx, args, {kKind, kKind == Kind::Object}, [&](const Value& value) {
    ctx.reply.integer(kKind == Kind::String ? value.string().size() : value.size());
  });
}

Status json_objkeys(Context& ctx, Args args) {
  return inquire(ctx, args, {Kind::Object, true}, [&](const Value& object) {
    ctx.reply.array(object.size());
    for (size_t at = 0; at < object.size(); ++at) ctx.reply.bulk(object.name(at));
  });
}

void write_as_resp(resp::Writer& reply, const Value& root) {
  for (Walk walk{root}; !walk.done(); walk.advance()) {
    if (walk.is_member()) reply.bulk(walk.name());
    const Value& value = walk.value();
    if (value.is_container()) {
      reply.array(1 + value.size() * (value.is(Kind::Object) ? 2 : 1));
      reply.simple(value.is(Kind::Object) ? "{" : "[");
    } else if (value.is_number()) {
      write_number(reply, value);
    } else if (value.is(Kind::Boolean)) {
      reply.simple(text_of(value));
    } else {
      value.is(Kind::String) ? reply.bulk(value.string()) : reply.null();
    }
  }
}

Status json_resp(Context& ctx, Args args) {
  return inquire(ctx, args, {}, [&](const Value& value) { write_as_resp(ctx.reply, value); });
}

/// JSON.ARRINDEX key path value [start [stop]]
Status json_arrindex(Context& ctx, Args args) {
  const Path path = TRY(optional_path(ctx, args, 2, 3));
  const Value wanted = TRY(parse(args[3]));
  const int64_t start = args.size() > 4 ? TRY(parse_integer(args[4])) : 0;
  const int64_t stop = args.size() > 5 ? TRY(parse_integer(args[5])) : 0;
  const Document* document = TRY(ctx.db.find<Document>(args[1]));
  if (document == nullptr) return no_such_path(path);
  return answer_each(ctx, *document, path, {Kind::Array}, [&](const Value& array) {
    const int64_t length = std::ssize(array.children());
    const int64_t end = stop > 0 ? std::min(stop, length) : length + stop;
    int64_t at = std::max<int64_t>(0, start < 0 ? length + start : std::min(start, length - 1));
    uint64_t work = 0;
    while (at < end && !equal(array.children()[at], wanted, Numbers::ByKindAndValue, work)) ++at;
    ctx.reply.integer(at < end ? at : -1);
  });
}

Status json_debug_memory(Context& ctx, Args args) {
  const Path path = TRY(optional_path(ctx, args, 3));
  const Document* document = TRY(ctx.db.find<Document>(args[2]));
  if (document == nullptr) {
    path.is_dotted ? ctx.reply.integer(0) : ctx.reply.array(0);
    return {};
  }
  return answer_each(ctx, *document, path, {}, [&](const Value& value) {
    const Weight weight = path.is_root() ? document->weight() : weight_of(value);
    ctx.reply.integer(static_cast<int64_t>(sizeof value + weight.memory));
  });
}

}  // namespace
}  // namespace picket::node::json

void picket::node::add_json_read_commands(Registry& registry) {
  using namespace json;
  registry.add({
      {"json.get", json_get},
      {"json.mget", json_mget},
      {"json.type", json_type},
      {"json.strlen", json_length<Kind::String>},
      {"json.arrlen", json_length<Kind::Array>},
      {"json.objlen", json_length<Kind::Object>},
      {"json.objkeys", json_objkeys},
      {"json.resp", json_resp},
      {"json.arrindex", json_arrindex},
      {"json.debug|memory", json_debug_memory},
  });
}
