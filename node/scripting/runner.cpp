#include "node/scripting/runner.hpp"

#include "common/base/log.hpp"
#include "common/resp/error_code.hpp"

namespace picket::node {
namespace {

using catalog::Flag;

Error busy_with(bool function) {
  return fail("BUSY Redis is busy running a script. You can only call {} KILL or SHUTDOWN NOSAVE.",
              function ? "FUNCTION" : "SCRIPT");
}

/// What has been sent to another server cannot be undone, so such a script must not start again.
constexpr std::string_view kMigrates =
    "ERR a script that uses MIGRATE can neither wait for a lock nor reach another shard";
constexpr std::string_view kKilled = "ERR Script killed by user with SCRIPT KILL...";

}  // namespace

class ScriptRunner::Run final : public ScriptHost {
 public:
  Run(ScriptRunner& owner, Context& context, const Job& job)
      : ctx(context),
        name(job.invocation.name),
        owner_(owner),
        interpreter_(job.interpreter),
        read_only_(ctx.command.has(Flag::ReadOnly) || (job.flags && job.flags->no_writes)),
        confined_(ctx.settings.cluster_enabled && !ctx.session.spans_shards() && job.flags &&
                  !job.flags->allow_cross_slot_keys),
        allows_oom_(job.flags && job.flags->allow_oom) {
    stays_in_slot(ctx.call);
    courier ? owner_.taking_turns_.push_back(this) : void(owner_.alone_ = this);
  }
  ~Run() { courier ? void(std::erase(owner_.taking_turns_, this)) : void(owner_.alone_ = nullptr); }

  [[nodiscard]] bool is_slow(Instant now) const {
    const Millis threshold = ctx.settings.busy_reply_threshold;
    return threshold != 0ms && to_millis(now - started) >= threshold.count();
  }

  [[nodiscard]] bool has_written() const { return wrote_; }

  Context& ctx;
  /// A copy, since the script may leave the cache while it waits.
  const std::string name;
  Courier* const courier = ctx.session.courier;
  const bool is_function = ctx.command.name.starts_with("fcall");
  bool killed = false;

 private:
  Status call(Args args, resp::Writer& reply) override;
  Result<bool> permits(Args args) override;
  Status check_in() override;
  [[nodiscard]] Duration clock() const override { return engine_.host().now() - owner_.created_; }
  ScriptRandom& random() override { return owner_.random_; }

  /// Null for no command. Otherwise `args` now bear its own name, and may point into `room`.
  const catalog::Command* identify(Args& args, std::vector<std::string_view>& room);
  Status check_form(const Call& call) const;
  Status admit(const Call& call);
  bool stays_in_slot(const Call& call);

  ScriptRunner& owner_;
  Engine& engine_ = owner_.engine_;
  Interpreter& interpreter_;
  const bool read_only_;
  /// Whether all its keys must be in one slot, which is that of the first.
  const bool confined_;
  const bool allows_oom_;
  std::optional<Slot> slot_;
  bool wrote_ = false;
  bool has_migrated_ = false;
  Instant resumed_ = engine_.units().now();

