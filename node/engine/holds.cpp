#include "node/engine/holds.hpp"

#include <algorithm>

namespace picket::node {

void Holds::set(Holder holder, Hold hold) {
  holds_[static_cast<size_t>(holder)] = hold;
  if (std::exchange(strongest_, std::ranges::max(holds_)) > strongest_) retry_postponed();
}

bool Holds::must_wait(const Call& call) {
  using catalog::Flag;
  const catalog::Flags flags = is_exec(call.command) ? call.session.transaction.flags : call.flags;
  const bool writes = flags.any(Flag::Write | Flag::MayReplicate);
  const bool reads = flags.has(Flag::ReadOnly) || call.command.has_keys() || is_exec(call.command);
  const Hold stopped_by = writes ? Hold::Writes : reads ? Hold::Data : Hold::Everything;
  // Persistence holds back only expiry and eviction: its guard refuses the writes.
  const Hold hold = std::max(holds_[static_cast<size_t>(Holder::ClientPause)],
                             holds_[static_cast<size_t>(Holder::Replication)]);
  // Other Picket processes must get through, or a pause could stall replication.
  if (hold >= stopped_by &&
      !(stopped_by == Hold::Everything && call.command.root().name == "picket")) {
    return true;
  }
  if (writes && snapshot_lags) return true;
  if (!writes || !keyspace_.snapshot_running() || call.session.transaction.open) return false;

  bool postponed = false;
  catalog::for_each_key(call.command, call.args, [&](size_t index, catalog::KeyAccess access) {
    postponed |= access.flags.has(catalog::KeyFlag::ReadWrite) &&
                 keyspace_.db(call.session.db).postpones_write(call.args[index]);
  });
  return postponed;
}

void Holds::postpone(Session& session) {
  session.state = Session::State::Postponed;
  postponed_.push_back(&session);
}

void Holds::retry_postponed() {
  if (on_retry) on_retry();
  for (Session* session : std::exchange(postponed_, {})) {
    if (session->state != Session::State::Postponed) continue;
    session->state = Session::State::Ready;
    session->transport->on_resumed();
  }
}

}  // namespace picket::node
