#include "node/migration/clients.hpp"

#include <algorithm>
#include <numeric>

#include "common/base/numbers.hpp"

namespace picket::node::migration {
namespace {

using catalog::Category;
using catalog::Command;

bool concerns(const Command& command, Args args, int db, const Holdings& batch) {
  bool names_keys = false;
  bool inside = false;
  catalog::for_each_key(command, args, [&](size_t index, catalog::KeyAccess access) {
    names_keys = true;
    inside |= topology::contains(batch, access.is_key() ? db : 0, slot_of(args[index]));
  });
  if (names_keys) return inside;
  return command.name == "flushall" || (may_use_any_key(command) && db == database_of(batch));
}

bool watches_any(const Session& session, const Holdings& holdings) {
  return std::ranges::any_of(session.watched, [&](const Session::WatchedKey& watched) {
    return topology::contains(holdings, watched.db, slot_of(watched.key));
  });
}

void redirect_if_lost(Engine& engine, WaitId id, const Holdings& lost) {
  const Waiters::Wait* wait = engine.waiters().find(id);
  if (wait == nullptr || wait->keys.args().empty()) return;
  const Call call{*wait->session, *wait->command, wait->words.args()};
  if (!concerns(call.command, call.args, wait->db, lost)) return;
  engine.blocking().resume(id, [&](resp::Writer&) -> Status {
    TRY(engine.guards().admit(call));
    return fail("TRYAGAIN the slot has moved");
  });
}

void end_subscriptions(Engine& engine, Session& session, const Holdings& lost) {
  const auto& channels = session.subscribed_to(ChannelKind::ShardChannel);
  for (const std::string& channel : std::vector<std::string>{channels.begin(), channels.end()}) {
    if (!topology::contains(lost, 0, slot_of(channel))) continue;
    engine.channels().unsubscribe(session, ChannelKind::ShardChannel, channel);
    resp::Writer out = engine.units().push_to(session);
    out.push(3);
    out.bulk("sunsubscribe");
    out.bulk(channel);
    out.integer(std::ssize(channels));
  }
}

/// The bytes of the keys in `entries`, a Table or a Dataset, going by a few of them.
int64_t estimate_bytes(const auto& entries, size_t samples, Random& random) {
  if (entries.size() == 0) return 0;
  size_t bytes = 0;
  for (size_t i = 0; i < samples; ++i) bytes += entries.pick(random)->memory_usage();
  return static_cast<int64_t>(bytes * entries.size() / samples);
}

}  // namespace

bool may_use_any_key(const Command& command) {
  if (command.has(catalog::Flag::NoMandatoryKeys)) return true;
  return !command.has_keys() && command.has(Category::Keyspace) &&
         command.flags.any(catalog::Flag::Write | catalog::Flag::ReadOnly);
}

bool concerns(const Call& call, const Holdings& batch) {
  const Session& session = call.session;
  if (call.command.name != "exec") return concerns(call.command, call.args, session.db, batch);
  int db = session.db;
  for (const auto& [command, words] : session.transaction.queue) {
    if (command->name == "select") db = static_cast<int>(to_integer(words.args()[1]).value_or(db));
    if (concerns(*command, words.args(), db, batch)) return true;
  }
  return watches_any(session, batch);
}

void dismiss_clients(Engine& engine, const Holdings& lost) {
  for (const auto& [id, session] : engine.sessions().all()) {
    session->watched_key_changed |= watches_any(*session, lost);
    end_subscriptions(engine, *session, lost);
  }
  for (const WaitId id : engine.waiters().all()) redirect_if_lost(engine, id, lost);
  engine.watches().versions.forget_if(
      [&lost](int db, std::string_view key) { return topology::contains(lost, db, slot_of(key)); });
}

size_t estimate_size(Keyspace& keyspace, const Holdings& holdings, Random random) {
  constexpr size_t kSamples = 256;
  std::vector<const Table<Entry>*> tables;
  size_t keys = 0;
  for (int db = 0; db < keyspace.databases_in_use(); ++db) {
    const Dataset* data = keyspace.db(db).dataset();
    const SlotMask slots = slots_in(holdings, db);
    if (slots.none()) continue;
    for (size_t slot = 0; (slot = next_with_keys(data, slots, slot)) < kSlotCount; ++slot) {
      keys += tables.emplace_back(&data->slot(slot))->size();
    }
  }
  if (keys == 0) return 0;

  std::vector<size_t> sizes;
  size_t passed = 0;
  for (const Table<Entry>* table : tables) {
    passed += table->size();
    while (sizes.size() < kSamples * passed / keys)
      sizes.push_back(table->pick(random)->memory_usage());
  }
  // One huge value, taken for typical, would have a move refused that fits.
  std::ranges::sort(sizes);
  sizes.resize(kSamples - kSamples / 32);
  return std::accumulate(sizes.begin(), sizes.end(), size_t{0}) / sizes.size() * keys;
}

Status weigh(Context& ctx, Args /*args*/) {
  constexpr size_t kSamplesInSlot = 3;
  constexpr size_t kSamplesInDatabase = 256;
  const int count = ctx.keyspace.database_count();
  ctx.reply.array(kSlotCount + count - 1);
  const Dataset& sharded = ctx.keyspace.db(0).all();
  for (Slot slot = 0; slot < kSlotCount; ++slot) {
    ctx.reply.integer(estimate_bytes(sharded.slot(slot), kSamplesInSlot, ctx.random()));
  }
  for (int db = 1; db < count; ++db) {
    ctx.reply.integer(estimate_bytes(ctx.keyspace.db(db).all(), kSamplesInDatabase, ctx.random()));
  }
  return {};
}

}  // namespace picket::node::migration
