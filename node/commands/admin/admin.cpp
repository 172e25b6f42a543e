// Admin's start-up, and its part in every command.
#include "node/commands/admin/admin.hpp"

#include "common/base/numbers.hpp"
#include "common/catalog/describe.hpp"

namespace picket::node {
namespace {

size_t request_bytes(const Call& call) {
  if (!call.bytes.empty() || call.origin == Origin::Script) return call.bytes.size();
  const auto header = [](size_t number) { return NumberText{number}.view().size() + 3; };
  size_t bytes = header(call.args.size());
  for (const std::string_view word : call.args) bytes += header(word.size()) + word.size() + 2;
  return bytes;
}

}  // namespace

Admin::Admin(Engine& engine, Process process) : engine_(engine), process_(std::move(process)) {
  engine.set_observer(*this);
  add_connection_commands();
  add_client_commands();
  add_config_commands();
  add_info_commands();
  for (const auto& command : catalog::all()) {
    if (command.root().name == "command") {
      engine.registry().add(command.name, [&engine](Context& ctx, Args args) {
        return catalog::describe_commands(args, engine.dispatcher().names().renames(), ctx.reply);
      });
    } else if (command.name.ends_with("|help")) {
      engine.registry().add(command.name, [](Context& ctx, Args) -> Status {
        catalog::write_help(ctx.command.root(), ctx.reply);
        return {};
      });
    }
  }
}

Status Admin::start() {
  TRY(acl_.configure(engine_.settings(), process_.files));
  startup_memory_ = sample_memory();
  return {};
}

void Admin::tick() {
  const Instant now = engine_.host().now();
  const Process::Traffic traffic = process_.traffic();
  command_rate_.sample(statistics_.calls(), now);
  input_rate_.sample(traffic.input_bytes, now);
  output_rate_.sample(traffic.output_bytes, now);
  cycle_rate_.sample(traffic.cycles, now);
  busy_rate_.sample(to_micros(traffic.busy), now);
  sample_memory();
  if (pause_ != Hold::Nothing && now >= pause_end_) end_pause();
  hot_keys_.check_deadline();
  top_.tick();
}

size_t Admin::sample_memory() {
  const size_t used = engine_.host().used_memory();
  if (used > peak_memory_) peak_time_ = to_millis(engine_.host().unix_time());
  peak_memory_ = std::max(peak_memory_, used);
  return used;
}

void Admin::on_starting(const Call& call) {
  if (monitors_.empty()) [[likely]]
    return;
  // A blocked command starts again at each attempt, and EXEC is shown after what it has run.
  if (call.session.state != Session::State::Blocked && call.command.name != "exec") {
    monitors_.show(call);
  }
}

void Admin::on_finished(const Call& call, Duration took, size_t reply_bytes,
                        const Status& outcome) {
  const Settings& settings = engine_.settings();
  const catalog::Command& command = call.command;
  statistics_.on_finished(command, took, settings.latency_tracking);
  if (!outcome) [[unlikely]]
    statistics_.on_failed(command, outcome.message());
  const CallCost cost{took, request_bytes(call), reply_bytes};
  command_log_.on_finished(call, cost);
  // The commands of a transaction count, and of a script only the script.
  if ((hot_keys_.is_active() || settings.cluster_slot_stats_enabled) &&
      call.origin != Origin::Script && !is_exec(command)) [[unlikely]] {
    if (hot_keys_.is_active()) hot_keys_.on_finished(call, cost);
    if (settings.cluster_slot_stats_enabled) count_for_slot(call, cost);
  }
  if (top_.is_on()) [[unlikely]]
    top_.on_finished(call);
  if (took >= 1ms) [[unlikely]]
    latency_.add(command.has(catalog::Flag::Fast) ? "fast-command" : "command", took);
  if (!tracking_.table().idle()) [[unlikely]]
    tracking_.on_finished(call);
  if (!monitors_.empty() && command.name == "exec") [[unlikely]]
    monitors_.show(call);
}

void Admin::count_for_slot(const Call& call, const CallCost& cost) {
  std::optional<Slot> slot;
  catalog::for_each_key(call.command, call.args, [&](size_t index, catalog::KeyAccess access) {
    const bool has_slot = call.session.db == 0 || !access.is_key();
    if (!slot && has_slot) slot = call.keys.locate(call.args[index]).slot;
  });
  if (!slot) return;
  engine_.slot_loads.resize(kSlotCount);
  Engine::SlotLoad& load = engine_.slot_loads[*slot];
  load.time += cost.time;
  load.request_bytes += cost.request_bytes;
  load.reply_bytes += cost.reply_bytes;
}

HotKeys::Usage Admin::usage() const {
  const Process::Traffic traffic = process_.traffic();
  return {traffic.user_time, traffic.system_time, traffic.input_bytes + traffic.output_bytes};
}

void Admin::on_refused(Session&, const catalog::Command* command, std::string_view error) {
  statistics_.on_refused(command, error);
}

void Admin::on_key_changed(const Session* by, int, std::string_view key) {
  if (!tracking_.table().idle()) [[unlikely]]
    tracking_.on_key_changed(by, key);
}

void Admin::on_closed(Session& session) {
  monitors_.remove(session);
  tracking_.stop(session);
}

}  // namespace picket::node
