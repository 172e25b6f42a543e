#include "node/engine/context.hpp"

#include "node/engine/blocking.hpp"
#include "node/engine/draft.hpp"

namespace picket::node {
namespace {

uint32_t event_class_of(const catalog::Command& command) {
  using enum catalog::Category;
  if (command.categories.any(String | Bitmap | HyperLogLog)) return notify::kString;
  if (command.categories.any(SortedSet | Geo)) return notify::kSortedSet;
  if (command.has(List)) return notify::kList;
  if (command.has(Array)) return notify::kArray;
  if (command.has(Set)) return notify::kSet;
  if (command.has(Hash)) return notify::kHash;
  if (command.has(Stream)) return notify::kStream;
  return command.categories.any(catalog::kJsonAndSketches | Bloom) ? notify::kModule
                                                                   : notify::kGeneric;
}

}  // namespace

Context::Context(const Reach& reach, const Call& running, resp::Writer& writer)
    : session(running.session),
      call(running),
      command(running.command),
      settings(reach.settings),
      keyspace(reach.keyspace),
      db(keyspace.db(session.db)),
      reply(writer),
      reach_(reach) {}

Context::Noted Context::changed(std::string_view event, std::string_view key) {
  return changed(db, event_class_of(command), event, key);
}

Context::Noted Context::changed(uint32_t event_class, std::string_view event,
                                std::string_view key) {
  return changed(db, event_class, event, key);
}

Context::Noted Context::changed(Database& in, uint32_t event_class, std::string_view event,
                                std::string_view key) {
  verbatim_ = true;
  if (keyspace.has_unannounced()) keyspace.announce_created();
  reach_.changes.signal(in.index(), event_class, event, key);
  if (event_class != notify::kString && in.erase_if_empty(key)) {
    reach_.changes.notify(in.index(), notify::kGeneric, "del", key);
  }
  return {};
}

Context::Noted Context::changed_fields(std::string_view event, std::string_view key, Args fields) {
  verbatim_ = true;
  if (keyspace.has_unannounced()) keyspace.announce_created();
  reach_.changes.signal(db.index(), notify::kHash, event, key);
  reach_.changes.notify_fields(db.index(), event, key, fields);
  if (db.erase_if_empty(key)) notify(notify::kGeneric, "del", key);
  return {};
}

Context::Noted Context::changed_quietly(std::string_view event, std::string_view key) {
  verbatim_ = true;
  reach_.changes.count_one();
  if (!event.empty()) notify(event_class_of(command), event, key);
  return {};
}

void Context::wake_waiters(std::string_view key) { reach_.waiters.on_changed(db.index(), key); }

void Context::notify(uint32_t event_class, std::string_view event, std::string_view key) {
  notify(db, event_class, event, key);
}

void Context::notify(Database& in, uint32_t event_class, std::string_view event,
                     std::string_view key) {
  if (keyspace.has_unannounced()) keyspace.announce_created();
  reach_.changes.notify(in.index(), event_class, event, key);
}

int64_t Context::publish(ChannelKind kind, std::string_view channel, std::string_view message) {
  return reach_.changes.publish(kind, channel, message);
}

void Context::undo_with(std::function<void()> flip) {
  if (reach_.changes.draft != nullptr) reach_.changes.draft->add_flip(std::move(flip));
}

bool Context::is_abandoned() const {
  return reach_.changes.draft != nullptr && reach_.changes.draft->is_abandoned;
}

void Context::replicate_as(Args effect) {
  rewritten_ = true;
  if (call.origin != Origin::Stream) reach_.stream.append_rewritten(db.index(), effect);
}

bool Context::is_replayed() const { return call.origin == Origin::Stream; }

bool Context::has_level(topology::FeatureLevel level) const {
  return is_replayed() || reach_.units.feature_level >= level;
}

Status Context::require_level(topology::FeatureLevel level) const {
  if (has_level(level)) return {};
  return fail("ERR this needs the cluster at feature level {}; picket status says why it is lower",
              format_as(level));
}

size_t Context::longest_string() const {
  // No setting raises the ceiling, so whatever one node has allowed, every other can replay.
  constexpr size_t kCeiling = size_t{4} << 30;
  return is_replayed() ? kCeiling : std::min(settings.proto_max_bulk_len, kCeiling);
}

bool Context::databases_are_apart() const {
  return settings.cluster_enabled && call.origin != Origin::Stream &&
         session.scope != Session::Scope::Step;
}

bool Context::may_block() const { return call.origin == Origin::Client; }

Status Context::block(const Await& await) {
  blocked_ = may_block();
  blocked_ ? reach_.blocking.await_keys(*this, await) : reply.null_array();
  return {};
}

void Context::replace_databases(FunctionRef<void()> replace) {
  if (!reach_.units.scope.empty() && !is_replayed())
    reach_.stream.append({"PICKET", "SCOPE", reach_.units.scope});
  reach_.changes.replace_databases(replace);
}

Status Context::run(const Call& inner) { return reach_.runner.run(inner, reply); }

bool Context::is_replica() const { return reach_.units.is_replica(); }
bool Context::may_remove_keys() const { return reach_.units.may_remove_keys(); }

}  // namespace picket::node
