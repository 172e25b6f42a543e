#pragma once

#include <vector>

#include "node/feed/changes.hpp"
#include "node/txn/messages.hpp"

/// Archives and mirrors store these, so the order of the fields is part of their formats.
namespace picket::node::feed {

/// A point between two units of one shard's stream.
struct Place {
  std::string shard;
  std::string epoch_id;  ///< Empty before the shard's first byte.
  uint64_t offset = 0;
  int db = 0;
  Time time = 0;          ///< No later unit has this time, or an earlier one.
  Time since = 0;         ///< What the shard wrote before this is not in the feed.
  bool is_spare = false;  ///< It owns nothing, and all that it wrote as an owner is before this.
};

/// One shard's prepared part of a transaction, until that shard has finished it.
struct Promise {
  txn::Id id;
  std::string shard;
  std::string changes;
  bool is_in_feed = false;  ///< Its home has decided, and so its changes have been passed on.
};

/// All that is needed to go on with a feed.
struct Bookmark {
  std::string cluster;
  Time time = 0;  ///< Every change up to this has been passed on, and no later one.
  std::vector<Place> places;
  std::vector<Promise> promises;
  /// Transactions that were decided before their home's base, and that it has not forgotten.
  std::vector<txn::Id> decided;
};

}  // namespace picket::node::feed
