#include "node/scripting/scripts.hpp"

#include "common/base/digest.hpp"
#include "common/base/log.hpp"
#include "common/resp/reply_parser.hpp"
#include "node/commands/arguments.hpp"

namespace picket::node {
namespace {

constexpr std::string_view kSavedVersion = "1";
constexpr std::string_view kNoScript = "NOSCRIPT No matching script. Please use EVAL.";

Result<std::optional<ScriptFlags>> declared_flags(std::string_view source) {
  if (!source.starts_with("#!")) return std::nullopt;
  const auto words = shebang_of(source);
  if (!words) return fail("ERR Invalid script shebang");
  if (words->front() != "#!lua")
    return fail("ERR Unexpected engine in script shebang: {}", words->front());
  ScriptFlags flags;
  for (std::string_view option : std::span{*words}.subspan(1)) {
    if (!option.starts_with("flags=")) return fail("ERR Unknown lua shebang option: {}", option);
    for (option.remove_prefix(6); !option.empty();) {
      const std::string_view name = option.substr(0, option.find(','));
      if (!flags.set(name)) return fail("ERR Unexpected flag in script shebang: {}", name);
      option.remove_prefix(std::min(option.size(), name.size() + 1));
    }
  }
  return flags;
}

Status script_debug(Context& ctx, Args args) {
  if (iequals(args[2], "yes") || iequals(args[2], "sync")) {
    return fail("ERR Picket has no script debugger; use redis.log() or MONITOR");
  }
  if (!iequals(args[2], "no")) return fail("ERR Use SCRIPT DEBUG YES/SYNC/NO");
  ctx.reply.ok();
  return {};
}

}  // namespace

Scripts::Scripts(Engine& engine, ScriptRunner& runner) : engine_(engine), runner_(runner) {
  Registry& registry = engine.registry();
  for (const auto* name : {"eval", "eval_ro"}) registry.add(name, *this, &Scripts::eval);
  for (const auto* name : {"evalsha", "evalsha_ro"}) registry.add(name, *this, &Scripts::evalsha);
  registry.add("script|debug", script_debug);
  registry.add("script|exists", *this, &Scripts::script_exists);
  registry.add("script|flush", *this, &Scripts::script_flush);
  registry.add("script|load", *this, &Scripts::script_load);
  registry.add("script|show", *this, &Scripts::script_show);
  engine.info_sections.emplace(
      "stats", [this](Figures& figures) { figures.add("evicted_scripts", forgotten_); });
  engine.info_sections.emplace("memory", [this](Figures& figures) {
    figures.add("used_memory_lua", interpreter_->memory());
    figures.add({"used_memory_vm_eval", {"script_memory_bytes", "Lua's memory for scripts."}},
                interpreter_->memory());
    figures.add("used_memory_scripts_eval", source_bytes_);
    figures.add(
        {"maxmemory_scripts", {"max_script_memory_bytes", "The setting maxmemory-scripts."}},
        engine_.settings().maxmemory_scripts);
    figures.add("number_of_cached_scripts", cache_.size());
    figures.add(
        {"number_of_broken_scripts", {"broken_scripts", "Stored scripts that do not compile."}},
        broken_);
  });
  clear();
}

Result<Scripts::Cached*> Scripts::cache(std::string_view source, bool stored) {
  std::string sha = sha1_hex(source);
  const auto found = cache_.find(sha);
  if (found != cache_.end() && (stored || found->second.function)) return &*found;
  const auto flags = TRY(declared_flags(source));
  Result<LuaReference> function = interpreter_->compile(source);
  if (!function && !stored) return function.take_error();
  if (found != cache_.end()) {
    // All that it lacked was memory.
    found->second.function = std::move(function);
    --broken_;
    return &*found;
  }
  if (!function) {
    log::warning("the stored script {} is kept, but cannot run: {}", sha, function.message());
    ++broken_;
  }

  source_bytes_ += source.size();
  const size_t budget = engine_.settings().maxmemory_scripts;
  const size_t most_scripts = std::min(kMaxScripts, budget / kBudgetPerScript);
  const size_t most_bytes = std::min(kMaxSourceBytes, budget / kBudgetPerSourceByte);
  while (!cache_.empty() && (cache_.size() >= most_scripts || source_bytes_ > most_bytes)) {
    forget_oldest();
  }
  Script script{interpreter_->keep(source), flags, std::move(function)};
  Cached& cached = *cache_.emplace(std::move(sha), std::move(script)).first;
  by_age_.push_back(&cached);
  return &cached;
}

void Scripts::forget_oldest() {
  const auto& [sha, script] = *by_age_.front();
  source_bytes_ -= script.source.view.size();
  if (!script.function) --broken_;
  cache_.erase(cache_.find(sha));
  by_age_.pop_front();
  ++forgotten_;
}

void Scripts::replicate(Context& ctx, Cached& cached) {
  Script& script = cached.second;
  // A replica, a primary that is handing over and a script outside any unit must add nothing to the
  // stream. The script stays local until it is used again.
  const bool may_write = ctx.is_replayed() || (engine_.may_remove_keys() && !ctx.session.courier);
  if (script.replicated || !may_write) return;
  ctx.replicate_as({"SCRIPT", "LOAD", script.source.view});
  script.replicated = true;
  ctx.undo_with([this, sha = cached.first, made = true]() mutable {
    made = !made;
    if (const auto found = cache_.find(sha); found != cache_.end()) found->second.replicated = made;
  });
}

void Scripts::clear() {
  by_age_.clear();
  cache_.clear();
  source_bytes_ = broken_ = 0;
  interpreter_ = std::make_shared<Interpreter>(Interpreter::Kind::Scripts,
                                               engine_.settings().maxmemory_scripts,
                                               engine_.settings().redis_version);
}

std::optional<ScriptFlags> Scripts::flags_for(const Call& call) const {
  if (!call.command.name.starts_with("evalsha")) {
    const auto flags = declared_flags(call.args[1]);
    return flags ? *flags : std::nullopt;
  }
  auto found = cache_.find(call.args[1]);
  if (found == cache_.end()) found = cache_.find(to_lower(call.args[1]));
  return found != cache_.end() ? found->second.flags : std::nullopt;
}

Status Scripts::eval(Context& ctx, Args args) {
  const auto arguments = TRY(split_keys(args, TRY(parse_integer(args[2]))));
  return run(ctx, *TRY(cache(args[1], false)), arguments);
}

Status Scripts::evalsha(Context& ctx, Args args) {
  constexpr size_t kShaLength = 40;
  if (args[1].size() != kShaLength) return fail(kNoScript);
  const auto arguments = TRY(split_keys(args, TRY(parse_integer(args[2]))));
  auto found = cache_.find(args[1]);
  if (found == cache_.end()) found = cache_.find(to_lower(args[1]));
  if (found == cache_.end()) return fail(kNoScript);
  return run(ctx, *found, arguments);
}

Status Scripts::run(Context& ctx, Cached& cached, const std::pair<Args, Args>& arguments) {
  auto& [sha, script] = cached;
  if (!script.function) TRY(cache(script.source.view, false));
  replicate(ctx, cached);
  const std::shared_ptr<Interpreter> interpreter = interpreter_;
  return runner_.run(
      ctx,
      {*interpreter, {*script.function, sha, arguments.first, arguments.second}, script.flags});
}

Status Scripts::script_load(Context& ctx, Args args) {
  Cached& cached = *TRY(cache(args[2], ctx.is_replayed()));
  replicate(ctx, cached);
  ctx.reply.bulk(cached.first);
  return {};
}

Status Scripts::script_exists(Context& ctx, Args args) {
  ctx.reply.array(args.size() - 2);
  for (const std::string_view sha : args.subspan(2))
    ctx.reply.integer(cache_.contains(to_lower(sha)) ? 1 : 0);
  return {};
}

Status Scripts::script_show(Context& ctx, Args args) {
  const auto found = cache_.find(to_lower(args[2]));
  if (found == cache_.end()) return fail("NOSCRIPT No matching script.");
  ctx.reply.bulk(found->second.source.view);
  return {};
}

Status Scripts::script_flush(Context& ctx, Args args) {
  if (args.size() > 3 ||
      (args.size() == 3 && !iequals(args[2], "sync") && !iequals(args[2], "async"))) {
    return fail("ERR SCRIPT FLUSH only support SYNC|ASYNC option");
  }
  clear();
  if (engine_.may_remove_keys()) ctx.replicate();
  ctx.reply.ok();
  return {};
}

std::vector<std::string_view> Scripts::sources() const {
  std::vector<std::string_view> sources;
  for (const Cached* cached : by_age_) sources.push_back(cached->second.source.view);
  return sources;
}

std::string Scripts::save() const {
  if (cache_.empty()) return {};
  std::vector<std::string_view> words = sources();
  words.insert(words.begin(), kSavedVersion);
  Buffer bytes;
  resp::Writer{bytes}.bulks(words);
  return std::string(bytes.view());
}

Status Scripts::load(std::string_view saved) {
  clear();
  if (saved.empty()) return {};
  const auto list = resp::parse_reply(saved);
  if (!list || list->elements.empty() || list->elements[0].text != kSavedVersion) {
    return fail("the snapshot's scripts are in a format that this version does not know");
  }
  for (const resp::Value& source : std::span{list->elements}.subspan(1)) {
    TRY(cache(source.text, true))->second.replicated = true;
  }
  return {};
}

}  // namespace picket::node
