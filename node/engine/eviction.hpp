#pragma once

#include <memory>
#include <string>
#include <vector>

#include "node/engine/engine.hpp"

namespace picket::node {

/// Keeps memory within `maxmemory`: before a command that may write, it evicts keys as the policy
/// says, and if none is left to evict, it refuses the commands that could add data.
///
/// No list orders the keys. Each eviction samples a few, and takes the best candidate that this or
/// an earlier sample has found. Keyspace thread only.
class Eviction {
 public:
  static constexpr Duration kPeriod = 100ms;
  static constexpr Duration kSlice = 500us;

  explicit Eviction(Engine& engine);
  Eviction(const Eviction&) = delete;

  /// Evicts what commands have left over, as after `maxmemory` was lowered. Returns true if it is
  /// unfinished, and should go on once clients have had a turn.
  bool run_slice();
  /// Whether the last slice left memory over the limit with nothing to evict.
  [[nodiscard]] bool is_full() const { return full_; }

 private:
  static constexpr size_t kPoolSize = 16;

  enum class Outcome : uint8_t { WithinLimit, Unfinished, Full };

  struct Candidate {
    /// The higher, the sooner it goes.
    uint64_t score = 0;
    int db = 0;
    std::string key;
  };
  struct Victim {
    int db = 0;
    const Entry* entry = nullptr;
  };

  void configure();
  Status admit(const Call& call);
  /// Evicts twice what has been added since the last call, or twice `coming` bytes if that is more.
  /// So no writer gets ahead, however little its requests say of what they store.
  Outcome make_room(size_t coming);
  /// Works for one slice, or for as long as it takes used() to fall to `goal`.
  Outcome evict_some(size_t goal);
  /// But for what is about to be freed.
  [[nodiscard]] size_t used();
  void evict(Victim victim);

  [[nodiscard]] bool may_go(int db, std::string_view key) const;
  /// These give a null entry if the policy allows no key to be evicted.
  Victim sample();
  Victim choose();
  void offer(Victim sampled);
  [[nodiscard]] uint64_t score(const Entry& entry) const;

  Engine& engine_;
  const Settings& settings_;
  Keyspace& keyspace_;
  bool full_ = false;
  /// By rising score.
  std::vector<Candidate> pool_;
  /// Bytes of evicted values that another thread has yet to free, which it has done once the marker
  /// sent after them is gone. Without this, evicting one large value would evict many others too.
  size_t freeing_ = 0;
  std::weak_ptr<const void> freeing_marker_;
  /// used(), when eviction last had its turn.
  size_t last_used_ = 0;
};

}  // namespace picket::node
