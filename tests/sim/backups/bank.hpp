#pragma once

#include "tests/sim/checks/copies.hpp"
#include "tests/sim/cluster.hpp"

namespace picket::sim {

/// Moves money through the proxies, between accounts in the slots that get moved. Each transfer
/// leaves a receipt, so a state tells which it holds.
class Bank {
 public:
  /// What a state of the data says of the bank.
  struct Books {
    void read(int db, const node::Entry& entry);

    std::map<std::string, int64_t> balances;
    std::set<std::string, std::less<>> receipts;
  };

  explicit Bank(Cluster& cluster);

  /// What is wrong with `books` as those of a moment between `earliest` and `latest`, which count
  /// from the start of the run. Empty if nothing is.
  [[nodiscard]] std::string audit(const Books& books, Duration earliest, Duration latest) const;

 private:
  struct Transfer {
    std::string from;
    std::string to;
    int64_t amount = 0;
    Duration begun;
    Duration acknowledged = Duration::max();
  };

  void tick();
  void transfer(Caller& caller);

  Cluster& cluster_;
  World& world_;
  std::vector<const Group*> branches_;
  std::array<Caller*, 3> tellers_{};
  std::deque<Transfer> transfers_;
};

}  // namespace picket::sim
