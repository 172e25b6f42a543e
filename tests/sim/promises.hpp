#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/sim/world.hpp"

namespace picket::sim {

/// Keys are numbered from 0.
using Key = size_t;
/// A key's value is the number of the write that made it, and so stands for the whole chain of
/// writes before that. 0 is a missing key.
using Value = size_t;

/// Watches what clients are told, and notes the first broken promise.
/// Invariant: a key's revealed values form one chain, and no reply shows less of it than had been
/// revealed when its command ran. For such values, that is linearizability with nothing lost.
class Promises {
 public:
  Promises(const World& world, size_t shards, size_t keys)
      : world_(world), revealed_(keys), streams_(shards) {}

  /// The result of a new write to a key that holds `value`.
  Value write_on(Value value);
  /// `required` is what revealed() was when the command ran.
  void check_reply(const Process& node, Key key, Value value, Value required);
  /// A reply has left that depends on all of `stream`.
  void check_stream(const Process& node, size_t shard, std::string_view stream);
  void report(std::string_view problem);

  [[nodiscard]] Value revealed(Key key) const { return revealed_[key]; }
  [[nodiscard]] Value last_write() const { return writes_.size() - 1; }
  /// The longest part of a shard's stream that a reply has depended on.
  [[nodiscard]] const std::string& acknowledged(size_t shard) const { return streams_[shard]; }
  /// Empty while every promise holds.
  [[nodiscard]] const std::string& violation() const { return violation_; }

 private:
  /// Whether `earlier` is `later`, or in the chain that leads to it.
  [[nodiscard]] bool leads_to(Value earlier, Value later) const;

  const World& world_;
  std::vector<Value> writes_{0};  ///< For each value, the one that it replaced.
  std::vector<Value> revealed_;
  std::vector<std::string> streams_;
  std::string violation_;
};

}  // namespace picket::sim
