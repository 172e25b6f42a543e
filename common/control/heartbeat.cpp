#include "common/control/heartbeat.hpp"

#include <mutex>
#include <set>

#include "common/control/server.hpp"
#include "common/runtime/clock.hpp"
#include "common/runtime/worker.hpp"

namespace picket::control {

constexpr Duration kSamplePeriod = 100ms;

struct HeartbeatService::State {
  State(runtime::EventLoop& watched, const Client& client, Sample sample)
      : client(client), sample(std::move(sample)), sampler(watched) {}

  /// On the watched loop.
  void take_sample() {
    topology::Pong fresh{sample(), client.topology()};
    if (fresh.report.cluster_id.empty() && fresh.topology)
      fresh.report.cluster_id = fresh.topology->cluster_id;
    const std::lock_guard lock(mutex);
    latest = std::move(fresh);
    sampled_at = runtime::now();
  }

  /// On the service's own loop.
  void answer(Server::CallerId caller, const topology::Message& message) {
    const auto* ping = std::get_if<topology::Ping>(&message);
    if (!ping) return;
    callers.insert(caller);
    std::unique_lock lock(mutex);
    reached |= latest.topology && 2 * callers.size() > latest.topology->voters.size();
    topology::Pong pong{latest.report, ping->wants_topology ? latest.topology : nullptr};
    pong.report.stalled = std::max(runtime::now() - sampled_at - kSamplePeriod, Duration{});
    lock.unlock();
    server->send(caller, pong);
  }

  const Client& client;
  Sample sample;
  runtime::Timer sampler;

  std::mutex mutex;
  topology::Pong latest;
  Instant sampled_at;
  bool reached = false;

  std::set<Server::CallerId> callers;  ///< Those that have pinged and are still connected.
  runtime::EventLoop loop;
  std::unique_ptr<Server> server;
  runtime::Worker thread{"heartbeat"};
};

Result<std::unique_ptr<HeartbeatService>> HeartbeatService::open(runtime::EventLoop& loop,
                                                                 const Client& client,
                                                                 const Options& options,
                                                                 Sample sample) {
  auto owned = std::make_unique<State>(loop, client, std::move(sample));
  State& state = *owned;
  const auto answer = [&state](Server::CallerId caller, const topology::Message& message) {
    state.answer(caller, message);
  };
  const auto forget = [&state](Server::CallerId caller) { state.callers.erase(caller); };
  const auto admit = [options](const std::string& ip) {
    return check_protected_mode(options.protected_mode, options.secret.get().current, ip);
  };
  state.server = TRY(Server::open(state.loop, {options.bind, options.port, options.secret},
                                  {.admit = admit, .on_message = answer, .on_closed = forget}));
  state.take_sample();
  state.sampler.every(kSamplePeriod, [&state] { state.take_sample(); });
  state.thread.submit([&state] { state.loop.run(); });
  return std::unique_ptr<HeartbeatService>(new HeartbeatService(std::move(owned)));
}

HeartbeatService::HeartbeatService(std::unique_ptr<State> state) : state_(std::move(state)) {}

HeartbeatService::~HeartbeatService() {
  state_->loop.post([this] { state_->loop.stop(); });
  state_->thread.drain();
}

void HeartbeatService::refresh() { state_->take_sample(); }

bool HeartbeatService::was_reached() const {
  const std::lock_guard lock(state_->mutex);
  return state_->reached;
}

}  // namespace picket::control
