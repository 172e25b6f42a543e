#include "node/engine/units.hpp"

namespace picket::node {

void Units::open(Session* session) {
  INVARIANT(!open_);
  open_ = true;
  session_ = session;
  const UnixMillis time = to_millis(now_.time_since_epoch() + unix_minus_boot_);
  if (time != keyspace_.now()) keyspace_.set_time(time);
  keyspace_.expiry = may_remove_keys() ? Expiry::Remove : Expiry::Hide;
  keyspace_.touches = session != nullptr && !session->no_touch && !session->behalf.no_touch &&
                      !keyspace_.usage.counts_changes_only();
  keyspace_.set_write_mark(stream_.offset() + 1);
  keyspace_.take_dependency();
}

void Units::close() {
  if (replica_ && stream_.unit_has_effects()) [[unlikely]] {
    stream_.drop_unit();
    has_own_writes = true;
  }
  const bool wrote = stream_.unit_has_effects();
  if (wrote) stream_.close_unit();
  open_ = false;
  Session* session = std::exchange(session_, nullptr);
  if (session == nullptr) return;
  if (wrote) session->write_offset = stream_.offset();
  session->depend_on(std::max(keyspace_.take_dependency(), wrote ? stream_.offset() : 0), epoch);
  if (!deferred_pushes_.empty()) [[unlikely]] {
    session->reply.raw(deferred_pushes_.view());
    deferred_pushes_ = {};
  }
}

resp::Writer Units::push_to(Session& session) {
  // A message sent from inside a unit may tell of that unit's changes.
  if (open_) session.depend_on(Keyspace::kEverything, epoch);
  if (&session == session_) return resp::Writer{deferred_pushes_, session.reply.protocol()};
  if (session.transport != nullptr) session.transport->on_output();
  return session.reply;
}

void Units::refresh_time() {
  now_ = host_.now();
  unix_minus_boot_ = host_.unix_time() - now_.time_since_epoch();
}

}  // namespace picket::node
