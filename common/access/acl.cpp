#include "common/access/acl.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/text_file.hpp"
#include "common/settings/settings.hpp"

namespace picket::access {
namespace {

User initial_default_user() { return User::parse("user default on nopass ~* &* +@all").take(); }

bool lists(const std::vector<User>& users, std::string_view name) {
  return std::any_of(users.begin(), users.end(),
                     [name](const User& user) { return user.name() == name; });
}

Status add_line(std::string_view line, bool all_channels, std::vector<User>& users) {
  auto user = User::parse(line, all_channels);
  if (!user) return fail(user.message().substr(std::string_view{"ERR "}.size()));
  if (lists(users, user->name())) return fail("Duplicate user '{}' found", user->name());
  users.push_back(user.take());
  return {};
}

}  // namespace

Login peer_login(const Settings& settings) {
  if (!settings.cluster_secret.empty()) {
    const Secret secret{settings.cluster_secret, settings.former.cluster_secret};
    return {std::string{kClusterUser}, secret.proof()};
  }
  return {settings.masteruser,
          settings.masterauth.empty() ? settings.requirepass : settings.masterauth};
}

Acl::Acl() {
  store(initial_default_user());
  default_ = find("default");
  log_.set_capacity(Settings{}.acllog_max_len);
}

Status Acl::configure(const Settings& settings, AclFile file) {
  path_ = settings.aclfile;
  file_ = std::move(file);
  reconfigure({}, settings);
  if (!settings.cluster_secret.empty()) {
    const std::string_view rules[] = {"on", "~*", "&*", "+@all"};
    User user{std::string{kClusterUser}};
    TRY(user.apply(rules));
    cluster_ = std::make_shared<const User>(std::move(user));
  }
  if (!path_.empty()) {
    if (settings.users.empty()) return load();
    return fail("users are defined both by `user` lines and by `aclfile`: keep one of the two");
  }
  std::vector<User> declared;
  for (const auto& words : settings.users) {
    const std::vector<std::string_view> views(words.begin(), words.end());
    if (views.empty() || views[0].empty() || !is_single_word(views[0])) {
      return fail("a `user` line must start with a name that has no blanks");
    }
    if (lists(declared, views[0])) return fail("the user {} is defined twice", views[0]);
    User& user = declared.emplace_back(words[0], all_channels_);
    if (const Status status = user.apply(Args{views}.subspan(1), all_channels_); !status) {
      return fail("in the definition of the user {}: {}", views[0], status.message());
    }
  }
  for (const User& user : declared) declared_.insert(user.name());
  for (User& user : declared) store(std::move(user));
  return {};
}

void Acl::reconfigure(const Settings& before, const Settings& now) {
  all_channels_ = now.acl_pubsub_default == DefaultChannels::AllChannels;
  log_.set_capacity(now.acllog_max_len);
  secret_ = {now.cluster_secret, now.former.cluster_secret};
  if (now.former.requirepass != before.former.requirepass) {
    rotate_password(before, now);
  } else if (now.requirepass != before.requirepass) {
    require_password(now.requirepass);
  }
  if (now.role != ProcessRole::Node || !now.cluster_secret.empty()) return;
  Login login = peer_login(now);
  if (login.user.empty()) login.user = "default";
  const std::optional<Login> old = std::exchange(peers_, login);
  if (old && old->password != login.password && is_imposed(login.user)) enforce(login.user);
}

/// The default user's other passwords stay. If `requirepass` is not one of them, nothing changes.
void Acl::rotate_password(const Settings& before, const Settings& now) {
  if (is_imposed("default") || !default_->needs_password() ||
      !default_->accepts(before.requirepass)) {
    return;
  }
  const std::string& expired = before.former.requirepass;
  const std::string dropped = expired.empty() || !default_->accepts(expired) ? "" : "<" + expired;
  const std::string added = ">" + now.requirepass;
  const std::string_view rules[] = {dropped, added};
  set_user("default", rules).take();
}

void Acl::require_password(std::string_view password) {
  const std::string rule = password.empty() ? "nopass" : fmt::format(">{}", password);
  const std::string_view rules[] = {"resetpass", rule};
  set_user("default", rules).take();
}

void Acl::export_to(Settings& settings) const {
  if (!path_.empty()) return;
  settings.users.clear();
  // A line for the default user overrides `requirepass`, so it gets one only if it needs one.
  Acl implied;
  const Settings before{.requirepass = settings.former.requirepass};
  implied.require_password(before.requirepass);
  implied.reconfigure(before, settings);
  for (const auto& [name, user] : users_) {
    const std::string line = user->line();
    if (line == implied.default_->line()) continue;
    auto& words = settings.users.emplace_back();
    for (size_t at = line.find(' '); at != std::string::npos;) {
      const size_t start = at + 1;
      at = line.find(' ', start);
      words.push_back(line.substr(start, at - start));
    }
  }
}

std::shared_ptr<const User> Acl::find(std::string_view name) const {
  const auto found = users_.find(name);
  return found == users_.end() ? nullptr : found->second;
}

void Acl::store(User user) {
  auto& slot = users_[user.name()];
  if (slot) {
    *slot = std::move(user);
  } else {
    slot = std::make_shared<User>(std::move(user));
  }
}

Status Acl::set_user(std::string_view name, Args rules) {
  if (name.empty() || !is_single_word(name)) {
    return fail("ERR Usernames can't contain spaces or null characters");
  }
  const auto known = find(name);
  User user = known ? *known : User{std::string(name), all_channels_};
  TRY(user.apply(rules, all_channels_));
  store(std::move(user));
  return {};
}

bool Acl::remove_user(std::string_view name) {
  INVARIANT(name != "default");
  const auto found = users_.find(name);
  if (found == users_.end()) return false;
  found->second->remove();
  users_.erase(found);
  return true;
}

std::vector<User> Acl::users() const {
  std::vector<User> copies;
  copies.reserve(users_.size());
  for (const auto& [name, user] : users_) copies.push_back(*user);
  return copies;
}

void Acl::replace(std::vector<User> users) {
  if (!lists(users, "default")) users.push_back(initial_default_user());
  for (const User& old : this->users()) {
    if (!lists(users, old.name())) remove_user(old.name());
  }
  for (User& user : users) store(std::move(user));
}

Status Acl::check_has_file() const {
  if (!path_.empty()) return {};
  return fail(
      "ERR This Redis instance is not configured to use an ACL file. You may want to specify users "
      "via the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a Redis "
      "configuration file set) in order to store users in the Redis configuration.");
}

Status Acl::load() {
  TRY(check_has_file());
  const auto text = file_.read(path_);
  const auto lines = text ? as_lines(path_, *text) : fail(text.message());
  if (!lines) return fail("ERR Error loading ACLs: {}", lines.message());

  std::vector<User> loaded;
  std::string_view rest = *lines;
  for (size_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    const size_t start = line.find_first_not_of(" \t\r");
    if (start == std::string_view::npos || line[start] == '#') continue;
    if (const Status status = add_line(line, all_channels_, loaded); !status) {
      return fail("ERR {}:{}: {}{}. No change to the previously active ACL rules was performed",
                  path_, number, status.message(), no_break_space_hint(*lines));
    }
  }
  // A file that is silent about the default user must not take its password away.
  if (!lists(loaded, "default")) loaded.push_back(*default_);
  declared_.clear();
  for (const User& user : loaded) declared_.insert(user.name());
  // A user that is removed loses its clients, also if it is put back at once.
  for (const auto& [name, user] : imposed_) {
    if (const auto kept = find(name); kept && !lists(loaded, name)) loaded.push_back(*kept);
  }
  replace(std::move(loaded));
  for (const auto& [name, user] : imposed_) enforce(name);
  return {};
}

Status Acl::save() const {
  TRY(check_has_file());
  std::string text;
  for (const auto& [name, user] : users_) text += user->line() + '\n';
  if (const Status status = file_.write(path_, text); !status) {
    return fail("ERR There was an error trying to save the ACLs: {}", status.message());
  }
  return {};
}

}  // namespace picket::access
