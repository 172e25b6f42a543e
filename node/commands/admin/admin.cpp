// Admin's start-up, and its part in every command.
#include "node/commands/admin/admin.hpp"

#include "common/catalog/describe.hpp"

namespace picket::node {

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
}

size_t Admin::sample_memory() {
  const size_t used = engine_.host().used_memory();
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

void Admin::on_finished(const Call& call, Duration took, const Status& outcome) {
  const Settings& settings = engine_.settings();
  const catalog::Command& command = call.command;
  statistics_.on_finished(command, took, settings.latency_tracking);
  if (!outcome) [[unlikely]]
    statistics_.on_failed(command, outcome.message());
  // Taken as unsigned, a negative threshold is never reached.
  if (static_cast<uint64_t>(to_micros(took)) >=
          static_cast<uint64_t>(settings.slowlog_log_slower_than) &&
      !command.has(catalog::Flag::SkipSlowlog)) [[unlikely]] {
    slow_log_.add(call, took);
  }
  if (took >= 1ms) [[unlikely]]
    latency_.add(command.has(catalog::Flag::Fast) ? "fast-command" : "command", took);
  if (!tracking_.idle()) [[unlikely]]
    tracking_.on_finished(call);
  if (!monitors_.empty() && command.name == "exec") [[unlikely]]
    monitors_.show(call);
}

void Admin::on_refused(Session&, const catalog::Command* command, std::string_view error) {
  statistics_.on_refused(command, error);
}

void Admin::on_key_changed(const Session* by, int, std::string_view key) {
  if (!tracking_.idle()) [[unlikely]]
    tracking_.on_key_changed(by, key);
}

void Admin::on_closed(Session& session) {
  monitors_.remove(session);
  tracking_.stop(session);
}

}  // namespace picket::node
