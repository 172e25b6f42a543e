#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.hpp"
#include "common/base/text.hpp"
#include "node/replication/offset.hpp"

namespace picket::node::repl {

/// A stretch of the stream that one primary wrote.
struct Epoch {
  uint64_t number = 0;  ///< From the topology. Outside a cluster it is always 0.
  std::string id;       ///< Random, so that streams which share a number are still told apart.
  Offset start = 0;     ///< Where its marker begins.

  /// The command that opens the epoch in the stream: PICKET EPOCH number id start.
  [[nodiscard]] std::vector<std::string> marker() const;
  static Result<Epoch> from_marker(Args args);

  bool operator==(const Epoch&) const = default;
};

/// The epochs that a node's data has been through, oldest first. It travels with the data, as
/// markers in the stream and as a field of each snapshot, so no crash can set the two at odds.
class History {
 public:
  /// A node that slept through more epochs than this takes a snapshot.
  static constexpr size_t kMaxEpochs = 64;

  void add(Epoch epoch);

  [[nodiscard]] bool empty() const { return epochs_.empty(); }
  /// The newest epoch, or a blank one.
  [[nodiscard]] const Epoch& current() const;
  [[nodiscard]] const std::vector<Epoch>& epochs() const { return epochs_; }

  /// Whether a node that stands at `offset` in the epoch `id` holds a prefix of this stream, which
  /// ends at `end`.
  [[nodiscard]] bool contains(std::string_view id, Offset offset, Offset end) const;

  /// A version, then the number, id and start of each epoch, separated by blanks. An empty history
  /// is an empty text.
  [[nodiscard]] std::string encode() const;
  static Result<History> decode(std::string_view text);

 private:
  std::vector<Epoch> epochs_;
};

}  // namespace picket::node::repl
