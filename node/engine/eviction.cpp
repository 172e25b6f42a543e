#include "node/engine/eviction.hpp"

#include <algorithm>

#include "common/catalog/command.hpp"

namespace picket::node {
namespace {

bool evicts_any_key(EvictionPolicy policy) {
  using enum EvictionPolicy;
  return policy == AllKeysLru || policy == AllKeysLfu || policy == AllKeysRandom ||
         policy == AllKeysLrm;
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
                            .decay_minutes = static_cast<int64_t>(settings_.lfu_decay_time),
                            .changes_only = policy == AllKeysLrm || policy == VolatileLrm});
  pool_.clear();
  last_used_ = used();
  engine_.out_of_memory = false;
}

bool Eviction::run_slice() {
  if (engine_.busy()) return false;
  full_ = false;
  if (settings_.maxmemory == 0) return false;
  if (const size_t now = used(); now <= settings_.maxmemory || !engine_.may_remove_keys()) {
    last_used_ = now;
    return false;
  }
  Outcome outcome = Outcome::WithinLimit;
  engine_.in_unit([&] { outcome = make_room(0); });
  full_ = outcome == Outcome::Full;
  return outcome == Outcome::Unfinished;
}

Status Eviction::admit(const Call& call) {
  using catalog::Flag;
  // A transaction or a script goes by the verdict on the request that started it, so that no key
  // vanishes in the middle. A read evicts nothing, or its reply would have to wait for replicas.
  const bool reads = call.command.has(Flag::ReadOnly) && !call.session.transaction.open;
  if (call.origin == Origin::Client && !reads && !call.command.has(Flag::AllowBusy)) {
    engine_.out_of_memory =
        engine_.may_remove_keys() && make_room(call.bytes.size()) == Outcome::Full;
  }
  // A proxy must be able to subscribe again after a failover, however full the new primary is.
  if (!engine_.out_of_memory || !call.flags.has(Flag::DenyOom) || call.flags.has(Flag::PubSub))
    return {};
  return fail("OOM command not allowed when used memory > 'maxmemory'.");
}

Eviction::Outcome Eviction::make_room(size_t coming) {
  const size_t now = used();
  const size_t added = now - std::min(now, std::exchange(last_used_, now));
  if (now <= settings_.maxmemory) return Outcome::WithinLimit;
  const Outcome outcome = evict_some(now - std::min(now, 2 * std::max(added, coming)));
  last_used_ = used();
  return outcome;
}

Eviction::Outcome Eviction::evict_some(size_t goal) {
  constexpr size_t kKeysBetweenClockReadings = 16;
  Instant stop = Instant::max();
  for (size_t keys = 1; used() > settings_.maxmemory; ++keys) {
    const Victim victim = choose();
    if (victim.entry == nullptr) return Outcome::Full;
    evict(victim);
    if (keys % kKeysBetweenClockReadings != 0) continue;
    const Instant now = engine_.host().now();
    if (now >= stop && used() <= goal) return Outcome::Unfinished;
    stop = std::min(stop, now + kSlice);
  }
  return Outcome::WithinLimit;
}

size_t Eviction::used() {
  if (freeing_ != 0 && freeing_marker_.expired()) freeing_ = 0;
  const size_t bytes = engine_.host().used_memory();
  return bytes - std::min(bytes, freeing_);
}

void Eviction::evict(Victim victim) {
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
}

/// Keys that are moving in or out are not this shard's to evict.
bool Eviction::may_go(int db, std::string_view key) const {
  return !keyspace_.db(db).hides(key) && !keyspace_.is_locked(db, key);
}

Eviction::Victim Eviction::sample() {
  const bool any_key = evicts_any_key(settings_.maxmemory_policy);
  const auto size_of = [&](int db) -> size_t {
    const Dataset* data = keyspace_.db(db).dataset();
    if (data == nullptr) return 0;
    return any_key ? data->size() : data->expiring().size();
  };
  size_t total = 0;
  for (int db = 0; db < keyspace_.databases_in_use(); ++db) total += size_of(db);
  if (total == 0) return {};
  constexpr int kAttempts = 256;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    int db = 0;
    for (size_t rank = keyspace_.random.below(total); rank >= size_of(db); ++db)
      rank -= size_of(db);
    const Dataset& data = *keyspace_.db(db).dataset();
    const Entry* entry =
        any_key ? data.pick(keyspace_.random) : data.expiring().pick(keyspace_.random);
    if (may_go(db, entry->key())) return {db, entry};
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
    if (entry != nullptr && score(*entry) >= best.score && may_go(best.db, best.key) &&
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
