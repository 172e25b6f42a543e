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

}  // namespace

ScriptRunner::ScriptRunner(Engine& engine) : engine_(engine) {
  engine.registry().add("script|kill", *this, &ScriptRunner::kill);
  engine.registry().add("function|kill", *this, &ScriptRunner::kill);
}

Status ScriptRunner::check_flags(const Context& ctx, const ScriptFlags& flags) const {
  if (flags.no_cluster && ctx.settings.cluster_enabled) {
    return fail("ERR Can not run script on cluster, 'no-cluster' flag is set.");
  }
  if (flags.no_writes) return {};
  // The guards have not seen the flags of a script that was loaded in the same transaction.
  if (engine_.is_replica())
    return fail("READONLY Can not run script with write flag on readonly replica");
  if (ctx.command.has(Flag::ReadOnly)) {
    return fail("ERR Can not execute a script with write flag using *_ro command.");
  }
  if (engine_.out_of_memory && !flags.allow_oom) {
    return fail("OOM command not allowed when used memory > 'maxmemory'.");
  }
  return {};
}

Status ScriptRunner::run(Context& ctx, const Job& job) {
  INVARIANT(!run_);
  if (job.flags) TRY(check_flags(ctx, *job.flags));
  const int db = ctx.session.db;
  const bool out_of_memory = engine_.out_of_memory;
  if (job.flags) engine_.out_of_memory = false;
  run_.emplace(Run{
      .ctx = ctx,
      .name = job.invocation.name,
      .is_function = ctx.command.name.starts_with("fcall"),
      .read_only = ctx.command.has(Flag::ReadOnly) || (job.flags && job.flags->no_writes),
      .confined = ctx.settings.cluster_enabled && job.flags && !job.flags->allow_cross_slot_keys,
      .started = engine_.units().now(),
      .resumed = engine_.units().now()});

  stays_in_slot(ctx.call);
  Status outcome = job.interpreter.run(job.invocation, *this, ctx.reply);

  run_.reset();
  engine_.dispatcher().busy_error.clear();
  engine_.out_of_memory = out_of_memory;
  // A script's SELECT ends with it.
  ctx.session.db = db;
  return outcome;
}

bool ScriptRunner::stays_in_slot(const Call& call) {
  // The other databases are not divided into slots.
  if (!run_->confined || call.session.db != 0) return true;
  bool stays = true;
  catalog::for_each_key(call.command, call.args, [&](size_t index, catalog::KeyAccess) {
    const Slot slot = slot_of(call.args[index]);
    if (!run_->slot) run_->slot = slot;
    stays &= slot == run_->slot;
  });
  return stays;
}

Status ScriptRunner::admit(const Call& call) {
  const catalog::Command& command = call.command;
  if (!command.accepts(call.args.size())) {
    return fail("ERR Wrong number of args calling Redis command from script");
  }
  if (command.has(Flag::NoScript)) return fail("ERR This Redis command is not allowed from script");
  if (run_->read_only && command.flags.any(Flag::Write | Flag::MayReplicate)) {
    return fail("ERR Write commands are not allowed from read-only scripts.");
  }
  Status admitted = engine_.guards().admit(call);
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

const catalog::Command* ScriptRunner::identify(Args& args, std::vector<std::string_view>& room) {
  const Result<Args> own =
      engine_.dispatcher().names().translate_call(run_->ctx.session, args, room);
  if (!own) return nullptr;
  args = *own;
  return catalog::identify(args);
}

void ScriptRunner::call(Args args, resp::Writer& reply) {
  std::vector<std::string_view> room;
  const catalog::Command* command = identify(args, room);
  if (command == nullptr) return reply.error("ERR Unknown Redis command called from script");
  Call call{run_->ctx.session, *command, args, Origin::Script};
  // Once it has written, stopping half way for want of replicas or a disk would be worse.
  if (run_->wrote) call.flags = call.flags.without(Flag::Write);
  Status outcome = admit(call);
  if (outcome && command->has(Flag::Write)) {
    run_->wrote = true;
    // Stopping half way for want of memory would be worse than going over the limit.
    engine_.out_of_memory = false;
  }
  if (outcome) outcome = engine_.runner().run(call, reply);
  if (!outcome) reply.error(outcome.message());
}

Result<bool> ScriptRunner::permits(Args args) {
  std::vector<std::string_view> room;
  const catalog::Command* command = identify(args, room);
  if (command == nullptr) return fail("ERR Invalid command passed to redis.acl_check_cmd()");
  return !run_->ctx.session.identity.user->check(*command, args, run_->ctx.session.db);
}

Status ScriptRunner::check_in() {
  const Millis threshold = engine_.settings().busy_reply_threshold;
  if (threshold == 0ms || !engine_.dispatcher().resumable().can_suspend()) return {};
  const Instant now = engine_.host().now();
  if (to_millis(now - run_->started) < threshold.count() || now - run_->resumed < kSlice) return {};
  if (engine_.dispatcher().busy_error.empty()) {
    log::warning("the script {} has run for {} ms; other clients now get BUSY", run_->name,
                 to_millis(now - run_->started));
    engine_.dispatcher().busy_error = busy_with(run_->is_function).message();
  }
  engine_.dispatcher().resumable().yield();
  run_->resumed = engine_.host().now();
  if (run_->killed) return fail("ERR Script killed by user with SCRIPT KILL...");
  return {};
}

Status ScriptRunner::kill(Context& ctx, Args) {
  if (!run_) return fail("NOTBUSY No scripts in execution right now.");
  if (run_->wrote) {
    return fail(
        "UNKILLABLE Sorry the script already executed write commands against the dataset. You can "
        "either wait the script termination or kill the server in a hard way using the SHUTDOWN "
        "NOSAVE command.");
  }
  if (run_->is_function != (ctx.command.name == "function|kill"))
    return busy_with(run_->is_function);
  run_->killed = true;
  ctx.reply.ok();
  return {};
}

Status ScriptRunner::describe_function(resp::Writer& reply) const {
  if (!run_) {
    reply.null();
    return {};
  }
  if (!run_->is_function) return busy_with(false);
  reply.map(3);
  reply.bulk("name");
  reply.bulk(run_->name);
  reply.bulk("command");
  reply.bulks(run_->ctx.call.args);
  reply.bulk("duration_ms");
  reply.integer(to_millis(engine_.host().now() - run_->started));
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
