// The CONFIG command.
#include "common/settings/config.hpp"

#include "node/commands/admin/admin.hpp"

namespace picket::node {
namespace {

Status config_get(Context& ctx, Args args) {
  settings::config_get(ctx.settings, args.subspan(2), ctx.reply);
  return {};
}

Status config_set(Engine& engine, Context& ctx, Args args) {
  TRY(settings::config_set(engine.settings(), args.subspan(2),
                           [&engine](const Settings& before) -> Status {
                             for (const auto& hook : engine.on_settings_changed) TRY(hook(before));
                             return {};
                           }));
  ctx.reply.ok();
  return {};
}

}  // namespace

void Admin::add_config_commands() {
  Registry& registry = engine_.registry();
  registry.add("config|get", config_get);
  registry.add("config|set", std::bind_front(config_set, std::ref(engine_)));
  registry.add("config|resetstat", *this, &Admin::config_resetstat);
  registry.add("config|rewrite", *this, &Admin::config_rewrite);
  engine_.on_settings_changed.emplace_back([this](const Settings& before) -> Status {
    acl_.reconfigure(before, engine_.settings());
    return {};
  });
}

Status Admin::config_rewrite(Context& ctx, Args) {
  Settings& current = engine_.settings();
  if (current.config_file.empty()) return fail("ERR The server is running without a config file");
  const auto rewrite_file = [&]() -> Status {
    acl_.export_to(current);
    const std::string original = TRY(process_.files.read(current.config_file));
    return process_.files.write(current.config_file, TRY(settings::rewrite(current, original)));
  };
  if (const Status status = rewrite_file(); !status) {
    return fail("ERR Rewriting config file: {}", status.message());
  }
  ctx.reply.ok();
  return {};
}

Status Admin::config_resetstat(Context& ctx, Args) {
  statistics_ = {};
  peak_memory_ = 0;
  ctx.keyspace.stats = {};
  engine_.slot_loads.clear();
  acl_.log().reset_totals();
  for (const auto& hook : engine_.on_statistics_reset) hook();
  ctx.reply.ok();
  return {};
}

}  // namespace picket::node
