#include "common/topology/configuration.hpp"

#include <algorithm>

namespace picket::topology {

const Assignment* find_assignment(const std::vector<Assignment>& list, std::string_view name) {
  const auto found = std::ranges::lower_bound(list, name, std::less<>{}, &Assignment::name);
  return found != list.end() && found->name == name ? &*found : nullptr;
}

Status validate(const Configuration& configuration) {
  size_t bytes = 0;
  for (const auto* list : {&configuration.settings, &configuration.users}) {
    if (std::ranges::adjacent_find(*list, std::greater_equal<>{}, &Assignment::name) != list->end())
      return fail("the settings or the users are out of order");
    for (const Assignment& assigned : *list) bytes += assigned.name.size() + assigned.value.size();
  }
  if (bytes > kMaxConfigurationBytes)
    return fail("a cluster's settings and users may take {} bytes in all", kMaxConfigurationBytes);
  const auto is_long = [](const ChangeRecord& change) {
    return std::max(change.author.size(), change.text.size()) > kMaxChangeBytes;
  };
  if (configuration.changes.size() > kMaxChanges ||
      std::ranges::any_of(configuration.changes, is_long))
    return fail("the list of changes is too long");
  return {};
}

}  // namespace picket::topology
