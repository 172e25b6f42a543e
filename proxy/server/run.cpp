#include "proxy/server/run.hpp"

#include <algorithm>
#include <csignal>

#include "common/base/log.hpp"
#include "common/control/client.hpp"
#include "common/control/heartbeat.hpp"
#include "common/control/secret_watch.hpp"
#include "common/monitor/monitor.hpp"
#include "common/runtime/client_ports.hpp"
#include "common/runtime/clock.hpp"
#include "common/runtime/files.hpp"
#include "common/runtime/scheduling.hpp"
#include "proxy/server/relay_thread.hpp"

namespace picket::proxy {
namespace {

constexpr Duration kDrainCheckPeriod = 5ms;
constexpr Duration kComplaintPeriod = 10s;
/// The first clients are not read for this long, unless the cluster's users are known before.
constexpr Duration kWaitForUsers = 1s;
constexpr size_t kMaxEarlyClients = 1024;

/// The main thread: it accepts connections for the relays, and follows the sentinels.
class Proxy {
 public:
  Proxy(Settings settings, Exporter exporter) : settings_(std::move(settings)) {
    process_.export_snapshot = std::move(exporter);
  }

  ~Proxy() {
    process_.is_stopping = true;
    for (const auto& thread : process_.threads) thread->stop();
    for (const auto& thread : process_.threads) thread->close();
  }

  Status run() {
    if (settings_.sentinels.empty()) return fail("a proxy needs --sentinels");
    process_.run_id = Random::from_entropy().id();
    // The HTTP and control ports belong to this thread, which runs no commands.
    process_.on_settings_changed = [this](const Settings& changed) {
      loop_.post([this, mode = changed.protected_mode, grace = changed.secret_grace_seconds] {
        settings_.protected_mode = mode;
        settings_.secret_grace_seconds = grace;
      });
    };
    process_.ask_sentinels = [this](const auto& request, Duration patience, const auto& done) {
      loop_.post([=, this] { sentinels_->send(request, done, patience); });
    };
    const size_t threads =
        settings_.proxy_threads != 0 ? settings_.proxy_threads : runtime::usable_cores();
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
    if (opening_.pending() && early_clients_.size() < kMaxEarlyClients)
      return early_clients_.push_back(std::move(socket));
    ++last_client_id_;
    process_.threads[last_client_id_ % process_.threads.size()]->accept(std::move(socket),
                                                                        last_client_id_);
  }

  void admit_early_clients() {
    opening_.cancel();
    for (runtime::Socket& socket : std::exchange(early_clients_, {})) accept(std::move(socket));
  }

  void follow(const topology::TopologyPtr& topology) {
    const auto refresh_report = [this] {
      if (heartbeats_) heartbeats_->refresh();
    };
    for (const auto& thread : process_.threads)
      thread->follow(topology, [this, refresh_report] { loop_.post(refresh_report); });
    admit_early_clients();
  }

  void follow(const settings::SecretFiles& files) {
    for (const auto& thread : process_.threads)
      thread->post([files](Relay& relay) { relay.configuration().follow(files); });
  }

  [[nodiscard]] topology::Report report() const {
    std::vector<topology::Adoption> adoptions;
    for (const auto& thread : process_.threads) adoptions.push_back(thread->adoption());
    return {.member = {.id = process_.run_id},
            .zone = settings_.availability_zone,
            .adoption = std::ranges::min(adoptions, {}, &topology::Adoption::version)};
  }

  Status join_cluster() {
    opening_.after(kWaitForUsers, [this] { admit_early_clients(); });
    sentinels_.emplace(
        loop_, control::Client::Options{.sentinels = settings_.sentinels, .secret = secret_},
        [this](const topology::TopologyPtr& topology) { follow(topology); });
    heartbeats_ = TRY(control::HeartbeatService::open(
        loop_, *sentinels_,
        {settings_.bind, settings_.main_port(), secret_, settings_.protected_mode},
        [this] { return report(); }));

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
    figures.measure_latencies(
        {"request_duration_seconds", "From a request to its reply, unless it blocks."},
        sum.relay.latencies);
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
  control::SharedSecret secret_{settings_.control_secret()};
  Process process_;
  runtime::EventLoop loop_;
  runtime::Timer timer_{loop_};
  runtime::Timer opening_{loop_};
  std::vector<runtime::Socket> early_clients_;
  control::SecretWatch secrets_{loop_, settings_, secret_,
                                [this](const auto& files) { follow(files); }};
  std::optional<runtime::ClientPorts> listener_;
  std::optional<control::Client> sentinels_;
  std::unique_ptr<control::HeartbeatService> heartbeats_;
  monitor::Monitor monitor_{loop_};
  /// From a random start, so that an id which is sent to another proxy names nobody there. It fits
  /// a JavaScript number.
  uint64_t last_client_id_ = Random::from_entropy().below(uint64_t{1} << 49);
};

}  // namespace

Status run(Settings settings, Exporter exporter) {
  return Proxy{std::move(settings), std::move(exporter)}.run();
}

}  // namespace picket::proxy
