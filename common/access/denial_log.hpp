#pragma once

#include <array>
#include <deque>
#include <string>

#include "common/access/selector.hpp"
#include "common/base/time.hpp"
#include "common/resp/writer.hpp"

namespace picket::access {

/// Where a command was issued.
enum class Scope : uint8_t { TopLevel, Multi, Script };

/// ACL LOG: the latest refusals, newest first. Repeats within a minute share an entry.
class DenialLog {
 public:
  struct Event {
    Denial::Reason reason;
    Scope scope;
    std::string object;
    std::string username;

    bool operator==(const Event&) const = default;
  };

  /// Any client, authenticated or not, can add an entry, so its texts are cut to this length.
  static constexpr size_t kMaxText = 1024;

  void set_capacity(size_t entries);
  void add(Event event, std::string client_info, UnixMillis now);
  void clear() { entries_.clear(); }
  void write(size_t limit, UnixMillis now, resp::Writer& reply) const;

  /// The counts for INFO, which outlast clear().
  [[nodiscard]] uint64_t total(Denial::Reason reason) const {
    return totals_[static_cast<size_t>(reason)];
  }
  void reset_totals() { totals_ = {}; }

 private:
  struct Entry {
    Event event;
    std::string client_info;
    int64_t id = 0;
    int64_t count = 0;
    UnixMillis created = 0;
    UnixMillis updated = 0;
  };

  std::deque<Entry> entries_;
  size_t capacity_ = 0;
  int64_t next_id_ = 0;
  std::array<uint64_t, 5> totals_{};
};

}  // namespace picket::access
