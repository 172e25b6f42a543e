#include "common/catalog/describe.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace picket::catalog {
namespace {

/// Indexed by Flag; the flags after these are not shown.
constexpr std::string_view kFlagNames[] = {
    "write",    "readonly",     "denyoom",           "admin",
    "pubsub",   "noscript",     "blocking",          "loading",
    "stale",    "skip_monitor", "skip_slowlog",      "asking",
    "fast",     "no_auth",      "no_mandatory_keys", "no_async_loading",
    "no_multi", "movablekeys",  "allow_busy"};
static_assert(std::size(kFlagNames) == static_cast<size_t>(Flag::MayReplicate));

constexpr std::string_view kKeyFlagNames[] = {
    "RO",     "RW",     "OW",      "RM",         "access",        "update",
    "insert", "delete", "not_key", "incomplete", "variable_flags"};
static_assert(std::size(kKeyFlagNames) == static_cast<size_t>(KeyFlag::Variable) + 1);

constexpr std::string_view kRouteNames[] = {"by key",    "split", "gather",         "all shards",
                                            "any shard", "local", "own connection", "refused"};
static_assert(std::size(kRouteNames) == static_cast<size_t>(Route::Refused) + 1);

template <class Enum>
void write_names(EnumSet<Enum> members, Args names, resp::Writer& reply,
                 std::string_view prefix = "") {
  const size_t mark = reply.mark();
  size_t count = 0;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!members.has(static_cast<Enum>(i))) continue;
    reply.simple(fmt::format("{}{}", prefix, names[i]));
    ++count;
  }
  reply.set_at(mark, count);
}

void write_tips(std::string_view tips, resp::Writer& reply) {
  const auto words = split_words(tips).take();
  reply.set(words.size());
  for (const auto& word : words) reply.bulk(word);
}

/// Opens one step of a key spec; its `fields` pairs follow.
void open_step(std::string_view step, std::string_view type, size_t fields, resp::Writer& reply) {
  reply.bulk(step);
  reply.map(2);
  reply.bulk("type");
  reply.bulk(type);
  reply.bulk("spec");
  reply.map(fields);
}

void write_key_spec(const KeySpec& spec, resp::Writer& reply) {
  const auto field = [&reply](std::string_view name, int value) {
    reply.bulk(name);
    reply.integer(value);
  };
  reply.map(3);
  reply.bulk("flags");
  write_names(spec.flags, kKeyFlagNames, reply);

  if (spec.kind == KeySpec::Kind::Unknown) {
    open_step("begin_search", "unknown", 0, reply);
    open_step("find_keys", "unknown", 0, reply);
    return;
  }
  if (spec.keyword != nullptr) {
    open_step("begin_search", "keyword", 2, reply);
    reply.bulk("keyword");
    reply.bulk(spec.keyword);
    field("startfrom", spec.begin);
  } else {
    open_step("begin_search", "index", 1, reply);
    field("index", spec.begin);
  }
  if (spec.kind == KeySpec::Kind::Counted) {
    open_step("find_keys", "keynum", 3, reply);
    field("keynumidx", 0);
    field("firstkey", 1);
    field("keystep", spec.step);
  } else {
    open_step("find_keys", "range", 3, reply);
    field("lastkey", spec.last);
    field("keystep", spec.step);
    field("limit", spec.limit);
  }
}

void write_info(const Command& command, resp::Writer& reply) {
  reply.array(10);
  reply.bulk(command.name);
  reply.integer(command.arity);
  write_names(command.flags, kFlagNames, reply);
  reply.integer(command.first_key);
  reply.integer(command.last_key);
  reply.integer(command.key_step);
  write_names(command.categories, category_names(), reply, "@");
  write_tips(command.tips, reply);

  const size_t mark = reply.mark();
  size_t specs = 0;
  for (const KeySpec& spec : command.key_specs) {
    if (spec.kind == KeySpec::Kind::None) break;
    write_key_spec(spec, reply);
    ++specs;
  }
  reply.set_at(mark, specs);

  command.subcommand_count == 0 ? reply.set(0) : reply.array(command.subcommand_count);
  for (const Command& subcommand : command.subcommands()) write_info(subcommand, reply);
}

std::vector<const Command*> offered_roots(const Renames& renames) {
  std::vector<const Command*> roots;
  for (const Command& command : all()) {
    if (!command.is_subcommand() && !renames.is_removed(command)) roots.push_back(&command);
  }
  return roots;
}

/// Like find(), by the name that clients use.
const Command* find_offered(std::string_view name, const Renames& renames) {
  const std::string_view root = name.substr(0, name.find('|'));
  const auto own = renames.own_name(root);
  return own ? find(fmt::format("{}{}", *own, name.substr(root.size()))) : nullptr;
}

void command_info(Args names, const Renames& renames, resp::Writer& reply) {
  if (names.empty()) {
    const auto roots = offered_roots(renames);
    reply.array(roots.size());
    for (const Command* command : roots) write_info(*command, reply);
    return;
  }
  reply.array(names.size());
  for (const auto name : names) {
    const Command* command = find_offered(name, renames);
    command != nullptr ? write_info(*command, reply) : reply.null();
  }
}

void write_docs(const Command& command, resp::Writer& reply) {
  reply.bulk(command.name);
  reply.map(command.subcommand_count == 0 ? 2 : 3);
  reply.bulk("group");
  reply.bulk(group_of(command));
  reply.bulk("proxy_route");
  reply.bulk(kRouteNames[static_cast<size_t>(command.routing.route)]);
  if (command.subcommand_count == 0) return;
  reply.bulk("subcommands");
  reply.map(command.subcommand_count);
  for (const Command& subcommand : command.subcommands()) write_docs(subcommand, reply);
}

