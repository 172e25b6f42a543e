#include "tests/sim/world.hpp"

#include <bit>

namespace picket::sim {

void Process::die() {
  up = paused = false;
  ++life;
  missed.clear();
}

Instant World::clock_of(const Process& process) const {
  const auto ticks =
      static_cast<int64_t>(static_cast<double>(elapsed_.count()) * process.clock_rate);
  return Instant{process.port * 1h + Duration{ticks}};
}

Duration World::time_until(Instant time, const Process& process) const {
  const auto ticks = static_cast<double>((time - clock_of(process)).count());
  return Duration{static_cast<int64_t>(ticks / process.clock_rate)} + 1us;
}

void World::run_for(Duration span) {
  const Duration end = elapsed_ + span;
  while (!agenda_.empty() && agenda_.begin()->first <= end) {
    const auto next = agenda_.extract(agenda_.begin());
    elapsed_ = next.key();
    auto& [process, life, task] = next.mapped();
    if (process != nullptr && (process->life != life || !process->up)) continue;
    process != nullptr && process->paused ? process->missed.push_back(std::move(task)) : task();
  }
  elapsed_ = end;
}

void World::schedule(Duration delay, Event event) {
  agenda_.emplace(elapsed_ + std::max(delay, Duration{1us}), std::move(event));
}

void World::after(Duration delay, Task task) { schedule(delay, {.task = std::move(task)}); }

void World::after(Duration delay, Process& process, Task task) {
  schedule(delay, {&process, process.life, std::move(task)});
}

void World::pause(Process& process, Duration span) {
  if (!process.up || std::exchange(process.paused, true)) return;
  after(span, [&process, life = process.life] {
    if (process.life != life) return;
    process.paused = false;
    for (const Task& task : std::exchange(process.missed, {})) {
      if (process.life == life) task();
    }
  });
}

void World::send(const Process& from, Process& to, Task on_arrival) {
  if (is_cut(from, to) || chance(loss)) return;
  if (chance(loss)) after(between(1ms, 500ms), to, on_arrival);
  after(latency(from, to), to, std::move(on_arrival));
}

void World::deliver(const Process& from, Process& to, const Task& on_arrival) {
  if (!is_cut(from, to)) return after(latency(from, to), to, on_arrival);
  after(20ms, to, [this, &from, &to, on_arrival] { deliver(from, to, on_arrival); });
}

Duration World::latency(const Process& from, const Process& to) {
  const auto slow = slow_until_.find({from.port, to.port});
  const bool is_slow = slow != slow_until_.end() && elapsed_ < slow->second;
  return is_slow ? between(20ms, 250ms) : between(50us, 2ms);
}

bool World::is_cut(const Process& from, const Process& to) const {
  const auto cut = cut_until_.find({from.port, to.port});
  return cut != cut_until_.end() && elapsed_ < cut->second;
}

void World::cut(const Process& from, const Process& to, Duration span) {
  if (&from != &to) cut_until_[{from.port, to.port}] = elapsed_ + span;
}

void World::slow_down(const Process& from, const Process& to, Duration span) {
  slow_until_[{from.port, to.port}] = elapsed_ + span;
}

void World::heal() {
  cut_until_.clear();
  slow_until_.clear();
  loss = 0;
}

Duration World::between(Duration low, Duration high) {
  const auto doublings = std::bit_width(static_cast<uint64_t>(high / low));
  const Duration ceiling = std::min(high, low * (int64_t{2} << random.below(doublings)));
  const Duration floor = std::max(low, ceiling / 2);
  return floor + Duration{random.below((ceiling - floor).count() + 1)};
}

}  // namespace picket::sim
