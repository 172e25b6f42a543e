#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>

#include "common/base/function_ref.hpp"
#include "common/base/result.hpp"
#include "common/io/disk.hpp"
#include "node/storage/background.hpp"

namespace picket::node {

/// A read that any thread can make. It gives at least one byte.
using PlannedRead = std::function<Result<std::string>()>;

PlannedRead plan_file_read(std::shared_ptr<const io::File> file, uint64_t position, size_t size);

/// Serves those who go through one sequence of bytes from front to back, out of blocks that another
/// thread has read. So a slow disk holds up only them. Keyspace thread only.
/// Invariant: it holds at most kMostBlocks blocks.
class ReadAhead {
 public:
  static constexpr size_t kBlockBytes = 1 << 20;
  static constexpr size_t kMostBlocks = 8;
  /// Plans a read of up to `limit` bytes, or gives null if there are none at `position` yet.
  using Planner = FunctionRef<PlannedRead(uint64_t position, size_t limit)>;

  /// `on_ready` hears of each block that has been read.
  ReadAhead(Background& background, std::function<void()> on_ready)
      : background_(background), on_ready_(std::move(on_ready)) {}

  /// Empty while the bytes are on their way. The view lasts until the next call.
  Result<std::string_view> read(uint64_t position, size_t limit, Planner plan);
  /// Nobody will ask for bytes before `position`.
  void forget_before(uint64_t position);

 private:
  struct Block;

  void fetch(uint64_t position, Planner plan);

  Background& background_;
  std::function<void()> on_ready_;
  /// The least recently used comes first.
  std::list<std::shared_ptr<Block>> blocks_;
  std::shared_ptr<Block> viewed_;
};

}  // namespace picket::node
