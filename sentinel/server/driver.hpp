#pragma once

#include <functional>
#include <map>
#include <memory>

#include "common/control/connection.hpp"
#include "common/control/server.hpp"
#include "common/runtime/worker.hpp"
#include "common/settings/settings.hpp"
#include "sentinel/core/sentinel.hpp"
#include "sentinel/server/state_file.hpp"

namespace picket::sentinel {

/// Feeds the core its events, from gRPC and a timer, and carries out its effects. The loop's
/// thread; only the fsync runs beside it, so that a slow disk delays no heartbeat.
class Driver {
 public:
  using OnEvent = std::function<void(const Event&)>;
  using OnReply = std::function<void(const topology::Reply&)>;

  Driver(runtime::EventLoop& loop, const Settings& settings, const StateFile& file,
         topology::SentinelState state);

  /// `on_commit` follows each commit, from the loop.
  Status start(OnEvent on_event, std::function<void()> on_commit);
  void on_adopted(const topology::Adoption& adoption);
  /// After a change of settings.
  void reconfigure();
  /// A request of this sentinel's own. `done` is called later, within seconds, and exactly once.
  void submit(topology::Request request, OnReply done);

  [[nodiscard]] const Sentinel& core() const { return core_; }
  [[nodiscard]] const control::SharedSecret& secret() const { return secret_; }
  /// Why the loop was stopped, if the driver stopped it.
  Status take_failure() { return std::move(failure_); }

 private:
  struct Peer {
    std::unique_ptr<control::Connection> connection;
    Instant last_used;
    std::string last_problem;
  };
  struct OwnCall {
    topology::Request request;
    OnReply done;
    Instant deadline;
  };

  void perform(Sentinel::Effects effects);
  void publish(const Sentinel::Effects& effects);
  void save(topology::SentinelState state);
  Peer& peer_at(const Address& address);
  void on_failure(const Address& address, const control::Connection::Failure& failure);
  void on_message(control::Server::CallerId caller, topology::Message message);
  void repeat_own_calls();
  void finish_own_call(uint64_t id, const topology::Reply& reply);

  runtime::EventLoop& loop_;
  const Settings& settings_;
  const StateFile& file_;
  Sentinel core_;
  OnEvent on_event_;
  std::function<void()> on_commit_;
  Status failure_;

  control::SharedSecret secret_;
  control::Connector connector_;
  std::map<Address, Peer> peers_;
  std::unique_ptr<control::Server> server_;
  /// Each has been sent the core's topology(), so the next patch fits them all.
  std::map<control::Server::CallerId, topology::Watch> watchers_;
  std::map<uint64_t, OwnCall> own_calls_;
  uint64_t last_own_call_ = 0;

  runtime::Timer tick_;
  Instant tick_at_ = Instant::max();
  runtime::Timer repeat_;
  runtime::Timer sweep_;
  runtime::Worker disk_{"state-file"};
};

}  // namespace picket::sentinel
