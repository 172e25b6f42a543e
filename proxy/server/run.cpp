#include "proxy/server/run.hpp"

#include <algorithm>
#include <csignal>

#include <sched.h>

#include "common/base/log.hpp"
#include "common/control/client.hpp"
#include "common/control/heartbeat.hpp"
#include "common/runtime/clock.hpp"
#include "common/runtime/files.hpp"
#include "proxy/server/relay_thread.hpp"

namespace picket::proxy {
namespace {

constexpr Duration kDrainCheckPeriod = 5ms;
constexpr Duration kComplaintPeriod = 10s;

size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// The main thread: it accepts connections for the relays, and follows the sentinels.
class Proxy {
 public:
  explicit Proxy(Settings settings) : settings_(std::move(settings)) {}

  ~Proxy() {
    for (const auto& thread : process_.threads) thread->stop();
    for (const auto& thread : process_.threads) thread->close();
  }

  Status run() {
    if (settings_.sentinels.empty()) return fail("a proxy needs --sentinels");
    process_.run_id = Random::from_entropy().id();
    const size_t threads = settings_.proxy_threads != 0 ? settings_.proxy_threads : usable_cores();
    while (process_.threads.size() < threads) {
      access::Acl acl;
      TRY(acl.configure(settings_, {runtime::read_file, runtime::replace_file}));
      process_.threads.push_back(
          std::make_unique<RelayThread>(process_, settings_, std::move(acl)));
    }
    listener_.emplace(TRY(
        runtime::Listener::open(loop_, settings_.bind, settings_.port,
                                [this](runtime::Socket socket) { accept(std::move(socket)); })));
    TRY(join_cluster());
    loop_.on_signals({SIGINT, SIGTERM}, [this](int) { drain(); });
    for (const auto& thread : process_.threads) thread->start();

    log::info("proxy {} is ready on port {}, with {} threads", PICKET_VERSION, settings_.port,
              threads);
    loop_.run();
    log::info("proxy stopped");
    return {};
  }

 private:
  void accept(runtime::Socket socket) {
    ++last_client_id_;
    process_.threads[last_client_id_ % process_.threads.size()]->accept(std::move(socket),
                                                                        last_client_id_);
  }

  Status join_cluster() {
    sentinels_.emplace(
        loop_,
        control::Client::Options{.sentinels = settings_.sentinels, .secret = settings_.masterauth},
        [this](const topology::TopologyPtr& topology) {
          for (const auto& thread : process_.threads) {
            thread->post([topology](Relay& relay) { relay.on_topology(*topology); });
          }
        });
    heartbeats_ = TRY(control::HeartbeatService::open(
        loop_, *sentinels_, {settings_.bind, settings_.port, settings_.masterauth},
        [this] { return topology::Report{.member = {.id = process_.run_id}}; }));

    const uint16_t port = settings_.announce_port != 0 ? settings_.announce_port : settings_.port;
    sentinels_->enroll(topology::RegisterProxy{
        {process_.run_id,
         {{settings_.announce_host, port}, {settings_.public_host, settings_.public_port}}}});
    timer_.every(kComplaintPeriod, [this] {
      if (sentinels_->topology()) return;
      log::warning("no sentinel has sent a topology yet. {}", sentinels_->connection_problems());
    });
    return {};
  }

  /// Lets the requests under way finish. A second signal does not wait for them.
  void drain() {
    if (!listener_) return loop_.stop();
    listener_.reset();
    // The sentinels notice at once, and hand out another proxy.
    heartbeats_.reset();
    for (const auto& thread : process_.threads) thread->post(&Relay::drain);
    timer_.every(kDrainCheckPeriod, [this, deadline = runtime::now() + settings_.shutdown_timeout] {
      if (process_.clients == 0 || runtime::now() >= deadline) loop_.stop();
    });
  }

  const Settings settings_;
  Process process_;
  runtime::EventLoop loop_;
  runtime::Timer timer_{loop_};
  std::optional<runtime::Listener> listener_;
  std::optional<control::Client> sentinels_;
  std::unique_ptr<control::HeartbeatService> heartbeats_;
  uint64_t last_client_id_ = 0;
};

}  // namespace

Status run(Settings settings) { return Proxy{std::move(settings)}.run(); }

}  // namespace picket::proxy
