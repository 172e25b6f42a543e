#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "node/engine/context.hpp"
#include "node/engine/session.hpp"

namespace picket::node {

/// Names one wait of one session. A later wait has a higher number, which gives arrival order.
using WaitId = uint64_t;

/// Writes the reply of a command that was waiting, or returns its Error.
using LateReply = std::function<Status(resp::Writer&)>;

/// The commands that have started and not been answered: who waits for which keys, and until when.
class Waiters {
 public:
  struct Wait {
    Session* session = nullptr;
    const catalog::Command* command = nullptr;
    Instant deadline = Instant::max();
    LateReply on_timeout;

    // Of a wait for keys.
    OwnedArgs words;
    OwnedArgs keys;
    Type type = Type::List;
    bool wake_on_loss = false;
    Instant next_look = Instant::max();
    int db = 0;
    /// In place of a session, for a command that also waits at other shards. It is only told that
    /// its turn has come, and those after it wait until end_turn_of().
    std::function<void()> wake;
  };
  struct ReadyKey {
    int db;
    std::string key;
    WaitId after = 0;  ///< The waits up to this one have seen it as it is.
  };

  WaitId add(Wait wait);
  void remove(WaitId id);
  /// Null if that wait is over.
  [[nodiscard]] Wait* find(WaitId id);
  [[nodiscard]] std::optional<WaitId> wait_of(const Session& session) const;
  /// The waits of sessions, in order of arrival.
  [[nodiscard]] std::vector<WaitId> all() const;
  [[nodiscard]] size_t size() const { return by_session_.size(); }

  struct Census {
    size_t keys = 0;
    size_t keys_missed_if_lost = 0;
    size_t waits_with_deadline = 0;
  };
  [[nodiscard]] Census census() const;

  void on_changed(int db, std::string_view key) {
    if (!by_key_[db].empty()) [[unlikely]]
      mark_ready(db, key);
  }
  void on_replaced(int db);
  [[nodiscard]] bool has_ready_keys() const { return !ready_.empty(); }
  /// Null if that key has nobody to serve just now.
  std::optional<ReadyKey> take_ready_key();
  void give_turn(const ReadyKey& key, WaitId id);
  void end_turn_of(WaitId id);
  /// The earliest wait for the key that arrived after `after`, and that what the key `holds` can
  /// end. The others cost nothing, however many they are.
  [[nodiscard]] std::optional<WaitId> next_in_line(const ReadyKey& key, std::optional<Type> holds,
                                                   WaitId after) const;

  /// At that time the wait's keys count as changed. It replaces any earlier time.
  void look_again_at(WaitId id, Instant time);
  void mark_due_looks(Instant now);

  /// Of a wait or a look.
  [[nodiscard]] Instant next_deadline() const;
  [[nodiscard]] std::optional<WaitId> overdue(Instant now) const;

 private:
  /// The type that a wait needs its key to hold; null if the key's loss ends it too.
  using Need = std::optional<Type>;
  static Need need_of(const Wait& wait) { return wait.wake_on_loss ? Need{} : Need{wait.type}; }

  struct Line {
    std::set<std::pair<Need, WaitId>> waits;
    bool ready = false;
    WaitId seen_by = 0;
    WaitId turn_of = 0;
  };

  void mark_ready(int db, std::string_view key);

  WaitId last_id_ = 0;
  std::unordered_map<WaitId, Wait> waits_;
  std::unordered_map<const Session*, WaitId> by_session_;
  std::array<std::unordered_map<std::string, Line, TextHash, std::equal_to<>>, kDatabaseCount>
      by_key_;
  std::set<std::pair<Instant, WaitId>> by_deadline_;
  std::set<std::pair<Instant, WaitId>> by_next_look_;
  std::deque<ReadyKey> ready_;
};

}  // namespace picket::node
