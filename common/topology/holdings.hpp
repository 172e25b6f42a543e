#pragma once

#include <string>

#include "common/catalog/slot.hpp"
#include "common/topology/topology.hpp"

/// Set arithmetic on what shards own. All but validate() expect valid Holdings. Any thread.
namespace picket::topology {

Holdings operator+(const Holdings& first, const Holdings& second);
Holdings operator-(const Holdings& first, const Holdings& second);
Holdings operator&(const Holdings& first, const Holdings& second);

bool contains(const Holdings& holdings, int database, Slot slot);
size_t count_slots(const Holdings& holdings);
/// The lowest `count` slots, or all if there are fewer; no database.
Holdings first_slots(const Holdings& holdings, size_t count);

Holdings holdings_of(const Shard& shard);
/// Whether keys may live on several shards. One that has only joined, perhaps by a slip of the
/// keyboard, does not count until a move is ordered.
bool is_sharded(const Topology& topology);
/// Gives `holdings`, which are the source's, to the target.
void change_owner(const Holdings& holdings, Shard& source, Shard& target);

/// Such as "slots 0-99, 200 and database 3".
std::string describe(const Holdings& holdings);

/// Such as "owns 0-99 200-200 db3". Files hold this form.
std::string holdings_text(const Holdings& owned);
Result<Holdings> parse_holdings(std::string_view text);

Status validate(const Holdings& holdings);

}  // namespace picket::topology
