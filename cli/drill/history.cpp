#include "cli/drill/history.hpp"

#include <algorithm>
#include <unordered_set>

namespace picket::cli {

void History::on_appended(const std::string& entry, int64_t length) {
  ++findings_.writes;
  acknowledged_.push_back(entry);
  longest_seen_ = std::max(longest_seen_, length);
}

void History::on_read(int64_t length, int64_t longest_when_sent) {
  ++findings_.reads;
  if (length < longest_when_sent) ++findings_.stale_reads;
  longest_seen_ = std::max(longest_seen_, length);
}

void History::on_granted(int64_t lock) {
  ++findings_.lock_grants;
  if (++grants_[lock] > 1) ++findings_.double_grants;
}

DrillFindings History::judge(const std::vector<std::string>& list) const {
  // An entry that was never acknowledged may be there or not, but never twice.
  const std::unordered_set<std::string_view> present(list.begin(), list.end());
  DrillFindings findings = findings_;
  findings.doubled_writes = list.size() - present.size();
  for (const std::string& entry : acknowledged_) {
    if (!present.contains(entry)) ++findings.lost_writes;
  }
  return findings;
}

Duration longest_gap(const std::vector<Instant>& moments) {
  Duration longest{};
  for (size_t i = 1; i < moments.size(); ++i) {
    longest = std::max(longest, moments[i] - moments[i - 1]);
  }
  return longest;
}

}  // namespace picket::cli
