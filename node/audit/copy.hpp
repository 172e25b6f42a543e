#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "node/store/keyspace.hpp"

namespace picket::node::audit {

/// What an audit sees of a node's data: all that is stored, expired and hidden keys too. Use it
/// only between two units of the stream. Keyspace thread only.
struct Copy {
  Keyspace& keyspace;
  /// The end of the stream that has made the data what it is.
  std::function<uint64_t()> offset;
  /// The source of each function library.
  std::function<std::vector<std::string>()> libraries;

  [[nodiscard]] const Dataset& data(uint64_t db) const;
  [[nodiscard]] uint64_t count_keys() const;
  [[nodiscard]] uint64_t digest_libraries() const;
};

/// Of every key in every database, in one go.
uint64_t digest_keys(Keyspace& keyspace);

}  // namespace picket::node::audit