Status command_docs(Args names, const Renames& renames, resp::Writer& reply) {
  // On an error, redis-cli falls back on the full hints that are built into it. Given our sparse
  // documents it would show none.
  if (names.empty())
    return fail("ERR Picket has no built-in manual: name the commands to describe");
  const size_t mark = reply.mark();
  size_t count = 0;
  for (const auto name : names) {
    if (const Command* command = find_offered(name, renames)) {
      write_docs(*command, reply);
      ++count;
    }
  }
  reply.map_at(mark, count);
  return {};
}

Status command_list(Args filter, const Renames& renames, resp::Writer& reply) {
  if (!filter.empty() && (filter.size() != 3 || !iequals(filter[0], "filterby"))) {
    return fail("ERR syntax error");
  }
  const std::string kind = filter.empty() ? "" : to_lower(filter[1]);
  if (!filter.empty() && kind != "pattern" && kind != "aclcat" && kind != "module") {
    return fail("ERR syntax error");
  }
  const auto in_category = [&filter](const Command& command) {
    const auto names = category_names();
    for (size_t i = 0; i < names.size(); ++i) {
      if (iequals(names[i], filter[2])) return command.has(static_cast<Category>(i));
    }
    return false;
  };
  std::vector<std::string_view> names;
  for (const Command& command : all()) {
    if (renames.is_removed(command)) continue;
    if (filter.empty() || (kind == "pattern" && glob_match(filter[2], command.name, true)) ||
        (kind == "aclcat" && in_category(command))) {
      names.push_back(command.name);
    }
  }
  reply.bulks(names);
  return {};
}

Status command_getkeys(Args args, bool with_flags, resp::Writer& reply) {
  const Command* command = identify(args);
  if (command == nullptr) return fail("ERR Invalid command specified");
  if (!command->has_keys() || command->key_specs[0].flags.has(KeyFlag::NotKey)) {
    return fail("ERR The command has no key arguments");
  }
  if (!command->accepts(args.size())) {
    return fail("ERR Invalid number of arguments specified for command");
  }
  std::vector<std::pair<size_t, KeyFlags>> keys;
  for_each_key(*command, args,
               [&keys](size_t index, KeyAccess access) { keys.emplace_back(index, access.flags); });
  if (keys.empty() && !command->has(Flag::NoMandatoryKeys)) {
    return fail("ERR Invalid arguments specified for command");
  }
  reply.array(keys.size());
  for (const auto& [index, flags] : keys) {
    if (with_flags) reply.array(2);
    reply.bulk(args[index]);
    if (with_flags) write_names(flags, kKeyFlagNames, reply);
  }
  return {};
}

}  // namespace

Status describe_commands(Args args, const Renames& renames, resp::Writer& reply) {
  const std::string subcommand = args.size() > 1 ? to_lower(args[1]) : "info";
  const Args rest = args.subspan(std::min<size_t>(2, args.size()));
  if (subcommand == "docs") return command_docs(rest, renames, reply);
  if (subcommand == "list") return command_list(rest, renames, reply);
  if (subcommand.starts_with("getkeys")) {
    std::vector<std::string_view> room;
    const Result<Args> request = renames.translate(rest, room);
    if (!request) return fail("ERR Invalid command specified");
    return command_getkeys(*request, subcommand == "getkeysandflags", reply);
  }
  if (subcommand == "info") {
    command_info(rest, renames, reply);
  } else if (subcommand == "count") {
    reply.integer(std::ssize(offered_roots(renames)));
  } else {
    write_help(*find("command"), reply);
  }
  return {};
}

void write_help(const Command& container, resp::Writer& reply) {
  reply.array(1 + container.subcommand_count);
  reply.simple(fmt::format("{} <subcommand> [<arg> [value] [opt] ...]. Subcommands are:",
                           to_upper(container.name)));
  for (const Command& command : container.subcommands()) {
    reply.simple(to_upper(command.name.substr(container.name.size() + 1)));
  }
}

Error wrong_usage(Args args) {
  return fail("ERR unknown subcommand or wrong number of arguments for '{}'. Try {} HELP.",
              args[1].substr(0, 128), to_upper(args[0]));
}

std::string_view group_of(const Command& command) {
  static constexpr std::pair<Category, std::string_view> kGroups[] = {
      {Category::String, "string"},
      {Category::Bitmap, "bitmap"},
      {Category::List, "list"},
      {Category::Array, "array"},
      {Category::Hash, "hash"},
      {Category::Set, "set"},
      {Category::SortedSet, "sorted-set"},
      {Category::Geo, "geo"},
      {Category::Stream, "stream"},
      {Category::HyperLogLog, "hyperloglog"},
      {Category::Bloom, "bf"},
      {Category::Json, "json"},
      {Category::Cuckoo, "cf"},
      {Category::CountMin, "cms"},
      {Category::TopK, "topk"},
      {Category::TDigest, "tdigest"},
      {Category::Keyspace, "generic"},
      {Category::PubSub, "pubsub"},
      {Category::Transaction, "transactions"},
      {Category::Scripting, "scripting"},
      {Category::Connection, "connection"},
  };
  // A container has no category of its own.
  const Command& root = command.root();
  const Command& sample = root.subcommand_count == 0 ? root : root.subcommands().front();
  if (root.name.starts_with("cluster")) return "cluster";
  if (root.name.starts_with("sort")) return "generic";
  for (const auto& [category, group] : kGroups) {
    if (sample.has(category)) return group;
  }
  return "server";
}

}  // namespace picket::catalog
