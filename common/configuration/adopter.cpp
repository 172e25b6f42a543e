#include "common/configuration/adopter.hpp"

#include "common/base/log.hpp"
#include "common/settings/config.hpp"
#include "common/settings/names.hpp"
#include "common/settings/values.hpp"

namespace picket::configuration {
namespace {

using topology::Assignment;
using topology::Configuration;
using topology::find_assignment;

constexpr size_t kMaxNoteBytes = 256;

bool is_same(const Assignment* one, const Assignment* other) {
  return one != nullptr && other != nullptr ? *one == *other : one == other;
}

/// Nothing for a user that is deleted.
Result<std::optional<access::User>> user_of(const Assignment& assigned) {
  if (assigned.value.empty() && assigned.name != "default") return std::nullopt;
  access::User user = TRY(access::User::parse(assigned.value));
  if (user.name() != assigned.name) return fail("its line names another user");
  return user;
}

}  // namespace

Adopter::Adopter(Settings& settings, access::Acl& acl, std::function<Status(const Settings&)> apply)
    : settings_(settings), acl_(acl), apply_(std::move(apply)), own_(settings), expected_(own_) {}

bool Adopter::adopt(const Configuration& next) {
  ++adoptions_;
  const std::string failed_before = std::exchange(adoption_.failure, {});
  if (own_.acl_scope == AclScope::Auto)
    own_.acl_scope = next.founded_with_users ? AclScope::Cluster : AclScope::Process;
  adopt_settings(next);
  if (settings_.acl_scope == AclScope::Auto) settings_.acl_scope = expected_.acl_scope;
  const bool users_changed = adopt_users(next);
  if (next.version != adopted_.version)
    log::debug("adopted version {} of the cluster's settings and users", next.version);
  if (!adoption_.failure.empty() && adoption_.failure != failed_before)
    log::warning("this process {}", adoption_.failure);
  adopted_ = next;
  adoption_.version = next.version;
  review();
  return users_changed;
}

void Adopter::adopt_settings(const Configuration& next) {
  const std::set<std::string> failed_before = std::exchange(failed_settings_, {});
  expected_ = own_;
  for (const Assignment& assigned : next.settings) {
    const settings::Setting* setting = settings::find(assigned.name);
    if (setting == nullptr || !setting->is_shareable())
      note_failure(assigned.name, "this version of Picket cannot take it from the cluster");
  }
  for (const settings::Setting* setting : settings::all()) {
    if (!setting->is_shareable() || !setting->applies_to(settings_.role)) continue;
    const std::string name{setting->name};
    const Assignment* assigned = find_assignment(next.settings, name);
    Status done = assigned != nullptr ? assign(*setting, assigned->value, expected_) : Status{};
    const bool is_due = !is_same(assigned, find_assignment(adopted_.settings, name)) ||
                        failed_before.contains(name);
    if (done && is_due) {
      const std::string value = text_of(*setting, expected_);
      const std::string_view pair[] = {name, value};
      done = settings::config_set(settings_, pair, apply_);
    }
    // An own value that cannot be had back shows as a difference.
    if (done || assigned == nullptr) continue;
    failed_settings_.insert(name);
    note_failure(name, done.message());
  }
}

bool Adopter::adopt_users(const Configuration& next) {
  bool changed = false;
  for (const Assignment& old : adopted_.users) {
    if (find_assignment(next.users, old.name) != nullptr) continue;
    // Only deleted users leave the list, so this process may have missed the deletion.
    if (old.name != "default" && !acl_.declares(old.name)) acl_.impose(old.name, std::nullopt);
    acl_.release(old.name);
    changed = true;
  }
  for (const Assignment& assigned : next.users) {
    auto user = user_of(assigned);
    if (!user) {
      note_failure("the user " + assigned.name, user.message());
    } else if (!is_same(&assigned, find_assignment(adopted_.users, assigned.name))) {
      acl_.impose(assigned.name, user.take());
      changed = true;
    }
  }
  return changed;
}

void Adopter::note_failure(std::string_view name, std::string_view cause) {
  if (!adoption_.failure.empty()) return;
  adoption_.failure = fmt::format("cannot apply {}: {}", name, cause).substr(0, kMaxNoteBytes);
}

bool Adopter::came_too_early(const access::ClientIdentity& client) const {
  const std::string& name = client.user->name();
  const bool is_open_to_all = client.user->enabled() && !client.user->needs_password();
  return adoptions_ == 1 && client.authenticated && !client.knows_secret && !is_open_to_all &&
         acl_.is_imposed(name) && !acl_.serves_peers(name);
}

void Adopter::review() {
  std::vector<topology::Note>& notes = adoption_.differences;
  notes.clear();
  const auto note = [&](const std::string& text) {
    if (notes.size() < kMaxDifferences) notes.push_back({text.substr(0, kMaxNoteBytes)});
  };
  for (const settings::Setting* setting : settings::all()) {
    // A node turns cluster-enabled on by itself.
    if (!setting->is_shareable() || setting->name == "cluster-enabled") continue;
    // What a proxy or a sentinel is told is its own affair, unless the cluster says otherwise.
    const bool is_assigned = find_assignment(adopted_.settings, setting->name) != nullptr;
    if (!is_assigned && settings_.role != ProcessRole::Node) continue;
    const std::string here = text_of(*setting, settings_);
    const std::string usual = text_of(*setting, expected_);
    if (here == usual) continue;
    note(fmt::format("has {} {} of its own, in place of {} {}", setting->name,
                     settings::as_word(here), is_assigned ? "the cluster's" : "the configured",
                     settings::as_word(usual)));
  }
  for (const std::string& name : acl_.deviating_users()) {
    note(fmt::format("has a user {} that differs from the cluster's{}", name,
                     acl_.serves_peers(name)
                         ? ", since the other processes log in as that; give all a cluster-secret"
                         : ""));
  }
}

}  // namespace picket::configuration
