#include "common/frontend/sampler.hpp"

#include <algorithm>
#include <map>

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

std::vector<std::pair<std::string, uint64_t>> Sampler::top(List list, Instant now) const {
  std::map<std::string, uint64_t> totals;
  for (const Window& window : windows_) {
    for (const auto& [name, total] : window.lists[list].top(kListed))
      totals[std::string{name}] += total;
  }
  const uint64_t millis = std::max<int64_t>(to_millis(now - windows_[1].start), 1);
  std::vector<std::pair<std::string, uint64_t>> rates{totals.begin(), totals.end()};
  for (auto& [name, rate] : rates) rate = (rate * 1000 + millis - 1) / millis;
  return rates;
}

}  // namespace picket::frontend
