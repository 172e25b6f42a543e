#pragma once

#include <optional>
#include <string>
#include <vector>

#include "node/engine/engine.hpp"

namespace picket::node {

/// Gives back the memory that lies in gaps between small values. When there is enough of it, a pass
/// walks the whole keyspace in short slices, and moves what is in a slab with gaps. Replicas do so
/// too. Keyspace thread only.
///
/// Invariant: it runs only between units, and changes nothing but addresses. Whatever keeps its
/// place in the keyspace from one turn to the next does so by name or cursor, but for a snapshot.
class Defragmenter {
 public:
  static constexpr Duration kPeriod = 100ms;
  static constexpr Duration kSlice = 400us;

  explicit Defragmenter(Engine& engine);

  /// Returns how long to wait before the next call.
  Duration run_slice();
  [[nodiscard]] bool is_running() const { return pass_.has_value(); }

 private:
  /// A value that takes several steps.
  struct LargeValue {
    std::string key;
    uint32_t cursor = 0;
  };

  struct Pass {
    uint64_t moves_before = 0;
    uint64_t steps = 0;
    int64_t slices = 0;
    int db = 0;
    Cursor cursor = 0;
    bool is_walked = false;  ///< `db` is, but for `large`.
    std::vector<LargeValue> large;
  };

  [[nodiscard]] bool is_worth_a_pass() const;
  void step(Pass& pass);
  [[nodiscard]] Duration rest_after(const Pass& pass) const;

  Engine& engine_;
  std::optional<Pass> pass_;
  Instant rests_until_ = Instant::min();
  uint64_t moves_at_reset_ = 0;
};

}  // namespace picket::node
