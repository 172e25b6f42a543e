#pragma once

#include <functional>
#include <set>
#include <string>

#include "common/access/client.hpp"
#include "common/settings/settings.hpp"
#include "common/topology/configuration.hpp"

namespace picket::configuration {

/// Puts the cluster's settings and users in force at one process, or at one thread of a proxy.
///
/// Invariant: the cluster's value wins over files and flags. A change made at this process alone
/// lasts until the cluster assigns that name again, and shows in adoption() meanwhile.
class Adopter {
 public:
  static constexpr size_t kMaxDifferences = 16;

  /// `apply` is the role's part of CONFIG SET: see settings::Apply. Make it before anything has
  /// changed `settings`: those are what an unset name returns to.
  Adopter(Settings& settings, access::Acl& acl, std::function<Status(const Settings&)> apply);

  /// Returns whether a user may have changed. The role then disconnects the clients that have lost
  /// access, and those for which came_too_early() holds. What failed before is tried again.
  bool adopt(const topology::Configuration& next);
  /// Whether the client logged in before this process had heard of the cluster's users, as one that
  /// the cluster defines. Ask right after adopt().
  [[nodiscard]] bool came_too_early(const access::ClientIdentity& client) const;
  /// Call after a setting or a user was changed at this process alone.
  void review();

  /// Whether adopt() would change anything, but by trying again.
  [[nodiscard]] bool is_news(const topology::Configuration& next) const {
    return adoptions_ == 0 || next != adopted_;
  }
  [[nodiscard]] const topology::Configuration& adopted() const { return adopted_; }
  [[nodiscard]] const topology::Adoption& adoption() const { return adoption_; }

 private:
  void adopt_settings(const topology::Configuration& next);
  bool adopt_users(const topology::Configuration& next);
  void note_failure(std::string_view name, std::string_view cause);

  Settings& settings_;
  access::Acl& acl_;
  std::function<Status(const Settings&)> apply_;
  Settings own_;       ///< From files and flags.
  Settings expected_;  ///< The same, under the cluster's values.
  topology::Configuration adopted_;
  std::set<std::string> failed_settings_;
  topology::Adoption adoption_;
  uint64_t adoptions_ = 0;
};

}  // namespace picket::configuration
