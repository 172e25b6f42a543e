#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/base/time.hpp"

namespace picket::cli {

/// What a drill's clients did, and how often a promise to them was broken.
struct DrillFindings {
  size_t writes = 0;  ///< Acknowledged.
  size_t reads = 0;
  size_t lock_grants = 0;
  size_t transfers = 0;

  size_t lost_writes = 0;
  size_t doubled_writes = 0;
  size_t stale_reads = 0;
  size_t double_grants = 0;
  size_t wrong_totals = 0;
  size_t proxy_errors = 0;

  [[nodiscard]] bool clean() const {
    return lost_writes + doubled_writes + stale_reads + double_grants + wrong_totals +
               proxy_errors ==
           0;
  }
};

/// Judges the replies of all clients, given in the order in which they arrived. Clients append
/// unique entries to one list, read its length, and compete for locks that outlast the drill.
class History {
 public:
  void on_appended(const std::string& entry, int64_t length);

  /// Taken when a read is sent: the list was already seen this long, so the read must not be lower.
  [[nodiscard]] int64_t longest_seen() const { return longest_seen_; }
  void on_read(int64_t length, int64_t longest_when_sent);

  void on_granted(int64_t lock);
  void on_transfer() { ++findings_.transfers; }
  /// Accounts open empty and may be overdrawn, so their total is always zero.
  void on_total(int64_t total) { findings_.wrong_totals += total != 0 ? 1 : 0; }
  void on_proxy_error() { ++findings_.proxy_errors; }

  /// `list` is what the cluster holds once all clients have stopped.
  [[nodiscard]] DrillFindings judge(const std::vector<std::string>& list) const;

 private:
  std::vector<std::string> acknowledged_;
  std::map<int64_t, size_t> grants_;
  int64_t longest_seen_ = 0;
  DrillFindings findings_;
};

/// The longest time between two neighbours of `moments`, which is in order.
Duration longest_gap(const std::vector<Instant>& moments);

}  // namespace picket::cli
