#include "node/commands/admin/tracking.hpp"

#include "node/commands/admin/traces.hpp"

namespace picket::node {

using frontend::Trackers;

Tracking::Tracking(Engine& engine) : engine_(engine) {
  Registry& registry = engine.registry();
  registry.add("client|tracking", *this, &Tracking::tracking_command);
  for (const char* name : {"client|caching", "client|getredir", "client|trackinginfo"}) {
    registry.add(name, [this](Context& ctx, Args args) {
      return table_.answer(ctx.session.id, args, ctx.reply);
    });
  }
  // By its reply a proxy knows that it has missed no change, not even one at a later primary.
  registry.add("picket|confirm", [](Context& ctx, Args) -> Status {
    if (ctx.is_replica()) return fail("READONLY this node is not the primary");
    ctx.keyspace.depend_on(Keyspace::kEverything);
    ctx.reply.ok();
    return {};
  });
  engine.info_sections.emplace("clients", [this](Figures& figures) {
    figures.add("tracking_clients", table_.client_count());
  });
  engine.info_sections.emplace("stats", [this](Figures& figures) {
    figures.add("tracking_total_keys", table_.key_count());
    figures.add("tracking_total_prefixes", table_.prefix_count());
  });
}

Status Tracking::tracking_command(Context& ctx, Args args) {
  const auto exists = [this](uint64_t id) { return engine_.sessions().all().contains(id); };
  TRY(table_.set(ctx.session.id, TRY(Trackers::parse(args, exists))));
  ctx.reply.ok();
  return {};
}

void Tracking::on_finished(const Call& call) {
  Trackers::Mode* mode = table_.find(call.session.id);
  if (mode == nullptr) return;
  // A script's reads come here one by one.
  if (Trackers::caches(*mode) && call.command.has(catalog::Category::Read)) {
    catalog::for_each_key(call.command, call.args, [&](size_t index, catalog::KeyAccess) {
      table_.remember(call.session.id, call.args[index],
                      engine_.settings().tracking_table_max_keys);
    });
  }
  if (call.origin == Origin::Client && !call.session.transaction.open &&
      call.command.root().name != "client") {
    mode->exception = false;
  }
}

void Tracking::on_key_changed(const Session* by, std::string_view key) {
  author_ = by != nullptr ? by->behalf.client : 0;
  table_.on_key_changed(by != nullptr ? by->id : 0, key);
  author_ = 0;
}

void Tracking::tell(uint64_t id, Trackers::Mode& mode, Trackers::Key key) {
  const auto& sessions = engine_.sessions().all();
  mode.redirect_broken = mode.redirect != 0 && !sessions.contains(mode.redirect);
  const bool is_redirected = mode.redirect != 0 && !mode.redirect_broken;
  Session& target = *sessions.at(is_redirected ? mode.redirect : id);
  if (!Trackers::can_tell(target.reply.protocol(), is_redirected, target.is_subscriber())) return;

  resp::Writer message = engine_.units().push_to(target);
  if (mode.redirect_broken) return Trackers::write_broken_redirect(message, mode.redirect);
  if (author_ == 0 || !is_proxys(target)) return Trackers::write_invalidation(message, key);
  message.push(3);
  message.bulk("invalidate");
  message.bulks({*key});
  message.integer(static_cast<int64_t>(author_));
}

}  // namespace picket::node