 public:
  const Instant started = resumed_;
};

ScriptRunner::ScriptRunner(Engine& engine) : engine_(engine) {
  engine.registry().add("script|kill", *this, &ScriptRunner::kill);
  engine.registry().add("function|kill", *this, &ScriptRunner::kill);
}

Status ScriptRunner::check_flags(const Context& ctx, const ScriptFlags& flags) const {
  if (flags.no_cluster && ctx.settings.cluster_enabled && !ctx.session.spans_shards()) {
    return fail("ERR Can not run script on cluster, 'no-cluster' flag is set.");
  }
  if (flags.no_writes) return {};
  // The guards have not seen the flags of a script that was loaded in the same transaction.
  if (engine_.is_replica() && !engine_.is_writable_as_replica())
    return fail("READONLY Can not run script with write flag on readonly replica");
  if (ctx.command.has(Flag::ReadOnly)) {
    return fail("ERR Can not execute a script with write flag using *_ro command.");
  }
  if (engine_.out_of_memory && !flags.allow_oom && ctx.session.courier == nullptr) {
    return fail("OOM command not allowed when used memory > 'maxmemory'.");
  }
  return {};
}

Status ScriptRunner::run(Context& ctx, const Job& job) {
  INVARIANT(alone_ == nullptr);
  if (job.flags) TRY(check_flags(ctx, *job.flags));
  const int db = ctx.session.db;
  const bool out_of_memory = engine_.out_of_memory;
  Run run{*this, ctx, job};
  if (job.flags && !run.courier) engine_.out_of_memory = false;

  const Interpreter::Invocation& given = job.invocation;
  Status outcome = job.interpreter.run(
      {given.function, run.name, given.keys, given.arguments, run.courier != nullptr}, run,
      ctx.reply);

  // A script's SELECT ends with it.
  ctx.session.db = db;
  if (run.courier) return outcome;
  engine_.dispatcher().busy_error.clear();
  engine_.out_of_memory = out_of_memory;
  if (run.killed && run.has_written()) engine_.dispatcher().undo_script(outcome.message());
  return outcome;
}

bool ScriptRunner::Run::stays_in_slot(const Call& call) {
  // The other databases are not divided into slots.
  if (!confined_ || call.session.db != 0) return true;
  bool stays = true;
  catalog::for_each_key(call.command, call.args, [&](size_t index, catalog::KeyAccess) {
    const Slot slot = slot_of(call.args[index]);
    if (!slot_) slot_ = slot;
    stays &= slot == slot_;
  });
  return stays;
}

Status ScriptRunner::Run::check_form(const Call& call) const {
  const catalog::Command& command = call.command;
  if (!command.accepts(call.args.size())) {
    return fail("ERR Wrong number of args calling Redis command from script");
  }
  if (command.has(Flag::NoScript)) return fail("ERR This Redis command is not allowed from script");
  if (read_only_ && command.flags.any(Flag::Write | Flag::MayReplicate)) {
    return fail("ERR Write commands are not allowed from read-only scripts.");
  }
  return {};
}

Status ScriptRunner::Run::admit(const Call& call) {
  // In a transaction across shards, the other guards are those of the shard that runs the call.
  Status admitted =
      courier ? engine_.guards().admit_at(GuardStage::Access, call) : engine_.guards().admit(call);
  const auto refused_as = [&admitted](const resp::ErrorCode& code) {
    return !admitted && resp::ErrorCode::of(admitted.message()) == code;
  };
  if (admitted ? !stays_in_slot(call) : refused_as(resp::codes::kCrossSlot)) {
    return fail("ERR Script attempted to access keys that do not hash to the same slot");
  }
  if (refused_as(resp::codes::kMasterDown)) {
    return fail("ERR Can not execute the command on a stale replica");
  }
  if (refused_as(resp::codes::kNoPerm)) {
    return fail("ERR ACL failure in script: {}", resp::without_code(admitted.message()));
  }
  return admitted;
}

const catalog::Command* ScriptRunner::Run::identify(Args& args,
                                                    std::vector<std::string_view>& room) {
  const Result<Args> own = engine_.dispatcher().names().translate_call(ctx.session, args, room);
  if (!own) return nullptr;
  args = *own;
  return catalog::identify(args);
}

Status ScriptRunner::Run::call(Args args, resp::Writer& reply) {
  std::vector<std::string_view> room;
  const catalog::Command* command = identify(args, room);
  if (command == nullptr) {
    reply.error("ERR Unknown Redis command called from script");
    return {};
  }
  Call call{ctx.session, *command, args, Origin::Script};
  // Once it has written, stopping half way for want of replicas, memory or a disk would be worse.
  if (wrote_) call.flags = call.flags.without(Flag::Write);
  if (wrote_ || allows_oom_) call.flags = call.flags.without(Flag::DenyOom);

  Status outcome = check_form(call);
  if (outcome && !courier && engine_.dispatcher().is_set_back(call)) {
    if (has_migrated_) engine_.dispatcher().undo_script(kMigrates);
    return fail("ERR the script must start again");
  }
  if (command->name == "migrate" && courier) outcome = fail(kMigrates);
  has_migrated_ |= command->name == "migrate";
  if (outcome) outcome = admit(call);
  wrote_ |= outcome && command->has(Flag::Write);
  if (outcome && courier) {
    // The machine's own buffer may serve other scripts meanwhile.
    Buffer bytes;
    resp::Writer own{bytes, reply.protocol()};
    TRY(interpreter_.set_aside([&] { return courier->call(call, own); }));
    reply.raw(bytes.view());
    return {};
  }
  if (outcome) outcome = engine_.runner().run(call, reply);
  if (!outcome) reply.error(outcome.message());
  return {};
}

Result<bool> ScriptRunner::Run::permits(Args args) {
  std::vector<std::string_view> room;
  const catalog::Command* command = identify(args, room);
  if (command == nullptr) return fail("ERR Invalid command passed to redis.acl_check_cmd()");
  return !ctx.session.identity.user->check(*command, args, ctx.session.db);
}

Status ScriptRunner::Run::check_in() {
  if (!courier && !engine_.dispatcher().resumable().can_suspend()) return {};
  const Instant now = engine_.host().now();
  if (now - resumed_ < kSlice || !(courier || is_slow(now))) return {};
  if (courier) {
    TRY(interpreter_.set_aside([this] { return courier->yield(); }));
  } else {
    if (engine_.dispatcher().busy_error.empty()) {
      log::warning("the script {} has run for {} ms; other clients now get BUSY", name,
                   to_millis(now - started));
      engine_.dispatcher().busy_error = busy_with(is_function).message();
    }
    engine_.dispatcher().resumable().yield();
  }
  resumed_ = engine_.host().now();
  return killed ? fail(kKilled) : Status{};
}

Status ScriptRunner::kill(Context& ctx, Args) {
  const bool of_functions = ctx.command.name == "function|kill";
  if (alone_ != nullptr) {
    if (alone_->is_function != of_functions) return busy_with(alone_->is_function);
    alone_->killed = true;
  }
  // As above, only a script that is slow can be met, and so be meant.
  bool found = alone_ != nullptr;
  for (Run* run : taking_turns_) {
    if (run->is_function != of_functions || !run->is_slow(engine_.host().now())) continue;
    run->courier->give_up(fmt::format("{} script: {}", kKilled, run->name));
    found = true;
  }
  if (!found) return fail("NOTBUSY No scripts in execution right now.");
  ctx.reply.ok();
  return {};
}

Status ScriptRunner::describe_function(resp::Writer& reply) const {
  if (alone_ == nullptr) {
    reply.null();
    return {};
  }
  if (!alone_->is_function) return busy_with(false);
  reply.map(3);
  reply.bulk("name");
  reply.bulk(alone_->name);
  reply.bulk("command");
  reply.bulks(alone_->ctx.call.args);
  reply.bulk("duration_ms");
  reply.integer(to_millis(engine_.host().now() - alone_->started));
  return {};
}

catalog::Flags flags_of_run(const catalog::Command& command,
                            const std::optional<ScriptFlags>& declared) {
  catalog::Flags flags = command.flags;
  if (!declared || !declared->allow_stale) flags = flags.without(Flag::Stale);
  if (!declared) return flags;
  if (declared->no_writes) return flags.without(Flag::MayReplicate);
  return declared->allow_oom ? flags | Flag::Write : flags | Flag::Write | Flag::DenyOom;
}

Result<std::pair<Args, Args>> split_keys(Args args, int64_t key_count) {
  const Args rest = args.subspan(3);
  if (key_count > std::ssize(rest))
    return fail("ERR Number of keys can't be greater than number of args");
  if (key_count < 0) return fail("ERR Number of keys can't be negative");
  return std::pair{rest.first(key_count), rest.subspan(key_count)};
}

std::optional<std::vector<std::string>> shebang_of(std::string_view source) {
  const size_t end = source.find('\n');
  if (!source.starts_with("#!") || end == std::string_view::npos) return std::nullopt;
  auto words = split_words(source.substr(0, end));
  if (!words) return std::nullopt;
  return words.take();
}

}  // namespace picket::node
