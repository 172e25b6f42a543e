#pragma once

#include <string_view>

#include "node/store/traits/rdb.hpp"

namespace picket::node::rdb {

/// Builds values from every form that Redis 2.x to 8.8 and Valkey 9.1 write, each by its type's
/// row. Any thread.
class ValueReader {
 public:
  ValueReader(Input& in, int version, const ContainerLimits& limits)
      : version_(version), loading_{in, limits} {}

  /// Null for a container with no elements, which old versions of Redis could write.
  Result<EntryPtr> read(Tag tag, std::string_view key, UnixMillis deadline,
                        std::string_view active_times = {});

 private:
  int version_;
  Loading loading_;
};

}  // namespace picket::node::rdb
