#include "common/frontend/sampler.hpp"

#include <algorithm>

#include "common/base/numbers.hpp"

namespace picket::frontend {
namespace {

constexpr Duration kWindowLasts = 3s;
/// So many samples within one tick are a sudden rise in traffic.
constexpr uint64_t kBurstOfSamples = 128;

}  // namespace

void Sampler::watch(Instant now) {
  if (!std::exchange(is_on_, true)) windows_[0].start = windows_[1].start = ticked_ = now;
  watched_ = now;
}

void Sampler::tick(Instant now) {
  if (!is_on_) return;
  if (now - watched_ > kWatchLasts) return void(*this = {});
  const uint64_t wanted = kSamplesPerSecond * to_millis(now - std::exchange(ticked_, now)) / 1000;
  stride_ = 1 + std::exchange(requests_, 0) / std::max<uint64_t>(wanted, 1);
  samples_ = 0;
  if (now - windows_[0].start >= kWindowLasts) windows_[1] = std::exchange(windows_[0], {now});
}

uint64_t Sampler::take_sample() {
  const uint64_t weight = stride_;
  requests_ += weight;
  if (++samples_ % kBurstOfSamples == 0) stride_ *= 8;
  // At random, or a client that repeats a few requests in turn could always show the same one.
  countdown_ = static_cast<int64_t>(1 + random_.below(2 * stride_ - 1));
  return weight;
}

void Sampler::add_key(int db, std::string_view key, uint64_t weight) {
  std::array<char, HeavyHitters::kMaxNameBytes> name;
  name[0] = static_cast<char>(db);
  const size_t length = 1 + key.copy(&name[1], name.size() - 1);
  windows_[0].lists[kKeys].add({name.data(), length}, weight);
}

void Sampler::add_client(uint64_t id, uint64_t weight) {
  windows_[0].lists[kClients].add(NumberText{id}, weight);
}

std::vector<Sampler::HotKey> Sampler::hot_keys(Instant now) const {
  std::vector<HotKey> keys;
  for (const auto& [name, rate] : rates_of(kKeys, now))
    keys.push_back({static_cast<uint8_t>(name[0]), name.substr(1), rate});
  return keys;
}

std::vector<Sampler::BusyClient> Sampler::busy_clients(Instant now) const {
  std::vector<BusyClient> clients;
  for (const auto& [name, rate] : rates_of(kClients, now))
    clients.push_back({to_unsigned(name).value_or(0), rate});
  return clients;
}

std::map<std::string, uint64_t> Sampler::rates_of(List list, Instant now) const {
  std::map<std::string, uint64_t> rates;
  for (const Window& window : windows_) {
    for (const auto& [name, total] : window.lists[list].top(kListed))
      rates[std::string{name}] += total;
  }
  const uint64_t millis = std::max<int64_t>(to_millis(now - windows_[1].start), 1);
  for (auto& [name, rate] : rates) rate = (rate * 1000 + millis - 1) / millis;
  return rates;
}

}  // namespace picket::frontend
