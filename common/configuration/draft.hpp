#pragma once

#include <string>

#include "common/access/acl.hpp"
#include "common/topology/requests.hpp"

namespace picket::configuration {

/// The next version of a cluster's settings and users, while a proxy or a command works it out.
/// After an Error it is to be dropped.
class Draft {
 public:
  /// Deleted users are remembered, so that no process's files bring one back. Beyond this many, the
  /// oldest are forgotten, but for those that the files of the proxy at work define.
  static constexpr size_t kMaxDeletedUsers = 1024;

  /// Each change, with its repetitions, is given up after this.
  static constexpr Duration kPatience = 15s;

  /// `sharded`: whether the cluster's keys are on several shards.
  Draft(const topology::Configuration& base, bool sharded);

  /// An Error is worded as the reason in Redis's refusal of CONFIG SET.
  Status set(std::string_view name, std::string_view value);
  /// Each process returns to the value of its own files and flags.
  Status unset(std::string_view name);

  // `local` has the users that the cluster does not define. An Error is a reply.

  /// ACL SETUSER. `all_channels` is the acl-pubsub-default setting.
  Status set_user(std::string_view name, Args rules, const access::Acl& local, bool all_channels);
  /// ACL DELUSER. Returns how many there were.
  Result<int64_t> delete_users(Args names, const access::Acl& local);

  /// `id` stays the same when a change that was stale is drafted anew.
  [[nodiscard]] topology::Configure request(uint64_t id, std::string_view author,
                                            UnixMillis now) const;

 private:
  [[nodiscard]] Result<std::optional<access::User>> find_user(std::string_view name,
                                                              const access::Acl& local) const;
  void assign(std::vector<topology::Assignment>& list, std::string_view name, std::string value);
  void forget_old_deletions(const access::Acl& local);
  void describe(std::string_view words);

  bool sharded_;
  topology::Configure next_;
};

/// Fails if a cluster at that level has nowhere to keep them.
Status check_level(topology::FeatureLevel level);
/// What the answer to a Draft's request means for whoever asked. One that is still Stale has lost
/// to other changes for kPatience.
Status outcome_of(const topology::Reply& reply);

/// For CONFIG SET at a proxy: whether the cluster takes the setting, rather than that proxy.
bool is_for_cluster(std::string_view name);

}  // namespace picket::configuration
