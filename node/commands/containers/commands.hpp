#pragma once

namespace picket::node {

class Registry;

/// The commands of lists, hashes, sets and sorted sets, with SORT and GEO.
void add_container_commands(Registry& registry);

void add_list_commands(Registry& registry);
void add_list_pop_commands(Registry& registry);
void add_hash_commands(Registry& registry);
void add_hash_expiry_commands(Registry& registry);
void add_set_commands(Registry& registry);
void add_sorted_set_commands(Registry& registry);
void add_sorted_set_range_commands(Registry& registry);
void add_sorted_set_algebra_commands(Registry& registry);
void add_sort_commands(Registry& registry);
void add_geo_commands(Registry& registry);

}  // namespace picket::node
