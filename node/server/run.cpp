#include "node/server/run.hpp"

#include <csignal>

#include "common/base/log.hpp"
#include "common/control/secret_watch.hpp"
#include "common/monitor/monitor.hpp"
#include "common/runtime/client_ports.hpp"
#include "common/runtime/fault.hpp"
#include "common/runtime/io_threads.hpp"
#include "common/runtime/scheduling.hpp"
#include "node/core/shard_core.hpp"
#include "node/server/cgroup.hpp"
#include "node/server/grpc_control.hpp"
#include "node/server/migrate_command.hpp"
#include "node/server/posix_disk.hpp"
#include "node/server/process.hpp"

namespace picket::node {
namespace {

void measure(const Engine& engine, monitor::Metrics& metrics) {
  Figures figures;
  for (const auto& [section, describe] : engine.info_sections) {
    // Percentiles take long to work out, and are no metrics.
    if (section != "latencystats") describe(figures);
  }
  metrics.add(figures);
}

/// With the keyspace thread. Below four cores, clients and the kernel need all that is left.
size_t choose_io_threads(const Settings& settings) {
  constexpr size_t kMostChosen = 8;
  if (settings.io_threads != 0) return settings.io_threads;
  const size_t cores = std::min<uint64_t>(runtime::usable_cores(), cgroup_core_limit());
  return std::clamp<size_t>(cores / 2, 1, kMostChosen);
}

/// A ShardCore on a real machine: its ports, certificates and signals.
class NodeServer {
 public:
  explicit NodeServer(Settings settings)
      : thread_count_(choose_io_threads(settings)),
        control_(loop_, settings),
        core_(std::move(settings),
              {loop_, posix_disk(), process_, control_, Random::from_entropy()}) {}

  Status run() {
    TRY(start());
    log::info("node {} is ready on port {}", PICKET_VERSION, core_.settings().main_port());
    loop_.run();
    ports_.reset();
    io_threads_.stop();
    log::info("node stopped");
    return {};
  }

 private:
  Status start() {
    TRY(core_.open());
    TRY(runtime::configure_connections(core_.settings()));
    // Probes are answered while the data loads, and clients only afterwards.
    TRY(monitor_.listen(core_.settings()));
    TRY(core_.recover());
    ports_.emplace(
        TRY(runtime::ClientPorts::open(loop_, core_.settings(), [this](runtime::Socket socket) {
          core_.accept(io_threads_.adopt(std::move(socket)));
        })));
    TRY(core_.start());

    Engine& engine = core_.engine();
    engine.info_sections.emplace("server", [this](Figures& figures) {
      figures.add("io_threads_active", thread_count_ > 1 ? 1 : 0);
      figures.add("io_threads", thread_count_);
    });
    monitor_.watch({[this] { return core_.readiness(); },
                    [&engine](monitor::Metrics& metrics) { measure(engine, metrics); }});
    engine.on_settings_changed.emplace_back(
        [this](const Settings&) { return runtime::configure_connections(core_.settings()); });
    add_migrate_command(engine.registry());
    engine.registry().add("picket|drill", [](Context& ctx, Args args) -> Status {
      TRY(runtime::schedule_fault(args, ctx.settings.allow_drills));
      ctx.reply.ok();
      return {};
    });
    loop_.on_signals({SIGINT, SIGTERM}, [this](int signal) {
      const Settings& settings = core_.settings();
      core_.stop(signal == SIGINT ? settings.shutdown_on_sigint : settings.shutdown_on_sigterm);
    });
    return {};
  }

  runtime::EventLoop loop_;
  const size_t thread_count_;
  runtime::IoThreads io_threads_{loop_, thread_count_ - 1,
                                 [this](auto inputs) { core_.expect(inputs); }};
  PosixProcess process_{loop_};
  GrpcControl control_;
  ShardCore core_;
  control::SecretWatch secrets_{loop_, core_.settings(), control_.secret(),
                                [this](const auto& files) { core_.follow(files); }};
  monitor::Monitor monitor_{loop_};
  std::optional<runtime::ClientPorts> ports_;
};

}  // namespace

Status run(Settings settings) {
  // Never destroyed once it has served: freeing every key would only delay the exit.
  static auto* const server = new NodeServer{std::move(settings)};
  return server->run();
}

}  // namespace picket::node
