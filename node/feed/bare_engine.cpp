#include "node/feed/bare_engine.hpp"

#include "common/base/memory.hpp"
#include "node/commands/families.hpp"
#include "node/commands/transfer_commands.hpp"

namespace picket::node::feed {

BareEngine::BareEngine(const io::Clock& clock, Random chance)
    : Host(clock), engine_(settings_, *this, chance) {
  Registry& registry = engine_.registry();
  add_data_commands(registry);
  add_transfer_commands(registry);
  // A server's own records and its scripts change no key.
  for (const catalog::Command& command : catalog::all()) {
    const std::string_view family = command.root().name;
    if (registry.handler(command.id)) continue;
    if (family != "picket" && family != "script" && family != "function") continue;
    registry.add(command.name, [this, family](Context& /*ctx*/, Args args) {
      return family == "function" ? libraries_.apply(args) : Status{};
    });
  }
  keyspace().expiry = Expiry::Ignore;
  keyspace().offered_databases = kDatabaseCount;
  engine_.units().refresh_time();
}

size_t BareEngine::used_memory() const { return memory::used(); }

Status BareEngine::run(int db, const catalog::Command& command, Args words) {
  if (!command.flags.any(catalog::Flag::Write | catalog::Flag::MayReplicate))
    return fail("{} is no write", command.name);
  Status outcome;
  engine_.dispatcher().replay_unit(session_, {}, [&] {
    session_.db = db;
    outcome = engine_.runner().run({session_, command, words, Origin::Stream}, session_.reply);
  });
  replies_.clear();
  return outcome;
}

Status BareEngine::for_each_key(FunctionRef<Status(int db, const Entry&)> visit) {
  std::vector<const Entry*> entries;
  for (int db = 0; db < keyspace().databases_in_use(); ++db) {
    const Dataset* data = keyspace().db(db).dataset();
    if (data == nullptr) continue;
    Cursor cursor = 0;
    do {
      entries.clear();
      cursor = data->scan(cursor, [&](const Entry& entry) { entries.push_back(&entry); });
      for (const Entry* entry : entries) TRY(visit(db, *entry));
    } while (cursor != 0);
  }
  return {};
}

}  // namespace picket::node::feed
