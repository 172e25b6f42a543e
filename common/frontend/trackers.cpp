#include "common/frontend/trackers.hpp"

#include "common/base/numbers.hpp"

namespace picket::frontend {
namespace {

Status check_overlap(std::string_view prefix, std::string_view other, std::string_view which) {
  if (prefix == other || !(prefix.starts_with(other) || other.starts_with(prefix))) return {};
  return fail(
      "ERR Prefix '{}' overlaps with {} prefix '{}'. Prefixes for a single client must not "
      "overlap.",
      prefix, which, other);
}

/// `present` may be null.
Status check_change(const Trackers::Mode* present, const Trackers::Mode& wanted) {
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
  return {};
}

}  // namespace

Error Trackers::no_such_target() {
  return fail("ERR The client ID you want redirect to does not exist");
}

Result<std::optional<Trackers::Mode>> Trackers::parse(Args args,
                                                      FunctionRef<bool(uint64_t)> exists) {
  constexpr std::pair<std::string_view, bool Mode::*> kSwitches[] = {{"bcast", &Mode::broadcast},
                                                                     {"optin", &Mode::opt_in},
                                                                     {"optout", &Mode::opt_out},
                                                                     {"noloop", &Mode::no_loop}};
  Mode wanted;
  for (size_t i = 3; i < args.size(); ++i) {
    const std::string option = to_lower(args[i]);
    const auto* named =
        std::ranges::find_if(kSwitches, [&](auto& it) { return it.first == option; });
    if (named != std::end(kSwitches)) {
      wanted.*named->second = true;
    } else if (option == "prefix" && i + 1 < args.size()) {
      wanted.prefixes.emplace(args[++i]);
    } else if (option == "redirect" && i + 1 < args.size()) {
      if (wanted.redirect != 0)
        return fail("ERR A client can only redirect to a single other client");
      const auto id = to_integer(args[++i]);
      if (!id) return fail("ERR value is not an integer or out of range");
      wanted.redirect = *id;
      if (wanted.redirect == 0 || !exists(wanted.redirect)) return no_such_target();
    } else {
      return fail("ERR syntax error");
    }
  }
  if (iequals(args[2], "on")) return std::optional{std::move(wanted)};
  if (iequals(args[2], "off")) return std::optional<Mode>{};
  return fail("ERR syntax error");
}

Status Trackers::set(uint64_t id, std::optional<Mode> wanted) {
  if (!wanted) {
    stop(id);
    return {};
  }
  const Mode* present = find(id);
  TRY(check_change(present, *wanted));
  if (wanted->broadcast && wanted->prefixes.empty()) wanted->prefixes.emplace();
  if (present != nullptr)
    wanted->prefixes.insert(present->prefixes.begin(), present->prefixes.end());
  for (const auto& prefix : wanted->prefixes) listeners_[prefix].insert(id);
  modes_[id] = std::move(*wanted);
  return {};
}

void Trackers::stop(uint64_t id) {
  const Mode* mode = find(id);
  if (mode == nullptr) return;
  for (const auto& prefix : mode->prefixes) {
    auto& ids = listeners_.at(prefix);
    ids.erase(id);
    if (ids.empty()) listeners_.erase(prefix);
  }
  modes_.erase(id);
  if (modes_.empty()) readers_ = {};
}

Trackers::Mode* Trackers::find(uint64_t id) {
  const auto found = modes_.find(id);
  return found == modes_.end() ? nullptr : &found->second;
}

const Trackers::Mode* Trackers::find(uint64_t id) const {
  return const_cast<Trackers*>(this)->find(id);
}

std::string Trackers::flags_of(uint64_t id) const {
  const Mode* mode = find(id);
  if (mode == nullptr) return {};
  return fmt::format("t{}{}", mode->redirect_broken ? "R" : "", mode->broadcast ? "B" : "");
}

int64_t Trackers::redirect_of(uint64_t id) const {
  const Mode* mode = find(id);
  return mode != nullptr ? static_cast<int64_t>(mode->redirect) : -1;
}

Status Trackers::answer(uint64_t id, Args args, resp::Writer& reply) {
  if (iequals(args[1], "caching")) {
    TRY(make_exception(id, args[2]));
    reply.ok();
  } else {
    iequals(args[1], "getredir") ? reply.integer(redirect_of(id)) : write_info(id, reply);
  }
  return {};
}

Status Trackers::make_exception(uint64_t id, std::string_view word) {
  Mode* mode = find(id);
  if (mode == nullptr) {
    return fail(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or "
        "OPTOUT mode enabled");
  }
  const bool yes = iequals(word, "yes");
  if (!yes && !iequals(word, "no")) return fail("ERR syntax error");
  if (!(yes ? mode->opt_in : mode->opt_out)) {
    return fail("ERR CLIENT CACHING {} is only valid when tracking is enabled in {} mode.",
                yes ? "YES" : "NO", yes ? "OPTIN" : "OPTOUT");
  }
  mode->exception = true;
  return {};
}

void Trackers::write_info(uint64_t id, resp::Writer& reply) const {
  const Mode off;
  const Mode* found = find(id);
  const Mode& mode = found != nullptr ? *found : off;
  std::vector<std::string_view> flags{found != nullptr ? "on" : "off"};
  if (mode.broadcast) flags.emplace_back("bcast");
  if (mode.opt_in || mode.opt_out) flags.emplace_back(mode.opt_in ? "optin" : "optout");
  if (mode.exception) flags.emplace_back(mode.opt_in ? "caching-yes" : "caching-no");
  if (mode.no_loop) flags.emplace_back("noloop");
  if (mode.redirect_broken) flags.emplace_back("broken_redirect");

  reply.map(3);
  reply.bulk("flags");
  reply.set(flags.size());
  for (const auto flag : flags) reply.bulk(flag);
  reply.bulk("redirect");
  reply.integer(redirect_of(id));
  reply.bulk("prefixes");
  reply.array(mode.prefixes.size());
  for (const auto& prefix : mode.prefixes) reply.bulk(prefix);
}

void Trackers::remember(uint64_t id, std::string_view key, size_t most_keys) {
  auto entry = readers_.find(key);
  if (entry == readers_.end()) {
    while (most_keys != 0 && readers_.size() >= most_keys) invalidate(readers_.begin(), 0);
    entry = readers_.emplace(key, std::set<uint64_t>{}).first;
  }
  std::set<uint64_t>& ids = entry->second;
  // Clients that have gone are left in the table, so sweep them out of a key that never changes.
  if (ids.size() > 2 * modes_.size()) {
    std::erase_if(ids, [this](uint64_t other) { return !modes_.contains(other); });
  }
  ids.insert(id);
}

void Trackers::invalidate(Readers::iterator entry, uint64_t by) {
  for (const uint64_t id : entry->second) {
    Mode* mode = find(id);
    if (mode != nullptr && !mode->broadcast && !(mode->no_loop && id == by))
      tell_(id, *mode, entry->first);
  }
  readers_.erase(entry);
}

void Trackers::on_key_changed(uint64_t by, std::string_view key) {
  if (const auto entry = readers_.find(key); entry != readers_.end()) invalidate(entry, by);
  for (const auto& [prefix, ids] : listeners_) {
    if (!key.starts_with(prefix)) continue;
    for (const uint64_t id : ids) {
      Mode& mode = modes_.at(id);
      if (!(mode.no_loop && id == by)) tell_(id, mode, key);
    }
  }
}

void Trackers::on_flushed() {
  for (auto& [id, mode] : modes_) tell_(id, mode, std::nullopt);
  readers_ = {};
}

void Trackers::write_invalidation(resp::Writer& out, Key key) {
  out.push(out.resp3() ? 2 : 3);
  if (!out.resp3()) out.bulk("message");
  out.bulk(out.resp3() ? "invalidate" : "__redis__:invalidate");
  key ? out.bulks({*key}) : out.null();
}

void Trackers::write_broken_redirect(resp::Writer& out, uint64_t target) {
  out.push(2);
  out.bulk("tracking-redir-broken");
  out.integer(static_cast<int64_t>(target));
}

}  // namespace picket::frontend
