#pragma once

namespace picket::node {

class Registry;

/// Every command that needs nothing but the engine.
void add_data_commands(Registry& registry);

void add_string_commands(Registry& registry);
void add_increx_command(Registry& registry);
void add_lcs_command(Registry& registry);
void add_bitmap_commands(Registry& registry);
void add_hyperloglog_commands(Registry& registry);
void add_bloom_commands(Registry& registry);
void add_json_read_commands(Registry& registry);
void add_json_write_commands(Registry& registry);
void add_json_edit_commands(Registry& registry);
void add_cuckoo_commands(Registry& registry);
void add_count_min_commands(Registry& registry);
void add_top_k_commands(Registry& registry);
void add_t_digest_commands(Registry& registry);
void add_throttle_command(Registry& registry);
void add_array_commands(Registry& registry);
void add_array_query_commands(Registry& registry);
void add_stream_entry_commands(Registry& registry);
void add_stream_read_commands(Registry& registry);
void add_stream_group_commands(Registry& registry);
void add_stream_removal_commands(Registry& registry);
void add_stream_producer_commands(Registry& registry);
void add_stream_inspection_commands(Registry& registry);
void add_key_commands(Registry& registry);
void add_expiry_commands(Registry& registry);
void add_database_commands(Registry& registry);
void add_transaction_commands(Registry& registry);
void add_pubsub_commands(Registry& registry);

}  // namespace picket::node
