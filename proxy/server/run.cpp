#include "proxy/server/run.hpp"

#include <algorithm>
#include <csignal>

#include <sched.h>

#include "common/base/log.hpp"
#include "common/control/client.hpp"
#include "common/control/heartbeat.hpp"
#include "common/monitor/monitor.hpp"
#include "common/runtime/client_ports.hpp"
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
    // The HTTP and control ports belong to this thread, which runs no commands.
    process_.on_settings_changed = [this](const Settings& changed) {
      loop_.post([this, mode = changed.protected_mode] { settings_.protected_mode = mode; });
    };
    const size_t threads = settings_.proxy_threads != 0 ? settings_.proxy_threads : usable_cores();
    while (process_.threads.size() < threads) {
      access::Acl acl;
      TRY(acl.configure(settings_, {runtime::read_file, runtime::replace_file}));
      process_.threads.push_back(
          std::make_unique<RelayThread>(process_, settings_, std::move(acl)));
    }
    listener_.emplace(TRY(runtime::ClientPorts::open(
        loop_, settings_, [this](runtime::Socket socket) { accept(std::move(socket)); })));
    TRY(join_cluster());
    TRY(monitor_.listen(settings_));
    monitor_.watch(
        {[this] { return readiness(); }, [this](monitor::Metrics& metrics) { measure(metrics); }});
    loop_.on_signals({SIGINT, SIGTERM}, [this](int) { drain(); });
    for (const auto& thread : process_.threads) thread->start();

    log::info("proxy {} is ready on port {}, with {} threads", PICKET_VERSION,
              settings_.main_port(), threads);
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
    sentinels_.emplace(loop_,
                       control::Client::Options{.sentinels = settings_.sentinels,
                                                .secret = settings_.control_secret()},
                       [this](const topology::TopologyPtr& topology) {
                         for (const auto& thread : process_.threads) {
                           thread->post([topology](Relay& relay) { relay.on_topology(*topology); });
                         }
                       });
    heartbeats_ = TRY(control::HeartbeatService::open(
        loop_, *sentinels_,
        {settings_.bind, settings_.main_port(), settings_.control_secret(),
         settings_.protected_mode},
        [this] { return topology::Report{.member = {.id = process_.run_id}}; }));

    const uint16_t port = settings_.announced_port();
    sentinels_->enroll(topology::RegisterProxy{
        {process_.run_id,
         {{settings_.announce_host, port}, {settings_.public_host, settings_.public_port}}}});
    timer_.every(kComplaintPeriod, [this] {
      if (sentinels_->topology()) return;
      log::warning("no sentinel has sent a topology yet. {}", sentinels_->connection_problems());
    });
    return {};
  }

  [[nodiscard]] Status readiness() const {
    if (!listener_) return fail("this proxy is shutting down");
    if (!sentinels_->topology()) return fail("no sentinel has sent a topology yet");
    return {};
  }

  void measure(monitor::Metrics& metrics) const {
    Tally sum;
    for (const auto& thread : process_.threads) sum += thread->tally();
    Figures figures;
    sum.state_clients(process_.clients, figures);
    sum.state_requests(figures);
    sum.state_links(figures);
    metrics.add(figures);
    if (const auto& topology = sentinels_->topology()) {
      metrics.add(figure::kTopologyVersion.metric, topology->version);
    }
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

  Settings settings_;
  Process process_;
  runtime::EventLoop loop_;
  runtime::Timer timer_{loop_};
  std::optional<runtime::ClientPorts> listener_;
  std::optional<control::Client> sentinels_;
  std::unique_ptr<control::HeartbeatService> heartbeats_;
  monitor::Monitor monitor_{loop_};
  uint64_t last_client_id_ = 0;
};

}  // namespace

Status run(Settings settings) { return Proxy{std::move(settings)}.run(); }

}  // namespace picket::proxy
