#include "node/commands/containers/commands.hpp"

namespace picket::node {

void add_container_commands(Registry& registry) {
  add_list_commands(registry);
  add_list_pop_commands(registry);
  add_hash_commands(registry);
  add_hash_expiry_commands(registry);
  add_set_commands(registry);
  add_sorted_set_commands(registry);
  add_sorted_set_range_commands(registry);
  add_sorted_set_algebra_commands(registry);
  add_sort_commands(registry);
  add_geo_commands(registry);
}

}  // namespace picket::node
