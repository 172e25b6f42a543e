#include "node/engine/context.hpp"

#include "node/engine/engine.hpp"

namespace picket::node {
namespace {

uint32_t event_class_of(const catalog::Command& command) {
  using enum catalog::Category;
  if (command.categories.any(String | Bitmap | HyperLogLog)) return notify::kString;
  if (command.categories.any(SortedSet | Geo)) return notify::kSortedSet;
  if (command.has(List)) return notify::kList;
  if (command.has(Set)) return notify::kSet;
  if (command.has(Hash)) return notify::kHash;
  if (command.has(Stream)) return notify::kStream;
  return command.has(Bloom) ? notify::kModule : notify::kGeneric;
}

}  // namespace

Context::Context(Engine& owner, const Call& running, resp::Writer& writer)
    : engine(owner),
      session(running.session),
      call(running),
      command(running.command),
      settings(owner.settings()),
      keyspace(owner.keyspace()),
      db(keyspace.db(session.db)),
      reply(writer) {}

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
  engine.signal(in.index(), event_class, event, key);
  if (event_class != notify::kString && in.erase_if_empty(key)) {
    engine.notify(in.index(), notify::kGeneric, "del", key);
  }
  return {};
}

Context::Noted Context::changed_quietly(std::string_view event, std::string_view key) {
  verbatim_ = true;
  engine.count_change();
  if (!event.empty()) notify(event_class_of(command), event, key);
  return {};
}

void Context::wake_waiters(std::string_view key) { engine.waiters().on_changed(db.index(), key); }

void Context::notify(uint32_t event_class, std::string_view event, std::string_view key) {
  if (keyspace.has_unannounced()) keyspace.announce_created();
  engine.notify(db.index(), event_class, event, key);
}

void Context::replicate_as(Args effect) {
  rewritten_ = true;
  if (call.origin != Origin::Stream) engine.stream().append_rewritten(db.index(), effect);
}

bool Context::is_replayed() const { return call.origin == Origin::Stream; }

size_t Context::longest_string() const {
  // No setting raises the ceiling, so whatever one node has allowed, every other can replay.
  constexpr size_t kCeiling = size_t{4} << 30;
  return is_replayed() ? kCeiling : std::min(settings.proto_max_bulk_len, kCeiling);
}

bool Context::databases_are_apart() const {
  return settings.cluster_enabled && call.origin != Origin::Stream;
}

bool Context::may_block() const { return call.origin == Origin::Client; }

Status Context::block(const Await& await) { return engine.block(*this, await); }

}  // namespace picket::node
