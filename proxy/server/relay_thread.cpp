#include "proxy/server/relay_thread.hpp"

#include <utility>

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/frontend/limits.hpp"
#include "common/runtime/client_ports.hpp"
#include "common/runtime/clock.hpp"
#include "common/runtime/files.hpp"
#include "common/settings/config.hpp"
#include "proxy/server/socket_wire.hpp"

namespace picket::proxy {

RelayThread::RelayThread(Process& process, const Settings& settings, access::Acl acl)
    : process_(process) {
  relay_.emplace(static_cast<Host&>(*this), settings, std::move(acl), Random::from_entropy());
}

void RelayThread::start() {
  thread_ = std::thread{[this] {
    pthread_setname_np(pthread_self(), "picket-relay");
    ticker_.every(Relay::kTickPeriod, [this] { tick(); });
    loop_.run();
  }};
}

void RelayThread::tick() {
  relay_->tick();
  const std::scoped_lock lock{tally_mutex_};
  tally_ = Tally::of(*relay_);
  adoption_ = relay_->configuration().adoption();
}

void RelayThread::follow(topology::TopologyPtr topology, std::function<void()> on_adopted) {
  post([this, topology = std::move(topology), on_adopted = std::move(on_adopted)](Relay& relay) {
    relay.on_topology(*topology);
    const topology::Adoption& fresh = relay.configuration().adoption();
    const std::scoped_lock lock{tally_mutex_};
    if (std::exchange(adoption_, fresh) != fresh) on_adopted();
  });
}

topology::Adoption RelayThread::adoption() const {
  const std::scoped_lock lock{tally_mutex_};
  return adoption_;
}

Tally RelayThread::tally() const {
  const std::scoped_lock lock{tally_mutex_};
  return tally_;
}

void RelayThread::stop() {
  loop_.stop();
  if (thread_.joinable()) thread_.join();
}

void RelayThread::close() { relay_.reset(); }

void RelayThread::post(std::function<void(Relay&)> task) {
  loop_.post([this, task = std::move(task)] { task(*relay_); });
}

void RelayThread::accept(runtime::Socket socket, uint64_t client_id) {
  socket.move_to(loop_);
  loop_.post([this, client_id, moved = std::make_shared<runtime::Socket>(std::move(socket))] {
    admit(std::move(*moved), client_id);
  });
}

void RelayThread::admit(runtime::Socket socket, uint64_t client_id) {
  if (const Status room = frontend::check_maxclients(relay_->settings(), process_.clients); !room) {
    resp::Writer{socket.output()}.error(room.message());
    return socket.flush();
  }
  Peer peer{client_id, socket.remote(), socket.local()};
  relay_->accept(std::make_unique<AcceptedWire>(std::move(socket), process_.clients),
                 std::move(peer));
}

Instant RelayThread::now() const { return runtime::now(); }
Duration RelayThread::unix_time() const { return loop_.unix_time(); }

void RelayThread::export_snapshot(const Settings& settings, OnSnapshot done) {
  if (process_.is_exporting.exchange(true)) return done(fail("another snapshot is being made"));
  process_.exporter.submit([this, settings, done = std::move(done)] {
    auto file = std::make_shared<Result<std::shared_ptr<const io::File>>>(
        process_.export_snapshot(settings, process_.is_stopping));
    process_.is_exporting = false;
    loop_.post([done, file] { done(std::move(*file)); });
  });
}

std::string RelayThread::describe_process(std::string_view section) const {
  if (section == "server") {
    return fmt::format("arch_bits:{}\r\nprocess_id:{}\r\nrun_id:{}\r\n", 8 * sizeof(void*),
                       getpid(), process_.run_id);
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return fmt::format("used_cpu_sys:{}.{:06}\r\nused_cpu_user:{}.{:06}\r\n", usage.ru_stime.tv_sec,
                     usage.ru_stime.tv_usec, usage.ru_utime.tv_sec, usage.ru_utime.tv_usec);
}

Status RelayThread::save_settings(const Settings& settings) {
  const std::string& path = settings.config_file;
  if (path.empty()) return fail("ERR The server is running without a config file");
  const Status saved = [&]() -> Status {
    const std::string original = TRY(runtime::read_file(path));
    return runtime::replace_file(path, TRY(settings::rewrite(settings, original)));
  }();
  if (!saved) return fail("ERR Rewriting config file: {}", saved.message());
  return {};
}

Status RelayThread::apply_settings(const Settings& settings) {
  TRY(runtime::configure_connections(settings));
  process_.on_settings_changed(settings);
  return {};
}

void RelayThread::ask_sentinels(topology::Request request, Duration patience, OnReply done) {
  process_.ask_sentinels(std::move(request), patience,
                         [this, done = std::move(done)](const topology::Reply& reply) {
                           loop_.post([done, reply] { done(reply); });
                         });
}

size_t RelayThread::relay_count() const { return process_.threads.size(); }

void RelayThread::wake() {
  if (std::exchange(flush_posted_, true)) return;
  loop_.post([this] {
    flush_posted_ = false;
    relay_->flush();
  });
}

std::unique_ptr<Wire> RelayThread::connect(const Address& address, Duration delay,
                                           Wire::Handler& handler) {
  return std::make_unique<DialledWire>(loop_, address, delay, handler);
}

void RelayThread::on_every_relay(std::function<void(Relay&)> task, std::function<void()> done) {
  visit_from(0, std::move(task), std::move(done));
}

void RelayThread::visit_from(size_t index, std::function<void(Relay&)> task,
                             std::function<void()> done) {
  if (index == process_.threads.size()) return loop_.post(std::move(done));
  process_.threads[index]->post(
      [this, index, task = std::move(task), done = std::move(done)](Relay& relay) {
        task(relay);
        visit_from(index + 1, task, done);
      });
}

}  // namespace picket::proxy
