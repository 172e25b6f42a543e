#include "tests/sim/backups/bank.hpp"

#include "common/base/numbers.hpp"
#include "node/store/types/set.hpp"

namespace picket::sim {

Bank::Bank(Cluster& cluster) : cluster_(cluster), world_(cluster.world) {
  for (const Group& group : cluster.traffic.groups) {
    if (group.db == 0 && !group.is_spread()) branches_.push_back(&group);
  }
  tick();
}

void Bank::tick() {
  world_.after(world_.between(2ms, 40ms), [this] { tick(); });
  if (cluster_.traffic.is_resting()) return;
  Caller*& teller = world_.pick(tellers_);
  if (teller == nullptr || teller->is_over()) {
    teller = &cluster_.traffic.dial(world_.pick(cluster_.proxies).port);
  } else if (!teller->is_waiting()) {
    transfer(*teller);
  } else if (world_.chance(0.02)) {
    teller->hang_up();
  }
}

void Bank::transfer(Caller& caller) {
  const std::string receipt = std::to_string(transfers_.size());
  Transfer& made = transfers_.emplace_back(
      Transfer{world_.pick(branches_)->key("account"), world_.pick(branches_)->key("account"),
               static_cast<int64_t>(1 + world_.random.below(1000)), world_.elapsed()});
  caller.ask({"MULTI"});
  caller.ask({"DECRBY", made.from, std::to_string(made.amount)});
  caller.ask({"INCRBY", made.to, std::to_string(made.amount)});
  caller.ask({"SADD", world_.pick(branches_)->key("receipts"), receipt});
  caller.ask({"EXEC"}, [this, &made](const resp::Value* reply) {
    if (reply != nullptr && reply->elements.size() == 3) made.acknowledged = world_.elapsed();
  });
}

void Bank::Books::read(int /*db*/, const node::Entry& entry) {
  if (entry.key().ends_with("account")) {
    balances[std::string{entry.key()}] = to_integer(entry.string()).value_or(0);
  } else if (entry.key().ends_with("receipts")) {
    entry.as<node::Set>().for_each([this](std::string_view id) { receipts.emplace(id); });
  }
}

std::string Bank::audit(const Books& books, Duration earliest, Duration latest) const {
  std::map<std::string, int64_t> unexplained = books.balances;
  for (size_t index = 0; index < transfers_.size(); ++index) {
    const Transfer& one = transfers_[index];
    if (!books.receipts.contains(std::to_string(index))) {
      if (one.acknowledged < earliest) return fmt::format("lacks transfer {}", index);
      continue;
    }
    if (one.begun > latest) return fmt::format("has transfer {}, which began later", index);
    unexplained[one.from] += one.amount;
    unexplained[one.to] -= one.amount;
  }
  for (const auto& [account, amount] : unexplained) {
    if (amount != 0) return fmt::format("has {} too much in {}", amount, account);
  }
  return {};
}

}  // namespace picket::sim
