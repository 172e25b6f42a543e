#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/access/denial_log.hpp"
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
  /// After CONFIG SET.
  void reconfigure(const Settings& before, const Settings& now);
  /// Before CONFIG REWRITE: makes the `user` lines describe the present users.
  void export_to(Settings& settings) const;

  [[nodiscard]] std::shared_ptr<const User> find(std::string_view name) const;
  [[nodiscard]] const std::shared_ptr<const User>& default_user() const { return default_; }
  /// Null without a `cluster-secret`.
  [[nodiscard]] const std::shared_ptr<const User>& cluster_user() const { return cluster_; }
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

  /// ACL LOAD and ACL SAVE. A file with any error changes nothing.
  Status load();
  Status save() const;

  [[nodiscard]] DenialLog& log() { return log_; }

 private:
  void store(User user);
  void require_password(std::string_view password);
  Status check_has_file() const;

  std::map<std::string, std::shared_ptr<User>, std::less<>> users_;
  std::shared_ptr<const User> default_;
  std::shared_ptr<const User> cluster_;
  bool all_channels_ = false;
  std::string path_;
  AclFile file_;
  DenialLog log_;
};

}  // namespace picket::access
