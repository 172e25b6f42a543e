#include "node/commands/admin/top.hpp"

#include "common/base/numbers.hpp"
#include "node/commands/arguments.hpp"
#include "node/store/traits.hpp"

namespace picket::node {

using frontend::Sampler;

Top::Top(Engine& engine, const CommandLog& log) : engine_(engine), log_(log) {
  engine.registry().add("picket|top", *this, &Top::top_command);
}

void Top::count_load(const Call& call) {
  const auto first = static_cast<size_t>(call.command.first_key);
  if (first == 0 || first >= call.args.size()) return;
  const int db = call.session.db;
  ++loads_[db == 0 ? call.keys.locate(call.args[first]).slot : kSlotCount + db - 1];
}

void Top::sample(const Call& call, uint64_t weight) {
  const Session& session = call.session;
  if (call.command.has(catalog::Flag::Admin)) return;
  if (call.origin == Origin::Client && !is_proxys(session)) sampler_.add_client(session.id, weight);
  // The calls of a script come here one by one.
  if (runs_script(call.command)) return;
  size_t keys = 0;
  catalog::for_each_key(call.command, call.args, [&](size_t index, catalog::KeyAccess access) {
    if (!access.is_key() || ++keys > Sampler::kListed) return;
    const std::string_view key = call.args[index];
    sampler_.add_key(session.db, key, weight);
    if (const Entry* entry = find(session.db, key)) weigh(session.db, *entry);
  });
}

void Top::tick() {
  if (!is_on()) return;
  const Instant now = engine_.host().now();
  if (now - loads_asked_ > Sampler::kWatchLasts) loads_ = {};
  sampler_.tick(now);
  if (is_on()) return search_big_keys();
  big_.clear();
  searched_keys_ = 0;
}

void Top::search_big_keys() {
  constexpr int kStepsBetweenClocks = 32;
  if (engine_.busy() || engine_.is_replica()) return;
  Keyspace& keyspace = engine_.keyspace();
  for (const Instant end = engine_.host().now() + kSlice; engine_.host().now() < end;) {
    for (int step = 0; step < kStepsBetweenClocks; ++step) {
      const Dataset* data = keyspace.db(searched_db_).dataset();
      cursor_ = data == nullptr ? 0 : data->scan(cursor_, [this](const Entry& entry) {
        ++searched_keys_;
        weigh(searched_db_, entry);
      });
      if (cursor_ != 0) continue;
      searched_db_ = (searched_db_ + 1) % keyspace.databases_in_use();
      if (searched_db_ == 0) return;
    }
  }
}

void Top::weigh(int db, const Entry& entry) {
  const size_t bytes = entry.memory_usage();
  if (big_.size() == Sampler::kListed && bytes <= big_.begin()->first) return;
  if (entry.key().size() > HeavyHitters::kMaxNameBytes) return;
  Name name{db, entry.key()};
  std::erase_if(big_, [&](const auto& listed) { return listed.second == name; });
  big_.emplace(bytes, std::move(name));
  if (big_.size() > Sampler::kListed) big_.erase(big_.begin());
}

const Entry* Top::find(int db, std::string_view key) const {
  const Database& database = engine_.keyspace().db(db);
  if (engine_.is_replica() || database.dataset() == nullptr || database.hides(key)) return nullptr;
  return database.dataset()->find(Key::of(key));
}

// PICKET TOP [SLOTS]
Status Top::top_command(Context& ctx, Args args) {
  if (args.size() > 3 || (args.size() == 3 && !iequals(args[2], "slots"))) return syntax_error();
  const Instant now = engine_.host().now();
  sampler_.watch(now);
  if (args.size() == 2) {
    write_rows(ctx.reply);
  } else {
    loads_asked_ = now;
    loads_.resize(kSlotCount + kDatabaseCount - 1);
    ctx.reply.array(loads_.size());
    for (const uint64_t load : loads_) ctx.reply.integer(load);
  }
  return {};
}

void Top::write_rows(resp::Writer& reply) {
  const size_t start = reply.mark();
  size_t rows = 0;
  const auto row = [&](std::initializer_list<std::string_view> fields) {
    reply.bulks(fields);
    ++rows;
  };
  const Instant now = engine_.host().now();
  for (const auto& [db, key, rate] : sampler_.hot_keys(now))
    row({"hot", NumberText{rate}, NumberText{db}, key});
  for (const auto& [id, rate] : sampler_.busy_clients(now)) {
    const auto found = engine_.sessions().all().find(id);
    if (found == engine_.sessions().all().end()) continue;
    row({"client", NumberText{rate}, address_of(*found->second), found->second->identity.name});
  }
  // Each may have shrunk or gone since it was weighed.
  for (const auto& [bytes, name] : std::exchange(big_, {})) {
    const Entry* entry = find(name.first, name.second);
    if (entry == nullptr) continue;
    weigh(name.first, *entry);
    row({"big", NumberText{entry->memory_usage()}, NumberText{name.first}, name.second,
         std::string_view{traits_of(entry->type()).name}});
  }
  const auto& slow = log_.slow_commands();
  for (size_t i = 0; i < std::min(slow.size(), Sampler::kListed); ++i) {
    const CommandLog::Entry& entry = slow[i];
    row({"slow", NumberText{entry.amount}, NumberText{to_millis(entry.time)}, entry.words[0],
         entry.words.size() > 1 ? entry.words[1] : "", entry.address});
  }
  uint64_t keys = 0;
  for (int db = 0; db < engine_.keyspace().databases_in_use() && !engine_.is_replica(); ++db) {
    if (const Dataset* data = engine_.keyspace().db(db).dataset()) keys += data->size();
  }
  row({"unsearched", NumberText{keys - std::min(keys, searched_keys_)}});
  reply.array_at(start, rows);
}

}  // namespace picket::node
