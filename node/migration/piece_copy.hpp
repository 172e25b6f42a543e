#pragma once

#include <memory>

#include "common/catalog/command.hpp"
#include "common/resp/writer.hpp"
#include "node/store/entry.hpp"

namespace picket::node::migration {

/// The most that a copy remembers of what clients have changed. Beyond it, it starts over.
inline constexpr size_t kMaxTouchedBytes = 64 << 20;

/// Copies one large value that ordinary commands cannot rebuild, while clients go on writing to it.
/// It writes PICKET PIECE, which needs FeatureLevel::Audits. Keyspace thread only.
///
/// Invariant: whatever differs at the target is ahead of the walk, or noted to be sent again.
class PieceCopy {
 public:
  virtual ~PieceCopy() = default;

  /// As LargeCopy's. The key is absent at the target before the first step.
  [[nodiscard]] virtual bool follow(const catalog::Command& command, Args args) = 0;
  virtual bool step(const Entry& entry, resp::Writer out) = 0;
};

std::unique_ptr<PieceCopy> copy_of_stream();
std::unique_ptr<PieceCopy> copy_of_bloom();
std::unique_ptr<PieceCopy> copy_of_json();
/// A cuckoo filter, a count-min sketch, a Top-K list or a t-digest.
std::unique_ptr<PieceCopy> copy_of_sketch();

}  // namespace picket::node::migration
