#include "common/configuration/draft.hpp"

#include <algorithm>

#include "common/settings/ignored.hpp"
#include "common/settings/names.hpp"
#include "common/settings/values.hpp"

namespace picket::configuration {
namespace {

using topology::Assignment;
using topology::find_assignment;

Result<const settings::Setting*> find_shareable(std::string_view written) {
  const std::string name = settings::normal_name(written);
  const settings::Setting* setting = settings::find(name);
  if (setting == nullptr) {
    if (settings::is_ignored(name)) return fail("it has no effect on Picket");
    const std::string_view nearest = settings::nearest_name(name);
    return fail("there is no such setting{}",
                nearest.empty() ? "" : fmt::format("; did you mean '{}'?", nearest));
  }
  if (setting->is_shareable()) return setting;
  if (setting->name == "requirepass" || setting->name == "user")
    return fail("send ACL SETUSER to a proxy instead");
  if (setting->has(settings::kSecret))
    return fail("the cluster stores no secret; change its file at each process");
  if (setting->has(settings::kLive))
    return fail("each process has its own; send CONFIG SET to the one that you mean");
  return fail("can't set immutable config");
}

/// A rule as the list of changes shows it.
std::string without_password(std::string_view rule) {
  const bool has_password = rule.find_first_of("><#!") == 0;
  return has_password ? fmt::format("{}(hidden)", rule[0]) : settings::as_word(rule);
}

}  // namespace

Draft::Draft(const topology::Configuration& base, bool sharded)
    : sharded_(sharded), next_{base.settings, base.users, {.version = base.version + 1}} {}

Status Draft::set(std::string_view name, std::string_view value) {
  const settings::Setting& setting = *TRY(find_shareable(name));
  Settings scratch;
  // A value may name only a part, such as one class of clients.
  if (const Assignment* old = find_assignment(next_.settings, setting.name)) {
    if (old->version == next_.change.version) return fail("duplicate parameter");
    (void)settings::assign(setting, old->value, scratch);
  }
  TRY(settings::assign(setting, value, scratch));
  if (setting.name == "cluster-enabled" && !scratch.cluster_enabled && sharded_)
    return fail("cluster-enabled cannot be off while there are several shards");
  if (setting.name == "acl-scope" && scratch.acl_scope == AclScope::Auto)
    return fail("argument must be 'cluster' or 'process'");
  std::string text = text_of(setting, scratch);
  describe(fmt::format("set {} {}", setting.name, settings::as_word(text)));
  assign(next_.settings, setting.name, std::move(text));
  return {};
}

Status Draft::unset(std::string_view name) {
  const auto setting = find_shareable(name);
  // A later version of Picket may have assigned a name that this one does not know.
  const std::string known{setting ? (*setting)->name : name};
  const size_t erased =
      std::erase_if(next_.settings, [&](const Assignment& it) { return it.name == known; });
  if (erased == 0 && !setting) return fail(setting.message());
  describe("unset " + known);
  return {};
}

Result<std::optional<access::User>> Draft::find_user(std::string_view name,
                                                     const access::Acl& local) const {
  if (const Assignment* assigned = find_assignment(next_.users, name)) {
    if (assigned->value.empty()) return std::nullopt;
    return TRY(access::User::parse(assigned->value));
  }
  if (const auto own = local.find(name)) return *own;
  return std::nullopt;
}

Status Draft::set_user(std::string_view name, Args rules, const access::Acl& local,
                       bool all_channels) {
  if (name.empty() || !access::is_single_word(name))
    return fail("ERR Usernames can't contain spaces or null characters");
  access::User user =
      TRY(find_user(name, local)).value_or(access::User{std::string{name}, all_channels});
  TRY(user.apply(rules, all_channels));
  assign(next_.users, name, user.line());
  std::string words = "ACL SETUSER " + settings::as_word(name);
  for (const std::string_view rule : rules) words += " " + without_password(rule);
  describe(words);
  return {};
}

Result<int64_t> Draft::delete_users(Args names, const access::Acl& local) {
  int64_t deleted = 0;
  std::string words = "ACL DELUSER";
  for (const std::string_view name : names) {
    if (name == "default") return fail("ERR The 'default' user cannot be removed");
    const Assignment* assigned = find_assignment(next_.users, name);
    deleted += (assigned != nullptr ? !assigned->value.empty() : local.find(name) != nullptr);
    // Even if it is unknown here, another process's files may define it.
    assign(next_.users, name, "");
    words += " " + settings::as_word(name);
  }
  forget_old_deletions(local);
  describe(words);
  return deleted;
}

void Draft::forget_old_deletions(const access::Acl& local) {
  const auto may_go = [&](const Assignment& user) {
    return user.value.empty() && !local.declares(user.name);
  };
  std::vector<uint64_t> versions;
  for (const Assignment& user : next_.users) {
    if (may_go(user)) versions.push_back(user.version);
  }
  if (versions.size() <= kMaxDeletedUsers) return;
  std::ranges::sort(versions, std::greater{});
  std::erase_if(next_.users, [&](const Assignment& user) {
    return may_go(user) && user.version < versions[kMaxDeletedUsers - 1];
  });
}

void Draft::assign(std::vector<Assignment>& list, std::string_view name, std::string value) {
  auto place = std::ranges::lower_bound(list, name, std::less<>{}, &Assignment::name);
  if (place == list.end() || place->name != name) place = list.insert(place, {std::string{name}});
  place->value = std::move(value);
  place->version = next_.change.version;
}

void Draft::describe(std::string_view words) {
  std::string& text = next_.change.text;
  text.append(text.empty() ? "" : "; ").append(words);
  if (text.size() > topology::kMaxChangeBytes)
    text.replace(topology::kMaxChangeBytes - 3, std::string::npos, "...");
}

topology::Configure Draft::request(uint64_t id, std::string_view author, UnixMillis now) const {
  topology::Configure request = next_;
  request.change.id = id;
  request.change.author = author.substr(0, topology::kMaxChangeBytes);
  request.change.unix_millis = now;
  return request;
}

Status check_level(topology::FeatureLevel level) {
  if (level >= topology::FeatureLevel::Administration) return {};
  return fail("the cluster holds no settings or users below feature level {}; see picket status",
              topology::FeatureLevel::Administration);
}

Status outcome_of(const topology::Reply& reply) {
  switch (reply.outcome) {
    case topology::Outcome::Done:
      return reply.text.empty() ? Status{} : fail("the change is committed, but {}", reply.text);
    case topology::Outcome::Stale:
      return fail("nothing was changed, because other changes kept coming first");
    case topology::Outcome::Refused:
      return fail(reply.text);
    case topology::Outcome::Unanswered:
      break;
  }
  return fail("outcome unknown: {}. The change may still take effect; see picket config changes",
              reply.text);
}

bool is_for_cluster(std::string_view name) {
  const settings::Setting* setting = settings::find(settings::normal_name(name));
  if (setting == nullptr) return false;
  return setting->name == "acl-scope" ||
         (setting->applies_to(ProcessRole::Node) && !setting->applies_to(ProcessRole::Proxy));
}

}  // namespace picket::configuration
