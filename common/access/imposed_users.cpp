// The part of Acl that keeps the cluster's users in force.

#include "common/access/acl.hpp"

namespace picket::access {

void Acl::impose(const std::string& name, std::optional<User> user) {
  INVARIANT(user ? user->name() == name : name != "default");
  imposed_.insert_or_assign(name, std::move(user));
  enforce(name);
}

void Acl::enforce(const std::string& name) {
  std::optional<User> user = imposed_.at(name);
  if (serves_peers(name)) {
    if (!user || !user->enabled() || !user->unrestricted()) return;
    if (!user->accepts(peers_->password)) {
      if (peers_->password.empty()) return;
      const std::string password = ">" + peers_->password;
      const std::string_view rules[] = {password};
      user->apply(rules).take();
    }
  }
  if (user) return store(std::move(*user));
  remove_user(name);
}

std::vector<std::string> Acl::deviating_users() const {
  std::vector<std::string> names;
  for (const auto& [name, wanted] : imposed_) {
    const auto user = find(name);
    if ((user ? user->line() : "") != (wanted ? wanted->line() : "")) names.push_back(name);
  }
  return names;
}

}  // namespace picket::access
