#include "node/txn/lookouts.hpp"

#include <algorithm>

namespace picket::node::txn {

Lookouts::~Lookouts() {
  for (const auto& [name, id] : waits_) waiters_.remove(id);
}

bool Lookouts::owns(int db, Args keys) const {
  const Layout& layout = *station_.layout;
  return std::ranges::all_of(
      keys, [&](std::string_view key) { return layout.owner(db, key) == layout.self(); });
}

void Lookouts::on(ChannelId from, const Await& await) {
  const Name name{from, await.number};
  const std::vector<std::string_view> keys{await.keys.begin(), await.keys.end()};
  remove(name);
  if (await.db < 0 || await.db >= kDatabaseCount || !owns(await.db, keys)) {
    return station_.post.send(from, Wake{await.number, true});
  }
  const auto wake = [this, name] {
    turns_[name] = station_.now() + station_.engine.settings().down_after_milliseconds;
    station_.post.send(name.first, Wake{name.second});
  };
  waits_[name] = waiters_.add({.keys = OwnedArgs{keys},
                               .type = await.type,
                               .wake_on_loss = await.wake_on_loss,
                               .db = await.db,
                               .wake = wake});

  // A key may have changed since the command looked at it.
  const Dataset* data = station_.engine.keyspace().db(await.db).dataset();
  const auto may_serve = [&](std::string_view key) {
    const Entry* entry = data != nullptr ? data->find(Key::of(key)) : nullptr;
    return await.wake_on_loss || (entry != nullptr && entry->type() == await.type);
  };
  if (std::ranges::any_of(keys, may_serve)) station_.post.send(from, Wake{await.number});
}

void Lookouts::on(ChannelId from, const Rest& rest) {
  const Name name{from, rest.number};
  if (rest.leaves) return remove(name);
  if (turns_.erase(name) > 0) waiters_.end_turn_of(waits_.at(name));
}

void Lookouts::on_closed(ChannelId channel) {
  for (auto next = waits_.lower_bound({channel, 0});
       next != waits_.end() && next->first.first == channel;) {
    remove(Name{(next++)->first});
  }
}

void Lookouts::follow_layout() {
  for (auto next = waits_.begin(); next != waits_.end();) {
    const auto [name, id] = *next++;
    const Waiters::Wait& wait = *waiters_.find(id);
    if (owns(wait.db, wait.keys.args())) continue;
    station_.post.send(name.first, Wake{name.second, true});
    remove(name);
  }
}

void Lookouts::end_overdue_turns() {
  std::erase_if(turns_, [this, now = station_.now()](const auto& turn) {
    if (turn.second <= now) waiters_.end_turn_of(waits_.at(turn.first));
    return turn.second <= now;
  });
}

void Lookouts::remove(const Name& name) {
  turns_.erase(name);
  if (const auto wait = waits_.extract(name)) waiters_.remove(wait.mapped());
}

}  // namespace picket::node::txn
