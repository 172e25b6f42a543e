#include "tests/sim/machine/world.hpp"

#include <algorithm>
#include <bit>

#include "common/base/log.hpp"
#include "common/base/process_wide.hpp"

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
  while (!agenda_.empty() && agenda_.front().time <= end) {
    std::ranges::pop_heap(agenda_, std::greater{});
    const Appointment next = agenda_.back();
    agenda_.pop_back();
    elapsed_ = std::max(elapsed_, next.time);
    auto [process, life, task] = std::move(events_[next.event]);
    free_events_.push_back(next.event);
    if (process == nullptr) {
      task();
    } else if (process->life == life && process->up) {
      process->paused ? process->missed.push_back(std::move(task)) : inside(*process, task);
    }
  }
  elapsed_ = std::max(elapsed_, end);
}

void World::schedule(Duration delay, Event event) {
  if (free_events_.empty()) {
    free_events_.push_back(events_.size());
    events_.emplace_back();
  }
  const uint32_t index = free_events_.back();
  free_events_.pop_back();
  events_[index] = std::move(event);
  agenda_.push_back({elapsed_ + std::max(delay, Duration{1}), ++last_serial_, index});
  std::ranges::push_heap(agenda_, std::greater{});
}

void World::inside(const Process& process, FunctionRef<void()> code) {
  const Process* outer = std::exchange(running_, &process);
  set_hash_seed(process.hash_seed);
  code();
  running_ = outer;
  if (outer != nullptr) set_hash_seed(outer->hash_seed);
}

void World::after(Duration delay, Task task) { schedule(delay, {.task = std::move(task)}); }

void World::after(Duration delay, Process& process, Task task) {
  if (process.up) schedule(delay, {&process, process.life, std::move(task)});
}

void World::pause(Process& process, Duration span) {
  if (!process.up || std::exchange(process.paused, true)) return;
  after(span, [this, &process, life = process.life] {
    if (process.life != life) return;
    process.paused = false;
    for (const Task& task : std::exchange(process.missed, {})) {
      if (process.life == life) inside(process, task);
    }
  });
}

void World::send(const Process& from, Process& to, Task on_arrival) {
  if (is_cut(from, to) || chance(loss)) return;
  if (chance(loss)) after(between(1ms, 500ms), to, on_arrival);
  after(latency(from, to), to, std::move(on_arrival));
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

void World::report(std::string_view problem) {
  if (!violation_.empty()) return;
  violation_ = fmt::format("at {} ms {}", to_millis(elapsed_), problem);
  log::error("BROKEN PROMISE: {}", problem);
}

void World::show_log() {
  log::set_level(log::Level::Info);
  log::divert([this](std::string_view line) {
    if (running_ != nullptr && !running_->up) return;
    const std::string speaker = running_ != nullptr ? std::to_string(running_->port) : "--";
    fmt::print(stderr, "{:>9} us {:>3}  {}\n", to_micros(elapsed_), speaker, line);
  });
}

World::~World() { log::divert(nullptr); }

}  // namespace picket::sim
