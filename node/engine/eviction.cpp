#include "node/engine/eviction.hpp"

#include <algorithm>

#include "common/catalog/command.hpp"

namespace picket::node {
namespace {

bool evicts_any_key(EvictionPolicy policy) {
  using enum EvictionPolicy;
  return policy == AllKeysLru || policy == AllKeysLfu || policy == AllKeysRandom;
}

bool needs_memory(const Call& call) {
  // Queueing takes memory, whatever the command.
  const bool queued = call.origin == Origin::Client && call.session.transaction.open &&
                      !call.command.has(catalog::Category::Transaction) &&
                      !call.command.has(catalog::Flag::AllowBusy);
  return queued || call.flags.has(catalog::Flag::DenyOom);
}

}  // namespace

Eviction::Eviction(Engine& engine)
    : engine_(engine), settings_(engine.settings()), keyspace_(engine.keyspace()) {
  configure();
  engine.on_settings_changed.emplace_back([this](const Settings&) {
    configure();
    return Status{};
  });
  engine.guards().add(GuardStage::Memory, [this](const Call& call) {
    return settings_.maxmemory == 0 ? Status{} : admit(call);
  });
}

void Eviction::configure() {
  using enum EvictionPolicy;
  const EvictionPolicy policy = settings_.maxmemory_policy;
  keyspace_.usage.set_mode({.frequency = policy == AllKeysLfu || policy == VolatileLfu,
                            .log_factor = static_cast<int64_t>(settings_.lfu_log_factor),
                            .decay_minutes = static_cast<int64_t>(settings_.lfu_decay_time)});
  pool_.clear();
  engine_.out_of_memory = false;
}

bool Eviction::run_slice() {
  if (engine_.busy()) return false;
  Outcome outcome = Outcome::WithinLimit;
  if (engine_.may_remove_keys() && over_limit()) engine_.in_unit([&] { outcome = make_room(0); });
  full_ = outcome == Outcome::Full;
  return outcome == Outcome::Unfinished;
}

Status Eviction::admit(const Call& call) {
  using catalog::Flag;
  // A transaction or a script goes by the verdict on the request that started it, so that no key
  // vanishes in the middle. A read evicts nothing, or its reply would have to wait for replicas.
  const bool reads = call.command.has(Flag::ReadOnly) && !call.session.transaction.open;
  if (call.origin == Origin::Client && !reads && !call.command.has(Flag::AllowBusy)) {
    // Freeing twice what the request brings keeps eviction ahead of any writer.
    engine_.out_of_memory =
        engine_.may_remove_keys() && make_room(2 * call.bytes.size()) == Outcome::Full;
  }
  if (!engine_.out_of_memory || !needs_memory(call)) return {};
  return fail("OOM command not allowed when used memory > 'maxmemory'.");
}

Eviction::Outcome Eviction::make_room(size_t at_least) {
  constexpr size_t kKeysBetweenClockReadings = 16;
  size_t freed = 0;
  Instant stop = Instant::max();
  for (size_t keys = 1; over_limit(); ++keys) {
    const Victim victim = choose();
    if (victim.entry == nullptr) return Outcome::Full;
    freed += evict(victim);
    if (keys % kKeysBetweenClockReadings != 0) continue;
    const Instant now = engine_.host().now();
    if (now >= stop && freed >= at_least) return Outcome::Unfinished;
    stop = std::min(stop, now + kSlice);
  }
  return Outcome::WithinLimit;
}

bool Eviction::over_limit() {
  if (freeing_ != 0 && freeing_marker_.expired()) freeing_ = 0;
  return settings_.maxmemory != 0 && engine_.host().used_memory() > settings_.maxmemory + freeing_;
}

size_t Eviction::evict(Victim victim) {
  const std::array<std::string_view, 2> effect{"DEL", victim.entry->key()};
  engine_.stream().append(victim.db, effect);
  engine_.changes().signal(victim.db, notify::kEvicted, "evicted", victim.entry->key());
  ++keyspace_.stats.evicted_keys;

  const size_t size = victim.entry->memory_usage();
  const bool has_object = victim.entry->object() != nullptr;
  const size_t before = engine_.host().used_memory();
  keyspace_.db(victim.db).evict(*victim.entry);
  if (has_object && engine_.host().used_memory() + size / 2 > before) {
    const auto marker = std::make_shared<char>();
    freeing_ += size;
    freeing_marker_ = marker;
    engine_.host().discard(marker);
  }
  return size;
}

Eviction::Victim Eviction::sample() {
  const bool any_key = evicts_any_key(settings_.maxmemory_policy);
  std::array<size_t, kDatabaseCount> sizes{};
  size_t total = 0;
  for (int db = 0; db < kDatabaseCount; ++db) {
    const Dataset* data = keyspace_.db(db).dataset();
    if (data != nullptr) total += sizes[db] = any_key ? data->size() : data->expiring().size();
  }
  if (total == 0) return {};
  // Keys that are moving in or out are not this shard's to evict.
  constexpr int kAttempts = 256;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    int db = 0;
    for (size_t rank = keyspace_.random.below(total); rank >= sizes[db]; ++db) rank -= sizes[db];
    const Dataset& data = *keyspace_.db(db).dataset();
    const Entry* entry =
        any_key ? data.pick(keyspace_.random) : data.expiring().pick(keyspace_.random);
    if (!keyspace_.db(db).hides(entry->key())) return {db, entry};
  }
  return {};
}

Eviction::Victim Eviction::choose() {
  using enum EvictionPolicy;
  const EvictionPolicy policy = settings_.maxmemory_policy;
  if (policy == NoEviction) return {};
  const Victim first = sample();
  if (first.entry == nullptr || policy == AllKeysRandom || policy == VolatileRandom) return first;
  offer(first);
  for (size_t sampled = 1; sampled < settings_.maxmemory_samples; ++sampled) offer(sample());

  while (!pool_.empty()) {
    const Candidate best = std::move(pool_.back());
    pool_.pop_back();
    const Dataset* data = keyspace_.db(best.db).dataset();
    const Entry* entry = data != nullptr ? data->find(Key::of(best.key)) : nullptr;
    // Since it was sampled, the key may have been deleted, used or made to persist.
    if (entry != nullptr && score(*entry) >= best.score && !keyspace_.db(best.db).hides(best.key) &&
        (evicts_any_key(policy) || entry->has_deadline())) {
      return {best.db, entry};
    }
  }
  return first;
}

void Eviction::offer(Victim sampled) {
  if (sampled.entry == nullptr) return;
  const uint64_t merit = score(*sampled.entry);
  if (pool_.size() == kPoolSize) {
    if (merit <= pool_.front().score) return;
    pool_.erase(pool_.begin());
  }
  pool_.insert(std::ranges::lower_bound(pool_, merit, {}, &Candidate::score),
               {merit, sampled.db, std::string{sampled.entry->key()}});
}

uint64_t Eviction::score(const Entry& entry) const {
  if (settings_.maxmemory_policy == EvictionPolicy::VolatileTtl) {
    return kNever - std::max<UnixMillis>(entry.deadline(), 0);
  }
  const UsageClock& clock = keyspace_.usage;
  return clock.counts_frequency() ? UINT8_MAX - clock.frequency(entry.usage())
                                  : clock.idle_time(entry.usage()).count();
}

}  // namespace picket::node
