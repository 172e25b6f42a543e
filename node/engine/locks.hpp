#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "node/engine/claims.hpp"
#include "node/engine/host.hpp"

namespace picket::node {

/// When a request first came, which decides who gives way. The lesser is the older.
struct Age {
  int64_t unix_micros = 0;
  uint64_t tie_breaker = 0;

  auto operator<=>(const Age&) const = default;
};

/// The locks on this node's keys and databases. Transactions across shards hold them. Any other
/// request only waits its turn for one that it has met. Keyspace thread only.
///
/// Invariant: locks are granted in order of age, and whoever keeps an older holder waiting is told
/// to let go (*wounded*). So no circle of waits lasts, and the oldest always gets on.
class Locks {
  struct Lock;
  /// Two attempts of one request have the same age.
  using Rank = std::pair<Age, uint64_t>;

 public:
  class Holder {
   public:
    Holder(Locks& locks, Age age) : locks_(locks), rank_(age, ++locks.last_holder_) {}
    Holder(const Holder&) = delete;

    void claim(const Claim& claim);
    /// Makes every Census that comes from now on wait for this holder.
    void hold_up_censuses();
    /// Returns whether it has all that it has claimed. If not, on_granted() will tell.
    [[nodiscard]] bool has_all();
    void release();
    /// Visits what it holds or waits for, as claims of keys and of databases.
    void for_each_claim(VisitClaim visit) const;
    [[nodiscard]] size_t key_count() const { return key_count_; }

   protected:
    ~Holder() { release(); }

   private:
    friend class Locks;

    // Either may destroy the holder. They come from tell_next() only.
    virtual void on_granted() = 0;
    virtual void on_wounded() = 0;

    Locks& locks_;
    const Rank rank_;
    std::vector<Lock*> wanted_;
    size_t key_count_ = 0;
    size_t missing_ = 0;
    bool awaits_ = false;
    bool wounded_ = false;
  };

  Locks(Host& host, Keyspace& keyspace) : host_(host), keyspace_(keyspace) {}

  [[nodiscard]] bool any() const { return holders_ > 0; }
  /// Whether a request that needs no lock of its own must wait. Such a request is over at once, so
  /// it may pass those who wait.
  [[nodiscard]] bool stand_in_way(const Claim& claim) const;
  [[nodiscard]] bool stand_in_way(const Call& call) const;
  /// Tells one holder that it has its locks, or is wounded. Returns false if there was none to
  /// tell.
  bool tell_next();

  /// Since start-up.
  [[nodiscard]] uint64_t releases() const { return releases_; }
  [[nodiscard]] uint64_t waits() const { return waits_; }

 private:
  /// The "database" whose keys stand for those that hold up censuses.
  static constexpr int kCensuses = -1;

  struct Want {
    Holder* holder;
    bool exclusive;
  };
  struct Lock {
    int db = 0;
    const std::string* key = nullptr;  ///< Null for a whole database.
    Holder* owner = nullptr;
    std::map<Rank, Holder*> sharers;
    std::map<Rank, Want> waiting;
    bool is_due = false;  ///< For a review.

    [[nodiscard]] bool refuses(bool exclusive) const {
      return owner != nullptr || (exclusive && !sharers.empty());
    }
  };
  /// Whoever has a key shares the lock on its whole database.
  struct Level {
    Lock whole;
    std::unordered_map<std::string, Lock, TextHash, std::equal_to<>> keys;
  };

  Level& level(int db);
  Lock& lock_of(int db, std::string_view key);
  [[nodiscard]] const Lock* find(int db, std::string_view key) const;
  void want(Holder& holder, Lock& lock, bool exclusive);
  static bool try_to_grant(Holder& holder, Lock& lock, bool exclusive);
  void review(Lock& lock);
  void tell_later(Holder& holder);
  void drop_if_unused(Lock& lock);
  void count_holder(bool comes);

  Host& host_;
  Keyspace& keyspace_;
  std::map<int, Level> levels_;
  /// A released lock is granted anew only later, so that blocked clients are served first.
  std::vector<Lock*> to_review_;
  std::map<Rank, Holder*> to_tell_;
  size_t holders_ = 0;
  uint64_t last_holder_ = 0;
  uint64_t releases_ = 0;
  uint64_t waits_ = 0;
};

}  // namespace picket::node
