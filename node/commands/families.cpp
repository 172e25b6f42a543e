#include "node/commands/families.hpp"

#include "node/commands/containers/commands.hpp"

namespace picket::node {

void add_data_commands(Registry& registry) {
  add_string_commands(registry);
  add_increx_command(registry);
  add_lcs_command(registry);
  add_bitmap_commands(registry);
  add_hyperloglog_commands(registry);
  add_bloom_commands(registry);
  add_json_read_commands(registry);
  add_json_write_commands(registry);
  add_json_edit_commands(registry);
  add_cuckoo_commands(registry);
  add_count_min_commands(registry);
  add_top_k_commands(registry);
  add_t_digest_commands(registry);
  add_throttle_command(registry);
  add_array_commands(registry);
  add_array_query_commands(registry);
  add_stream_entry_commands(registry);
  add_stream_read_commands(registry);
  add_stream_group_commands(registry);
  add_stream_removal_commands(registry);
  add_stream_producer_commands(registry);
  add_stream_inspection_commands(registry);
  add_key_commands(registry);
  add_expiry_commands(registry);
  add_database_commands(registry);
  add_transaction_commands(registry);
  add_pubsub_commands(registry);
  add_container_commands(registry);
}

}  // namespace picket::node
