#include "node/txn/decisions.hpp"

namespace picket::node::txn {

Decisions::Decisions(Station& station) : station_(station) {
  for (const auto& [id, decided] : station.ledger.decided()) {
    decided.cluster == station.cluster ? await(decided) : settled_.push_back(id);
  }
}

void Decisions::commit(const Id& id, std::vector<std::string> participants) {
  Decided decided{id, station_.cluster, std::move(participants)};
  await(decided);
  station_.ledger.write(std::move(decided));
}

void Decisions::await(const Decided& decided) {
  for (const std::string& shard : decided.participants) {
    owed_[decided.id][shard] = kNoChannel;
    untold_.emplace(decided.id, shard);
  }
}

void Decisions::announce() {
  for (const auto& [id, shard] : std::exchange(untold_, {})) {
    if (!station_.layout->has(shard)) {
      settle(id, shard);
    } else if ((owed_.at(id).at(shard) = station_.post.reach(shard)) == kNoChannel) {
      untold_.emplace(id, shard);
    } else {
      station_.post.vouch(owed_[id][shard], Commit{id});
    }
  }
}

void Decisions::on(const Committed& message) { settle(message.id, message.shard); }

void Decisions::settle(const Id& id, const std::string& shard) {
  const auto found = owed_.find(id);
  if (found == owed_.end()) return;
  untold_.erase({id, shard});
  found->second.erase(shard);
  if (!found->second.empty()) return;
  settled_.push_back(id);
  owed_.erase(found);
}

void Decisions::on_closed(ChannelId channel) {
  for (const auto& [id, participants] : owed_) {
    for (const auto& [shard, told_on] : participants) {
      if (told_on == channel) untold_.emplace(id, shard);
    }
  }
}

void Decisions::forget() {
  if (settled_.empty() || !station_.may_write()) return;
  station_.engine.in_unit([&] { station_.ledger.write(Forgotten{std::exchange(settled_, {})}); });
}

}  // namespace picket::node::txn
