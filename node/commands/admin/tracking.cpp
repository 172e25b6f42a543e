#include "node/commands/admin/tracking.hpp"

#include "node/commands/arguments.hpp"

namespace picket::node {
namespace {

Status check_overlap(std::string_view prefix, std::string_view other, std::string_view which) {
  if (prefix == other || !(prefix.starts_with(other) || other.starts_with(prefix))) return {};
  return fail(
      "ERR Prefix '{}' overlaps with {} prefix '{}'. Prefixes for a single client must not "
      "overlap.",
      prefix, which, other);
}

}  // namespace

Tracking::Tracking(Engine& engine) : engine_(engine) {
  Registry& registry = engine.registry();
  registry.add("client|tracking", *this, &Tracking::tracking_command);
  registry.add("client|caching", *this, &Tracking::caching_command);
  registry.add("client|trackinginfo", *this, &Tracking::trackinginfo_command);
  registry.add("client|getredir", [this](Context& ctx, Args) -> Status {
    const Client* client = find(ctx.session);
    ctx.reply.integer(client != nullptr ? static_cast<int64_t>(client->redirect) : -1);
    return {};
  });
  engine.info_sections.emplace(
      "clients", [this](Figures& figures) { figures.add("tracking_clients", clients_.size()); });
  engine.info_sections.emplace("stats", [this](Figures& figures) {
    figures.add("tracking_total_keys", readers_.size());
    figures.add("tracking_total_prefixes", listeners_.size());
  });
}

const Tracking::Client* Tracking::find(const Session& session) const {
  const auto found = clients_.find(session.id);
  return found == clients_.end() ? nullptr : &found->second;
}

Result<Tracking::Client> Tracking::parse_options(Args words) const {
  Client wanted;
  for (Options options{words}; options.more();) {
    if (const auto id = options.take_value("redirect")) {
      if (wanted.redirect != 0)
        return fail("ERR A client can only redirect to a single other client");
      wanted.redirect = TRY(parse_integer(*id));
      if (!engine_.sessions().all().contains(wanted.redirect)) {
        return fail("ERR The client ID you want redirect to does not exist");
      }
    } else if (const auto prefix = options.take_value("prefix")) {
      wanted.prefixes.emplace(*prefix);
    } else if (options.take("bcast")) {
      wanted.broadcast = true;
    } else if (options.take("optin")) {
      wanted.opt_in = true;
    } else if (options.take("optout")) {
      wanted.opt_out = true;
    } else if (options.take("noloop")) {
      wanted.no_loop = true;
    } else {
      return syntax_error();
    }
  }
  return wanted;
}

Status Tracking::tracking_command(Context& ctx, Args args) {
  Client wanted = TRY(parse_options(args.subspan(3)));
  wanted.session = &ctx.session;
  if (iequals(args[2], "on")) {
    TRY(start(std::move(wanted)));
  } else if (iequals(args[2], "off")) {
    stop(ctx.session);
  } else {
    return syntax_error();
  }
  ctx.reply.ok();
  return {};
}

Status Tracking::start(Client wanted) {
  const Client* present = find(*wanted.session);
  if (!wanted.broadcast && !wanted.prefixes.empty()) {
    return fail("ERR PREFIX option requires BCAST mode to be enabled");
  }
  if (present != nullptr && present->broadcast != wanted.broadcast) {
    return fail(
        "ERR You can't switch BCAST mode on/off before disabling tracking for this client, and "
        "then re-enabling it with a different mode.");
  }
  if (wanted.broadcast && (wanted.opt_in || wanted.opt_out)) {
    return fail("ERR OPTIN and OPTOUT are not compatible with BCAST");
  }
  if (wanted.opt_in && wanted.opt_out)
    return fail("ERR You can't specify both OPTIN mode and OPTOUT mode");
  if (present != nullptr &&
      ((wanted.opt_in && present->opt_out) || (wanted.opt_out && present->opt_in))) {
    return fail(
        "ERR You can't switch OPTIN/OPTOUT mode before disabling tracking for this client, and "
        "then re-enabling it with a different mode.");
  }
  for (const auto& prefix : wanted.prefixes) {
    // In sorted order, if a prefix starts any other, it starts the next.
    if (const auto next = wanted.prefixes.upper_bound(prefix); next != wanted.prefixes.end()) {
      TRY(check_overlap(prefix, *next, "another provided"));
    }
    if (present == nullptr) continue;
    for (const auto& other : present->prefixes) TRY(check_overlap(prefix, other, "an existing"));
  }

  const uint64_t id = wanted.session->id;
  if (wanted.broadcast && wanted.prefixes.empty()) wanted.prefixes.emplace();
  if (present != nullptr)
    wanted.prefixes.insert(present->prefixes.begin(), present->prefixes.end());
  for (const auto& prefix : wanted.prefixes) listeners_[prefix].insert(id);
  clients_[id] = std::move(wanted);
  return {};
}

void Tracking::stop(const Session& session) {
  const Client* client = find(session);
  if (client == nullptr) return;
  for (const auto& prefix : client->prefixes) {
    auto& ids = listeners_.at(prefix);
    ids.erase(session.id);
    if (ids.empty()) listeners_.erase(prefix);
  }
  clients_.erase(session.id);
  if (clients_.empty()) readers_ = {};
}

Status Tracking::caching_command(Context& ctx, Args args) {
  const auto found = clients_.find(ctx.session.id);
  if (found == clients_.end()) {
    return fail(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or "
        "OPTOUT mode enabled");
  }
  const bool yes = iequals(args[2], "yes");
  if (!yes && !iequals(args[2], "no")) return syntax_error();
  if (!(yes ? found->second.opt_in : found->second.opt_out)) {
    return fail("ERR CLIENT CACHING {} is only valid when tracking is enabled in {} mode.",
                yes ? "YES" : "NO", yes ? "OPTIN" : "OPTOUT");
  }
  found->second.exception = true;
  ctx.reply.ok();
  return {};
}

Status Tracking::trackinginfo_command(Context& ctx, Args) {
  const Client off;
  const Client* found = find(ctx.session);
  const Client& client = found != nullptr ? *found : off;
  std::vector<std::string_view> flags{found != nullptr ? "on" : "off"};
  if (client.broadcast) flags.emplace_back("bcast");
  if (client.opt_in || client.opt_out) flags.emplace_back(client.opt_in ? "optin" : "optout");
  if (client.exception) flags.emplace_back(client.opt_in ? "caching-yes" : "caching-no");
  if (client.no_loop) flags.emplace_back("noloop");
  if (client.redirect_broken) flags.emplace_back("broken_redirect");

  ctx.reply.map(3);
  ctx.reply.bulk("flags");
  ctx.reply.set(flags.size());
  for (const auto flag : flags) ctx.reply.bulk(flag);
  ctx.reply.bulk("redirect");
  ctx.reply.integer(found != nullptr ? static_cast<int64_t>(client.redirect) : -1);
  ctx.reply.bulk("prefixes");
  ctx.reply.array(client.prefixes.size());
  for (const auto& prefix : client.prefixes) ctx.reply.bulk(prefix);
  return {};
}

void Tracking::on_finished(const Call& call) {
  const auto found = clients_.find(call.session.id);
  if (found == clients_.end() || found->second.broadcast) return;
  Client& client = found->second;
  const bool caches = client.opt_in ? client.exception : !client.exception;
  // A script's reads come here one by one.
  if (caches && call.command.has(catalog::Category::Read)) {
    catalog::for_each_key(call.command, call.args, [&](size_t index, catalog::KeyAccess) {
      remember(call.session.id, call.args[index]);
    });
  }
  if (call.origin == Origin::Client && !call.session.transaction.open &&
      call.command.root().name != "client") {
    client.exception = false;
  }
}

void Tracking::remember(uint64_t id, std::string_view key) {
  auto entry = readers_.find(key);
  if (entry == readers_.end()) {
    const size_t limit = engine_.settings().tracking_table_max_keys;
    while (limit != 0 && readers_.size() >= limit) invalidate(readers_.begin(), nullptr);
    entry = readers_.emplace(key, std::set<uint64_t>{}).first;
  }
  std::set<uint64_t>& ids = entry->second;
  // Clients that have gone are left in the table, so sweep them out of a key that never changes.
  if (ids.size() > 2 * clients_.size()) {
    std::erase_if(ids, [this](uint64_t other) { return !clients_.contains(other); });
  }
  ids.insert(id);
}

void Tracking::invalidate(Readers::iterator entry, const Session* by) {
  for (const uint64_t id : entry->second) {
    const auto found = clients_.find(id);
    if (found == clients_.end() || found->second.broadcast) continue;
    if (!found->second.no_loop || found->second.session != by) send(found->second, entry->first);
  }
  readers_.erase(entry);
}

void Tracking::on_key_changed(const Session* by, std::string_view key) {
  if (const auto entry = readers_.find(key); entry != readers_.end()) invalidate(entry, by);
  for (const auto& [prefix, ids] : listeners_) {
    if (!key.starts_with(prefix)) continue;
    for (const uint64_t id : ids) {
      Client& client = clients_.at(id);
      if (!client.no_loop || client.session != by) send(client, key);
    }
  }
}

void Tracking::on_flushed() {
  for (auto& [id, client] : clients_) send(client, std::nullopt);
  readers_ = {};
}

void Tracking::send(Client& client, std::optional<std::string_view> key) {
  Session* target = client.session;
  if (client.redirect != 0) {
    const auto found = engine_.sessions().all().find(client.redirect);
    client.redirect_broken = found == engine_.sessions().all().end();
    if (!client.redirect_broken) target = found->second;
  }
  // RESP2 has no pushes, so only a subscriber can be told.
  const bool resp3 = target->reply.resp3();
  if (!resp3 && (client.redirect == 0 || client.redirect_broken || !target->is_subscriber()))
    return;

  resp::Writer message = engine_.units().push_to(*target);
  message.push(resp3 ? 2 : 3);
  if (client.redirect_broken) {
    message.bulk("tracking-redir-broken");
    return message.integer(static_cast<int64_t>(client.redirect));
  }
  if (!resp3) message.bulk("message");
  message.bulk(resp3 ? "invalidate" : "__redis__:invalidate");
  key ? message.bulks({*key}) : message.null();
}

}  // namespace picket::node
