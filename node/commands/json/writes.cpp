// The JSON commands that set and remove values, whatever their kind.
#include <algorithm>
#include <unordered_set>

#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/commands/json/common.hpp"
#include "node/commands/json/precision.hpp"
#include "node/engine/registry.hpp"
#include "node/store/types/json/text.hpp"

namespace picket::node::json {
namespace {

enum class Presence : uint8_t { Either, Absent, Present };

/// Where a value is to go: over those that a path finds, or else into a new member or a new key.
struct Spots {
  [[nodiscard]] bool empty() const { return found.empty() && object == nullptr && !is_new_key; }

  Matches found;
  const Value* object = nullptr;
  bool is_new_key = false;
};

std::string_view last_name_of(const Path& path) {
  return path.query.segments.back().selectors.front().name;
}

/// For a path that finds nothing: the object that lacks its last name, or null.
Result<const Value*> object_to_extend(const Document& document, const Path& path) {
  if (!path.query.is_singular()) return fail("ERR wrong static path");
  const std::span<const Segment> segments = path.query.segments;
  if (segments.back().selectors.front().form == Selector::Form::Index) {
    return fail("ERR array index out of range");
  }
  const Matches parents = TRY(select(document, segments.first(segments.size() - 1)));
  return !parents.empty() && parents[0].value->is(Kind::Object) ? parents[0].value : nullptr;
}

/// It also makes sure that there is room. `document` is null for an absent key.
Result<Spots> spots_for(const Value& value, const Document* document, const Path& path,
                        Presence wanted = Presence::Either) {
  Spots spots;
  if (document != nullptr) spots.found = TRY(select(*document, path));
  if (wanted == (spots.found.empty() ? Presence::Present : Presence::Absent)) return Spots{};
  const size_t text = weight_of(value).text;
  if (path.is_root()) {
    TRY(Document::check_size(text));
    spots.is_new_key = document == nullptr;
  } else if (document == nullptr) {
    return fail("ERR new objects must be created at the root");
  } else if (!spots.found.empty()) {
    TRY(document->check_room(text * spots.found.size(), depth_of(spots.found) + height_of(value)));
  } else if (spots.object = TRY(object_to_extend(*document, path)); spots.object != nullptr) {
    TRY(document->check_room(text + printed_size(last_name_of(path)) + 2,
                             path.query.segments.size() + height_of(value)));
  }
  return spots;
}

void put_at(Context& ctx, std::string_view key, Document* document, const Path& path, Spots spots,
            Value value) {
  if (spots.is_new_key) return ctx.db.put(key, Document{std::move(value)});
  if (spots.object != nullptr) {
    return document->add(*spots.object, last_name_of(path), std::move(value));
  }
  if (path.is_root()) {
    // As a new value of the key, so that a large one is freed on another thread.
    const UnixMillis deadline = ctx.db.peek(key)->deadline();
    return ctx.db.put(Entry::make(key, Document{std::move(value)}, deadline));
  }
  keep_outermost(spots.found);
  for (const Match& match : std::span{spots.found}.subspan(1)) {
    document->replace(*match.value, value.clone());
  }
  document->replace(*spots.found.front().value, std::move(value));
}

/// Returns whether there was a place for the value.
Result<bool> set_value(Context& ctx, std::string_view key, const Path& path, Value value,
                       Presence wanted = Presence::Either) {
  Document* document = TRY(ctx.db.edit<Document>(key));
  Spots spots = TRY(spots_for(value, document, path, wanted));
  if (spots.empty()) return false;
  put_at(ctx, key, document, path, std::move(spots), std::move(value));
  return true;
}

Status answer_write(Context& ctx, std::string_view key, bool wrote) {
  wrote ? ctx.reply.ok() : ctx.reply.null();
  return wrote ? ctx.changed(ctx.command.name, key) : Status{};
}

/// JSON.SET key path value [NX | XX] [FPHA format]
Status json_set(Context& ctx, Args args) {
  const Path path = TRY(Path::parse(args[2]));
  Value value = TRY(parse(args[3]));
  Presence wanted = Presence::Either;
  for (Options options{args.subspan(4)}; options.more();) {
    if (wanted == Presence::Either && options.take("nx")) {
      wanted = Presence::Absent;
    } else if (wanted == Presence::Either && options.take("xx")) {
      wanted = Presence::Present;
    } else if (const auto format = options.take_value("fpha")) {
      TRY(round_arrays(value, *format));
    } else {
      return syntax_error();
    }
  }
  const bool wrote = TRY(set_value(ctx, args[1], path, std::move(value), wanted));
  return answer_write(ctx, args[1], wrote);
}

/// Each triple is checked against the document as it was, so that an error changes nothing. One
/// that finds no place when its turn comes is left out, and the reply is then null.
Status json_mset(Context& ctx, Args args) {
  if (args.size() % 3 != 1) return wrong_arity(ctx);
  std::vector<std::pair<Path, Value>> changes;
  std::unordered_set<std::string_view> replaced;
  for (size_t at = 1; at < args.size(); at += 3) {
    Path path = TRY(Path::parse(args[at + 1]));
    Value value = TRY(parse(args[at + 2]));
    const Document* document = TRY(ctx.db.find<Document>(args[at]));
    if (path.is_root() || !replaced.contains(args[at])) TRY(spots_for(value, document, path));
    if (path.is_root()) replaced.insert(args[at]);
    changes.emplace_back(std::move(path), std::move(value));
  }
  bool wrote_all = true;
  for (Args triple = args.subspan(1); auto& [path, value] : changes) {
    if (const auto wrote = set_value(ctx, triple[0], path, std::move(value)); wrote && *wrote) {
      ctx.replicate_as({"JSON.SET", triple[0], triple[1], triple[2]});
      ctx.changed("json.mset", triple[0]);
    } else {
      wrote_all = false;
    }
    triple = triple.subspan(3);
  }
  wrote_all ? ctx.reply.ok() : ctx.reply.null();
  return {};
}

/// RFC 7396.
void merge_patch(Document& document, const Value& target, const Value& patch) {
  if (!patch.is(Kind::Object)) return document.replace(target, patch.clone());
  if (!target.is(Kind::Object)) document.replace(target, Value::of_members({}));
  for (size_t at = 0; at < patch.size(); ++at) {
    const std::string_view name = patch.name(at);
    const Value* member = target.find(name);
    if (const Value& change = patch.children()[at]; !change.is(Kind::Null)) {
      if (member == nullptr) document.add(target, name, {});
      merge_patch(document, member != nullptr ? *member : target.children().back(), change);
    } else if (member != nullptr) {
      const size_t position = target.position_of(*member);
      document.erase(target, {&position, 1});
    }
  }
}

Status json_merge(Context& ctx, Args args) {
  const Path path = TRY(Path::parse(args[2]));
  Value patch = TRY(parse(args[3]));
  Document* document = TRY(ctx.db.edit<Document>(args[1]));
  const Spots spots = TRY(spots_for(patch, document, path));
  if (!spots.found.empty()) {
    if (path.is_root()) TRY(document->check_room(weight_of(patch).text));
    for (const size_t at : deepest_first(spots.found)) {
      merge_patch(*document, *spots.found[at].value, patch);
    }
  } else if (!spots.empty()) {
    put_at(ctx, args[1], document, path, spots, std::move(patch));
  }
  return answer_write(ctx, args[1], !spots.empty());
}

/// No match may enclose another.
void erase_all(Document& document, Matches matches) {
  // Erasing moves what a container holds, so deeper containers go first, each in one step.
  std::ranges::sort(matches, [](const Match& one, const Match& other) {
    return one.depth != other.depth ? one.depth > other.depth : std::less{}(one.value, other.value);
  });
  std::vector<size_t> positions;
  for (size_t at = 0; at < matches.size(); ++at) {
    const Value& parent = *matches[at].parent;
    positions.push_back(parent.position_of(*matches[at].value));
    if (at + 1 < matches.size() && matches[at + 1].parent == &parent) continue;
    document.erase(parent, positions);
    positions.clear();
  }
}

Status answer_count(Context& ctx, std::string_view event, std::string_view key, size_t count) {
  ctx.reply.integer(static_cast<int64_t>(count));
  return count > 0 ? ctx.changed(event, key) : Status{};
}

Status json_del(Context& ctx, Args args) {
  const Path path = TRY(optional_path(ctx, args, 2));
  if (path.is_root()) {
    const bool erased = TRY(ctx.db.find<Document>(args[1])) != nullptr && ctx.db.erase(args[1]);
    return answer_count(ctx, "json.del", args[1], erased ? 1 : 0);
  }
  Matches found;
  if (Document* document = TRY(ctx.db.edit<Document>(args[1]))) {
    found = TRY(select(*document, path));
    keep_outermost(found);
    erase_all(*document, found);
  }
  return answer_count(ctx, "json.del", args[1], found.size());
}

Status json_clear(Context& ctx, Args args) {
  const Path path = TRY(optional_path(ctx, args, 2));
  Document* document = TRY(ctx.db.edit<Document>(args[1]));
  if (document == nullptr) return no_such_document();
  Matches found = TRY(select(*document, path));
  std::erase_if(found, [](const Match& match) {
    return match.value->is_number() ? match.value->number() == 0 : match.value->size() == 0;
  });
  keep_outermost(found);
  for (const Match& match : found) {
    const Value& value = *match.value;
    document->replace(value, value.is_number()       ? Value::of_integer(0)
                             : value.is(Kind::Array) ? Value::of_elements({})
                                                     : Value::of_members({}));
  }
  return answer_count(ctx, "json.clear", args[1], found.size());
}

}  // namespace
}  // namespace picket::node::json

void picket::node::add_json_write_commands(Registry& registry) {
  using namespace json;
  registry.add({
      {"json.set", json_set},
      {"json.mset", json_mset},
      {"json.merge", json_merge},
      {"json.del", json_del},
      {"json.forget", json_del},
      {"json.clear", json_clear},
  });
}
