#include "node/scripting/libraries.hpp"

#include <algorithm>

#include "common/base/log.hpp"
#include "common/base/pattern.hpp"
#include "common/catalog/describe.hpp"
#include "node/commands/arguments.hpp"
#include "node/persist/dump.hpp"

namespace picket::node {
namespace {

/// Reads "#!lua name=NAME".
Result<std::string> library_name(std::string_view source) {
  if (!source.starts_with("#!")) return fail("ERR Missing library metadata");
  const auto words = shebang_of(source);
  if (!words) return fail("ERR Invalid library metadata");
  std::optional<std::string> name;
  for (const std::string& option : std::span{*words}.subspan(1)) {
    if (!iequals(option.substr(0, 5), "name="))
      return fail("ERR Invalid metadata value given: {}", option);
    if (name) return fail("ERR Invalid metadata value, name argument was given multiple times");
    name = option.substr(5);
  }
  if (!name) return fail("ERR Library name was not given");
  TRY(check_function_name(*name));
  if (!iequals(words->front(), "#!lua"))
    return fail("ERR Engine '{}' not found", words->front().substr(2));
  return *name;
}

void describe_registered(const RegisteredFunction& function, resp::Writer& reply) {
  reply.map(3);
  reply.bulk("name");
  reply.bulk(function.name);
  reply.bulk("description");
  function.description ? reply.bulk(*function.description) : reply.null();
  reply.bulk("flags");
  const auto flags = function.flags.names();
  reply.set(flags.size());
  for (const auto flag : flags) reply.simple(flag);
}

}  // namespace

Libraries::Libraries(Engine& engine, ScriptRunner& runner) : engine_(engine), runner_(runner) {
  Registry& registry = engine.registry();
  for (const auto* name : {"fcall", "fcall_ro"}) registry.add(name, *this, &Libraries::fcall);
  registry.add("function|delete", *this, &Libraries::function_delete);
  registry.add("function|flush", *this, &Libraries::function_flush);
  registry.add("function|list", *this, &Libraries::function_list);
  registry.add("function|load", *this, &Libraries::function_load);
  registry.add("function|restore", *this, &Libraries::function_restore);
  registry.add("function|stats", *this, &Libraries::function_stats);
  registry.add("function|dump", [this](Context& ctx, Args) -> Status {
    ctx.keyspace.depend_on(mark_);
    ctx.reply.bulk(dump_libraries(save()));
    return {};
  });
  engine.info_sections.emplace("memory", [this](Figures& figures) {
    const auto is_broken = [](const auto& entry) { return !entry.second->problem.empty(); };
    figures.add(
        {"used_memory_vm_functions", {"function_memory_bytes", "Lua's memory for functions."}},
        interpreter_.memory());
    figures.add("number_of_functions", functions_.size());
    figures.add("number_of_libraries", shelf_.size());
    figures.add(
        {"number_of_broken_libraries", {"broken_libraries", "Stored libraries that do not load."}},
        std::ranges::count_if(shelf_, is_broken));
  });
}

Result<std::vector<RegisteredFunction>> Libraries::functions_of(std::string_view source,
                                                                Instant deadline) {
  const LuaReference body = TRY(interpreter_.compile(source));
  auto functions = TRY(interpreter_.run_library(body, [&]() -> Status {
    if (engine_.host().now() > deadline) return fail("ERR FUNCTION LOAD timeout");
    return {};
  }));
  if (functions.empty()) return fail("ERR No functions registered");
  return functions;
}

Result<std::shared_ptr<const Libraries::Library>> Libraries::build(std::string_view name,
                                                                   std::string_view source,
                                                                   bool stored) {
  auto functions =
      functions_of(source, stored ? Instant::max() : engine_.host().now() + kLoadTimeLimit);
  if (!functions && !stored) return functions.take_error();
  Library library{interpreter_.keep(source)};
  if (functions) {
    library.functions = functions.take();
  } else {
    library.problem = functions.message();
    log::warning("the stored library {} is kept, but its functions cannot be called: {}", name,
                 library.problem);
  }
  return std::make_shared<const Library>(std::move(library));
}

Error Libraries::not_found() const {
  for (const auto& [name, library] : shelf_) {
    if (library->problem.empty()) continue;
    return fail("ERR Function not found. It may be in the library {}, which does not load: {}",
                name, library->problem);
  }
  return fail("ERR Function not found");
}

Status Libraries::commit(Shelf shelf) {
  std::unordered_map<std::string, const RegisteredFunction*> functions;
  for (const auto& [name, library] : shelf) {
    for (const RegisteredFunction& function : library->functions) {
      if (!functions.emplace(to_lower(function.name), &function).second) {
        return fail("ERR Function {} already exists", function.name);
      }
    }
  }
  functions_ = std::move(functions);
  shelf_ = std::move(shelf);
  return {};
}

Status Libraries::commit(Context& ctx, Shelf shelf) {
  Shelf before = shelf_;
  TRY(commit(std::move(shelf)));
  mark_ = engine_.stream().offset() + 1;
  ctx.undo_with([this, other = std::move(before)]() mutable {
    commit(std::exchange(other, shelf_)).take();
    mark_ = engine_.stream().offset() + 1;
  });
  return ctx.changed_quietly();
}

std::vector<std::string> Libraries::save() const {
  std::vector<std::string> sources;
  sources.reserve(shelf_.size());
  for (const auto& [name, library] : shelf_) sources.emplace_back(library->source.view);
  return sources;
}

Status Libraries::load(const std::vector<std::string>& sources) {
  Shelf shelf;
  for (const std::string& source : sources) {
    const std::string name = TRY(library_name(source));
    shelf[name] = TRY(build(name, source, true));
  }
  mark_ = 0;
  return commit(std::move(shelf));
}

std::optional<ScriptFlags> Libraries::flags_for(const Call& call) const {
  const auto found = functions_.find(to_lower(call.args[1]));
  if (found == functions_.end()) return std::nullopt;
  return found->second->flags;
}

Status Libraries::fcall(Context& ctx, Args args) {
  ctx.keyspace.depend_on(mark_);
  const auto found = functions_.find(to_lower(args[1]));
  if (found == functions_.end()) return not_found();
  const auto key_count = to_integer(args[2]);
  if (!key_count) return fail("ERR Bad number of keys provided");
  const auto [keys, arguments] = TRY(split_keys(args, *key_count));
  const RegisteredFunction* function = found->second;
  return runner_.run(
      ctx, {interpreter_, {function->callback, function->name, keys, arguments}, function->flags});
}

Status Libraries::function_load(Context& ctx, Args args) {
  const Args options = args.subspan(2, args.size() - 3);
  for (const std::string_view option : options) {
    if (!iequals(option, "replace")) return fail("ERR Unknown option given: {}", option);
  }
  const std::string name = TRY(library_name(args.back()));
  if (options.empty() && shelf_.contains(name))
    return fail("ERR Library '{}' already exists", name);
  Shelf shelf = shelf_;
  shelf[name] = TRY(build(name, args.back(), ctx.is_replayed()));
  ctx.reply.bulk(name);
  return commit(ctx, std::move(shelf));
}

Status Libraries::function_delete(Context& ctx, Args args) {
  Shelf shelf = shelf_;
  if (shelf.erase(std::string(args[2])) == 0) return fail("ERR Library not found");
  ctx.reply.ok();
  return commit(ctx, std::move(shelf));
}

Status Libraries::function_flush(Context& ctx, Args args) {
  if (args.size() > 3) return catalog::wrong_usage(args);
  if (args.size() == 3 && !iequals(args[2], "sync") && !iequals(args[2], "async")) {
    return fail("ERR FUNCTION FLUSH only supports SYNC|ASYNC option");
  }
  ctx.reply.ok();
  return commit(ctx, {});
}

Status Libraries::function_restore(Context& ctx, Args args) {
  if (args.size() > 4) return catalog::wrong_usage(args);
  const std::string policy = args.size() == 4 ? to_lower(args[3]) : "append";
  if (policy != "append" && policy != "replace" && policy != "flush") {
    return fail("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.");
  }
  const auto sources = TRY(restore_libraries(args[2]));
  Shelf shelf = policy == "flush" ? Shelf{} : shelf_;
  for (const std::string& source : sources) {
    const std::string name = TRY(library_name(source));
    if (policy != "replace" && shelf.contains(name))
      return fail("ERR Library {} already exists", name);
    shelf[name] = TRY(build(name, source, ctx.is_replayed()));
  }
  ctx.reply.ok();
  return commit(ctx, std::move(shelf));
}

Status Libraries::function_list(Context& ctx, Args args) {
  bool with_code = false;
  std::optional<std::string_view> pattern;
  for (Options options{args.subspan(2)}; options.more();) {
    if (!with_code && options.take("withcode")) {
      with_code = true;
    } else if (!pattern && options.take("libraryname")) {
      if (!options.more()) return fail("ERR library name argument was not given");
      pattern = options.next();
      TRY(check_pattern(*pattern));
    } else {
      return fail("ERR Unknown argument {}", options.next());
    }
  }
  ctx.keyspace.depend_on(mark_);
  resp::Writer& reply = ctx.reply;
  const size_t start = reply.mark();
  size_t count = 0;
  for (const auto& [name, library] : shelf_) {
    if (pattern && !glob_match(*pattern, name, true)) continue;
    ++count;
    const bool broken = !library->problem.empty();
    reply.map(3 + (with_code ? 1 : 0) + (broken ? 1 : 0));
    for (const std::string_view word : {"library_name", name.c_str(), "engine", "LUA", "functions"})
      reply.bulk(word);
    reply.array(library->functions.size());
    for (const auto& function : library->functions) describe_registered(function, reply);
    if (with_code) {
      reply.bulk("library_code");
      reply.bulk(library->source.view);
    }
    if (broken) {
      reply.bulk("error");
      reply.bulk(library->problem);
    }
  }
  reply.array_at(start, count);
  return {};
}

Status Libraries::function_stats(Context& ctx, Args) {
  resp::Writer& reply = ctx.reply;
  reply.map(2);
  reply.bulk("running_script");
  TRY(runner_.describe_function(reply));
  reply.bulk("engines");
  reply.map(1);
  reply.bulk("LUA");
  reply.map(2);
  reply.bulk("libraries_count");
  reply.integer(std::ssize(shelf_));
  reply.bulk("functions_count");
  reply.integer(std::ssize(functions_));
  return {};
}

}  // namespace picket::node
