#include "node/engine/sessions.hpp"

namespace picket::node {

void Sessions::open(Session& session) {
  session.id = ++last_id_;
  session.opened_at = session.active_at = host_.now();
  sessions_.emplace(session.id, &session);
  for (const auto& hook : on_opened) hook(session);
}

void Sessions::close(Session& session) {
  if (observer != nullptr) observer->on_closed(session);
  reset(session);
  holds_.forget(session);
  sessions_.erase(session.id);
}

void Sessions::reset(Session& session) {
  if (session.tap) session.tap->on_closing();
  if (const auto wait = waiters_.wait_of(session)) waiters_.remove(*wait);
  watches_.unwatch_all(session);
  channels_.unsubscribe_all(session);
  session.transaction = {};
  session.db = 0;
  session.replies = {};
  session.no_touch = session.reads_from_replica = session.asking = false;
}

}  // namespace picket::node
