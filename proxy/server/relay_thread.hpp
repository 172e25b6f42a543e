#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "common/runtime/socket.hpp"
#include "common/runtime/worker.hpp"
#include "common/topology/topology.hpp"
#include "proxy/relay/relay.hpp"
#include "proxy/relay/tally.hpp"
#include "proxy/server/run.hpp"

namespace picket::proxy {

class RelayThread;

/// What the threads of one proxy have in common. Only the atomics change while they run.
struct Process {
  std::string run_id;
  std::atomic<size_t> clients = 0;
  /// Called on a relay's thread, with its settings after a CONFIG SET.
  std::function<void(const Settings&)> on_settings_changed;
  /// Called on a relay's thread. `done` is called on another.
  std::function<void(topology::Request, Duration patience, Host::OnReply done)> ask_sentinels;
  std::vector<std::unique_ptr<RelayThread>> threads;
  Exporter export_snapshot;
  std::atomic<bool> is_exporting = false;
  std::atomic<bool> is_stopping = false;
  runtime::Worker exporter{"picket-export"};
};

/// A Relay on a thread and an event loop of its own. The public methods are for other threads.
class RelayThread final : private Host {
 public:
  RelayThread(Process& process, const Settings& settings, access::Acl acl);

  void start();
  void accept(runtime::Socket socket, uint64_t client_id);
  void post(std::function<void(Relay&)> task);
  /// `on_adopted` is called on the relay's thread, if adoption() has changed.
  void follow(topology::TopologyPtr topology, std::function<void()> on_adopted);
  [[nodiscard]] Tally tally() const;
  [[nodiscard]] topology::Adoption adoption() const;
  /// Waits for the thread to end.
  void stop();
  /// Closes every connection. All threads must have stopped, and none be destroyed yet.
  void close();

 private:
  [[nodiscard]] Instant now() const override;
  [[nodiscard]] Duration unix_time() const override;
  [[nodiscard]] std::string_view process_id() const override { return process_.run_id; }
  void export_snapshot(const Settings& settings, OnSnapshot done) override;
  [[nodiscard]] std::string describe_process(std::string_view section) const override;
  Status save_settings(const Settings& settings) override;
  Status apply_settings(const Settings& settings) override;
  void ask_sentinels(topology::Request request, Duration patience, OnReply done) override;
  [[nodiscard]] size_t relay_count() const override;
  void wake() override;
  std::unique_ptr<Wire> connect(const Address& address, Duration delay,
                                Wire::Handler& handler) override;
  void on_every_relay(std::function<void(Relay&)> task, std::function<void()> done) override;

  void tick();
  void admit(runtime::Socket socket, uint64_t client_id);
  void visit_from(size_t index, std::function<void(Relay&)> task, std::function<void()> done);

  Process& process_;
  runtime::EventLoop loop_;
  runtime::Timer ticker_{loop_};
  bool flush_posted_ = false;
  std::optional<Relay> relay_;
  mutable std::mutex tally_mutex_;
  Tally tally_;
  topology::Adoption adoption_;  ///< Under the same mutex.
  std::thread thread_;
};

}  // namespace picket::proxy
