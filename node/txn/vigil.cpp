#include "node/txn/vigil.hpp"

#include <algorithm>

namespace picket::node::txn {

void Vigil::begin_turn() {
  if (std::exchange(is_lost_, false)) leave();
  for (auto& [channel, place] : places_) {
    if (place == Place::Woken) place = Place::InTurn;
  }
}

bool Vigil::rest(const Call& call) {
  if (places_.empty()) return take_places(call);
  for (auto& [channel, place] : places_) {
    if (place != Place::InTurn) continue;
    station_.post.send(channel, Rest{number_});
    place = Place::Waiting;
  }
  return true;
}

bool Vigil::take_places(const Call& call) {
  using catalog::Category;
  const catalog::Command& command = call.command;
  const Layout& layout = *station_.layout;
  const Await blank{.number = number_,
                    .db = call.session.db,
                    .type = command.has(Category::Stream)      ? Type::Stream
                            : command.has(Category::SortedSet) ? Type::SortedSet
                                                               : Type::List,
                    .wake_on_loss = command.name == "xreadgroup"};
  std::map<ChannelId, Await> awaits;
  catalog::for_each_key(command, call.args, [&](size_t index, catalog::KeyAccess access) {
    // That is where the element goes.
    if (access.flags.has(catalog::KeyFlag::Insert)) return;
    const std::string_view key = call.args[index];
    const ChannelId channel = station_.post.reach(layout.name(layout.owner(blank.db, key)));
    awaits.try_emplace(channel, blank).first->second.keys.emplace_back(key);
  });
  if (awaits.contains(kNoChannel)) return false;
  for (auto& [channel, await] : awaits) {
    places_[channel] = Place::Waiting;
    station_.post.send(channel, std::move(await));
  }
  return true;
}

bool Vigil::is_woken() const {
  return is_lost_ ||
         std::ranges::any_of(places_, [](const auto& at) { return at.second == Place::Woken; });
}

void Vigil::on(ChannelId from, const Wake& wake) {
  const auto found = places_.find(from);
  if (found == places_.end()) return;
  found->second = Place::Woken;
  is_lost_ |= wake.is_lost;
}

void Vigil::leave() {
  for (const auto& [channel, place] : std::exchange(places_, {})) {
    station_.post.send(channel, Rest{number_, true});
  }
}

}  // namespace picket::node::txn
