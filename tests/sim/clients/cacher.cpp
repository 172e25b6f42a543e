#include "tests/sim/clients/cacher.hpp"

namespace picket::sim {
namespace {

constexpr std::array kModes{"NOLOOP", "BCAST", "OPTIN", "OPTOUT"};
constexpr size_t kMostKeys = 100;
constexpr Duration kPatience = 3s;

bool is_cut_off(const Caller& caller) { return caller.is_over() || caller.callee().expired(); }

}  // namespace

Cacher::Cacher(Site& site, Traffic& traffic, std::deque<Proxy>& proxies)
    : world_(site.world), traffic_(traffic), proxies_(proxies) {
  const Config& config = site.config;
  if (config.features.caching && config.proxies > 0 && config.clients)
    world_.after(1s, [this] { act(); });
}

void Cacher::act() {
  world_.after(world_.between(10ms, 90ms), [this] { act(); });
  if (traffic_.is_resting()) return;
  if (keys_.size() < kMostKeys) add_key();
  for (const Proxy& proxy : proxies_) {
    Cache& cache = caches_[proxy.port];
    if (cache.caller == nullptr || is_cut_off(*cache.caller)) {
      connect(cache, proxy);
    } else if (cache.is_tracking) {
      fill(cache);
    }
  }
}

void Cacher::connect(Cache& cache, const Proxy& proxy) {
  if (cache.caller != nullptr) cache.caller->hang_up();
  const std::string mode = world_.pick(kModes);
  cache = {.caller = &traffic_.dial(proxy.port), .opts_in = mode == "OPTIN"};
  cache.caller->on_push = [&cache](const resp::Value& message) {
    const resp::Value& keys = message.elements.at(1);
    if (keys.type == resp::Value::Type::Null) cache.values.clear();
    for (const resp::Value& key : keys.elements) cache.values.erase(std::string{key.text});
  };
  cache.caller->ask({"HELLO", "3"});
  cache.caller->ask({"CLIENT", "TRACKING", "ON", mode}, [&cache](const resp::Value* reply) {
    cache.is_tracking = reply != nullptr && reply->text == "OK";
    if (!cache.is_tracking) cache.caller->hang_up();
  });
}

void Cacher::fill(Cache& cache) {
  for (const std::string& key : keys_) {
    if (cache.values.contains(key) || !cache.awaited.insert(key).second) continue;
    if (cache.opts_in) cache.caller->ask({"CLIENT", "CACHING", "YES"});
    cache.caller->ask({"GET", key}, [&cache, key](const resp::Value* reply) {
      cache.awaited.erase(key);
      if (reply != nullptr && reply->type != resp::Value::Type::Error)
        cache.values[key] = reply->bytes;
    });
  }
}

void Cacher::add_key() {
  const auto new_key = [this] {
    return keys_.emplace_back(
        fmt::format("{}cached{}", world_.pick(traffic_.groups).tag, ++last_key_));
  };
  Words write{"SET", new_key(), "1"};
  if (world_.chance(0.2)) {
    write = {"MSET", write[1], "1", new_key(), "2"};
  } else if (world_.chance(0.2)) {
    write.insert(write.end(), {"PX", std::to_string(1 + world_.random.below(900))});
  }
  world_.after(world_.between(1ms, 600ms), [this, write] {
    if (traffic_.is_resting()) return;
    Caller& writer = traffic_.dial(world_.pick(proxies_).port);
    writer.ask(write, [&writer](const resp::Value*) { writer.hang_up(); });
  });
}

std::string Cacher::truth_of(const std::string& key) {
  std::string truth;
  Caller& caller = traffic_.dial(proxies_.front().port);
  caller.ask({"GET", key}, [&truth](const resp::Value* reply) {
    if (reply == nullptr || reply->type == resp::Value::Type::Error) return;
    truth = reply->type == resp::Value::Type::Null ? "_\r\n" : reply->bytes;
  });
  for (const Duration end = world_.elapsed() + 1s; caller.is_waiting() && world_.elapsed() < end;)
    world_.run_for(1ms);
  caller.hang_up();
  return truth;
}

void Cacher::check() {
  for (auto& [port, cache] : caches_) check(cache);
  keys_.clear();
}

void Cacher::check(Cache& cache) {
  for (const auto& [key, value] : std::map{cache.values}) {
    const auto is_kept = [&] { return !is_cut_off(*cache.caller) && cache.values.contains(key); };
    // A message may be on its way, and the read itself may make the key expire.
    const Duration end = world_.elapsed() + kPatience;
    while (is_kept() && truth_of(key) != value) {
      if (world_.elapsed() > end) {
        return world_.report(fmt::format("a client of {} still keeps {} for {}, which is {}",
                                         cache.caller->port, quote(value), key,
                                         quote(truth_of(key))));
      }
      world_.run_for(50ms);
    }
    confirmed += is_kept() ? 1 : 0;
  }
  cache.values.clear();
}

}  // namespace picket::sim
