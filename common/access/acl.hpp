#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/access/denial_log.hpp"
#include "common/access/secret.hpp"
#include "common/access/user.hpp"

namespace picket {
struct Settings;
}

namespace picket::access {

/// How a role reads, and atomically replaces, the file that `aclfile` names.
struct AclFile {
  std::function<Result<std::string>(const std::string& path)> read;
  std::function<Status(const std::string& path, std::string_view text)> write;
};

/// Processes log in to each other under this name, with `cluster-secret` as the password. That user
/// may do anything, and no ACL command lists or changes it.
inline constexpr std::string_view kClusterUser = "picket-cluster";

struct Login {
  std::string user;      ///< Empty: the default user.
  std::string password;  ///< Empty: there is no need to log in.
};

/// How a process with these settings logs in to another.
Login peer_login(const Settings& settings);

/// The users of one thread, and its log of refusals.
/// Invariant: there is a user named "default". A user changes in place, so that the clients that
/// point to it see each change at once.
class Acl {
 public:
  /// Starts with a default user that needs no password and may do anything.
  Acl();
  Acl(Acl&&) = default;
  Acl& operator=(Acl&&) = default;

  /// At start-up: takes `requirepass`, and the `user` lines or the `aclfile`.
  Status configure(const Settings& settings, AclFile file);
  /// After CONFIG SET, or the change of a secret's file.
  void reconfigure(const Settings& before, const Settings& now);
  /// Before CONFIG REWRITE: makes the `user` lines describe the present users.
  void export_to(Settings& settings) const;

  [[nodiscard]] std::shared_ptr<const User> find(std::string_view name) const;
  [[nodiscard]] const std::shared_ptr<const User>& default_user() const { return default_; }
  /// Null without a `cluster-secret`.
  [[nodiscard]] const std::shared_ptr<const User>& cluster_user() const { return cluster_; }
  [[nodiscard]] bool is_cluster_secret(std::string_view password) const {
    return cluster_ && secret_.accepts(password);
  }
  /// Whether a client must authenticate before anything else.
  [[nodiscard]] bool requires_login() const {
    return default_->needs_password() || !default_->enabled();
  }

  Status set_user(std::string_view name, Args rules);
  /// Returns whether there was such a user. `name` must not be "default".
  bool remove_user(std::string_view name);

  /// A copy of every user, by name. With replace(), it carries a change to another thread's Acl.
  [[nodiscard]] std::vector<User> users() const;
  /// Keeps just `users`. Without one named "default", that user is as it is at first.
  void replace(std::vector<User> users);

  // The cluster's users, in imposed_users.cpp. They win over this process's files.

  /// `user` is the cluster's definition of `name`, or nothing if the cluster has deleted it.
  void impose(const std::string& name, std::optional<User> user);
  /// The cluster no longer says anything of `name`.
  void release(const std::string& name) { imposed_.erase(name); }
  [[nodiscard]] bool is_imposed(std::string_view name) const { return imposed_.contains(name); }
  /// Whether the files or flags define it.
  [[nodiscard]] bool declares(std::string_view name) const { return declared_.contains(name); }
  /// The names of the cluster's users that are otherwise here.
  [[nodiscard]] std::vector<std::string> deviating_users() const;
  /// Whether other processes log in here as `name`, for want of a `cluster-secret`. Whatever the
  /// cluster says of such a user, their login goes on working.
  [[nodiscard]] bool serves_peers(std::string_view name) const {
    return peers_ && peers_->user == name;
  }

  /// ACL LOAD and ACL SAVE. A file with any error changes nothing.
  Status load();
  Status save() const;

  [[nodiscard]] DenialLog& log() { return log_; }

 private:
  void store(User user);
  void require_password(std::string_view password);
  void rotate_password(const Settings& before, const Settings& now);
  void enforce(const std::string& name);
  Status check_has_file() const;

  std::map<std::string, std::shared_ptr<User>, std::less<>> users_;
  std::shared_ptr<const User> default_;
  std::shared_ptr<const User> cluster_;
  Secret secret_;
  std::optional<Login> peers_;
  std::map<std::string, std::optional<User>, std::less<>> imposed_;
  std::set<std::string, std::less<>> declared_;
  bool all_channels_ = false;
  std::string path_;
  AclFile file_;
  DenialLog log_;
};

}  // namespace picket::access
