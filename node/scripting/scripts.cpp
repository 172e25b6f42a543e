#include "node/scripting/scripts.hpp"

#include "common/base/digest.hpp"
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
  engine.info_sections.emplace("memory", [this](std::string& text) {
    text += fmt::format(
        "used_memory_lua:{0}\r\nused_memory_vm_eval:{0}\r\nused_memory_scripts_eval:{1}\r\n"
        "number_of_cached_scripts:{2}\r\n",
        interpreter_->memory(), source_bytes_, cache_.size());
  });
}

Result<Scripts::Cached*> Scripts::cache(std::string_view source) {
  std::string sha = sha1_hex(source);
  if (const auto found = cache_.find(sha); found != cache_.end()) return &*found;
  const auto flags = TRY(declared_flags(source));
  LuaFunction function = TRY(interpreter_->compile(source));

  source_bytes_ += source.size();
  while (!cache_.empty() && (cache_.size() == kMaxScripts || source_bytes_ > kMaxSourceBytes)) {
    source_bytes_ -= by_age_.front()->second.source.size();
    cache_.erase(cache_.find(by_age_.front()->first));
    by_age_.pop_front();
  }
  Cached& cached =
      *cache_.emplace(std::move(sha), Script{std::string(source), flags, std::move(function)})
           .first;
  by_age_.push_back(&cached);
  return &cached;
}

void Scripts::replicate(Context& ctx, Script& script) {
  // A replica, or a primary that is handing over, must add nothing to the stream. The script stays
  // local until it is used again.
  if (script.replicated || !(ctx.is_replayed() || engine_.may_remove_keys())) return;
  ctx.replicate_as({"SCRIPT", "LOAD", script.source});
  script.replicated = true;
}

void Scripts::clear() {
  by_age_.clear();
  cache_.clear();
  source_bytes_ = 0;
  interpreter_.emplace(Interpreter::Kind::Scripts);
}

Status Scripts::eval(Context& ctx, Args args) {
  const auto arguments = TRY(split_keys(args, TRY(parse_integer(args[2]))));
  return run(ctx, *TRY(cache(args[1])), arguments);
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
  replicate(ctx, script);
  return runner_.run(ctx, {*interpreter_,
                           {script.function, sha, script.source, arguments.first, arguments.second},
                           script.flags});
}

Status Scripts::script_load(Context& ctx, Args args) {
  auto& [sha, script] = *TRY(cache(args[2]));
  replicate(ctx, script);
  ctx.reply.bulk(sha);
  return {};
}

Status Scripts::script_exists(Context& ctx, Args args) {
  ctx.reply.array(args.size() - 2);
  for (const std::string_view sha : args.subspan(2))
    ctx.reply.integer(cache_.contains(to_lower(sha)) ? 1 : 0);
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
  for (const Cached* cached : by_age_) sources.push_back(cached->second.source);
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
    TRY(cache(source.text))->second.replicated = true;
  }
  return {};
}

}  // namespace picket::node
