// Sessions, the node's circumstances, and what follows from a change to a key. The way of a request
// is in dispatch.cpp, and commands that answer later are in blocking.cpp.
#include "node/engine/engine.hpp"

#include <algorithm>

namespace picket::node {

Engine::Engine(Settings& settings, Host& host, Random chance)
    : settings_(settings), host_(host), chance_(chance) {
  refresh_time();
}

void Engine::add_guard(GuardStage stage, Guard guard) {
  const auto place =
      std::ranges::find_if(guards_, [&](auto& other) { return other.first > stage; });
  guards_.emplace(place, stage, std::move(guard));
}

void Engine::open(Session& session) {
  session.id = ++last_session_id_;
  session.opened_at = session.active_at = host_.now();
  sessions_.emplace(session.id, &session);
  for (const auto& hook : on_session_opened) hook(session);
}

void Engine::close(Session& session) {
  // Its unit stays open for good, so half of a script never reaches the stream.
  if (resumable_.holds(session)) resumable_.abandon();
  if (current_ == &session) current_ = nullptr;
  if (observer_ != nullptr) observer_->on_closed(session);
  reset(session);
  std::erase(postponed_, &session);
  sessions_.erase(session.id);
}

void Engine::reset(Session& session) {
  if (const auto wait = waiters_.wait_of(session)) waiters_.remove(*wait);
  watches_.unwatch_all(session);
  channels_.unsubscribe_all(session);
  session.transaction = {};
  session.db = 0;
  session.replies = {};
  session.no_touch = session.reads_from_replica = session.asking = false;
}

resp::Writer Engine::push_to(Session& session) {
  // A message sent from inside a unit may tell of that unit's changes.
  if (unit_open_) session.depend_on(Keyspace::kEverything, epoch);
  if (&session == current_) return resp::Writer{deferred_pushes_, session.reply.protocol()};
  if (session.transport != nullptr) session.transport->on_output();
  return session.reply;
}

void Engine::refresh_time() {
  now_ = host_.now();
  unix_minus_boot_ = host_.unix_time() - now_.time_since_epoch();
}

void Engine::signal(int db, uint32_t event_class, std::string_view event, std::string_view key) {
  ++changes_;
  watches_.on_changed(db, key);
  waiters_.on_changed(db, key);
  if (observer_ != nullptr) {
    const bool by_itself = (event_class & (notify::kExpired | notify::kEvicted)) != 0;
    observer_->on_key_changed(by_itself ? nullptr : current_, db, key);
  }
  if (settings_.notify_keyspace_events != 0 && !event.empty()) notify(db, event_class, event, key);
}

void Engine::notify(int db, uint32_t event_class, std::string_view event, std::string_view key) {
  const uint32_t wanted = settings_.notify_keyspace_events;
  if ((wanted & event_class) == 0 || keyspace_.db(db).hides(key)) return;
  if (wanted & notify::kKeyspace) {
    channels_.deliver(ChannelKind::Channel, fmt::format("__keyspace@{}__:{}", db, key), event);
  }
  if (wanted & notify::kKeyevent) {
    channels_.deliver(ChannelKind::Channel, fmt::format("__keyevent@{}__:{}", db, event), key);
  }
}

void Engine::replace_databases(FunctionRef<void()> replace) {
  std::array<const Dataset*, kDatabaseCount> before{};
  for (int db = 0; db < kDatabaseCount; ++db) before[db] = keyspace_.db(db).dataset();
  const auto were_present = watches_.present_keys();
  replace();
  ++changes_;
  for (int db = 0; db < kDatabaseCount; ++db) {
    if (before[db] != keyspace_.db(db).dataset()) waiters_.on_replaced(db);
  }
  for (const auto& keys : {were_present, watches_.present_keys()}) {
    for (const auto& [db, key] : keys) {
      if (before[db] != keyspace_.db(db).dataset()) watches_.on_changed(db, key);
    }
  }
  if (observer_ != nullptr) observer_->on_flushed();
}

void Engine::set_replica(bool replica) {
  INVARIANT(!busy());
  if (std::exchange(replica_, replica) || !replica) return;
  for (const auto& [id, session] : sessions_) {
    const auto wait = waiters_.wait_of(*session);
    if (!wait || waiters_.find(*wait)->keys.args().empty()) continue;
    resume(*wait, [](resp::Writer&) -> Status {
      return fail(
          "UNBLOCKED force unblock from blocking operation, instance state changed (master -> "
          "replica?)");
    });
  }
}

void Engine::set_hold(Holder holder, Hold hold) {
  holds_[static_cast<size_t>(holder)] = hold;
  if (std::exchange(hold_, std::ranges::max(holds_)) > hold_) retry_postponed();
}

void Engine::retry_postponed() {
  for (Session* session : std::exchange(postponed_, {})) {
    if (session->state != Session::State::Postponed) continue;
    session->state = Session::State::Ready;
    session->transport->on_resumed();
  }
}

void Engine::on_created(int db, std::string_view key) { notify(db, notify::kNew, "new", key); }

void Engine::on_missed(int db, std::string_view key) {
  notify(db, notify::kKeyMiss, "keymiss", key);
}

void Engine::on_expired(int db, std::string_view key) {
  const std::array<std::string_view, 2> effect{"DEL", key};
  stream_.append_expiry(db, effect);
  signal(db, notify::kExpired, "expired", key);
}

void Engine::on_fields_expired(int db, std::string_view key, Args fields, bool emptied) {
  std::vector<std::string_view> effect{"HDEL", key};
  effect.insert(effect.end(), fields.begin(), fields.end());
  stream_.append_expiry(db, effect);
  signal(db, notify::kHash, "hexpired", key);
  if (emptied) notify(db, notify::kGeneric, "del", key);
}

}  // namespace picket::node
