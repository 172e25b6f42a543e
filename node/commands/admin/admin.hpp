#pragma once

#include <functional>
#include <string>

#include "common/access/client.hpp"
#include "common/base/figures.hpp"
#include "common/frontend/client_filter.hpp"
#include "common/frontend/statistics.hpp"
#include "node/commands/admin/hot_keys.hpp"
#include "node/commands/admin/rate.hpp"
#include "node/commands/admin/top.hpp"
#include "node/commands/admin/traces.hpp"
#include "node/commands/admin/tracking.hpp"

namespace picket::node {

/// What the administrative commands need from the operating system and from the sockets.
struct Process {
  struct Traffic {
    uint64_t input_bytes = 0;
    uint64_t output_bytes = 0;
    /// The times that the keyspace thread has turned to its clients, and the processor time that it
    /// has used.
    uint64_t cycles = 0;
    Duration busy{};
    Duration user_time{};  ///< These two are never reset.
    Duration system_time{};
  };

  /// For the ACL file and for CONFIG REWRITE.
  access::AclFile files;
  std::function<Traffic()> traffic;
  std::function<size_t()> resident_bytes;
  size_t system_bytes = 0;
  std::function<void()> release_free_memory;
};

/// The commands that concern connections and the node itself rather than keys, and the state behind
/// them: users, statistics and traces. Keyspace thread only.
class Admin final : private CallObserver {
 public:
  static constexpr Duration kTickPeriod = 100ms;

  Admin(Engine& engine, Process process);

  /// Sets up the users. An Error must stop the start-up.
  Status start();
  /// Samples rates and peaks, and ends a CLIENT PAUSE whose time is up.
  void tick();

  access::Acl& acl() { return acl_; }
  /// After a change of users. `asker`, which may be null, gets its reply first.
  void close_sessions_without_access(const Session* asker);
  /// Called after an ACL command has changed users. May be empty.
  std::function<void()> on_users_changed;
  [[nodiscard]] double commands_per_second() const { return command_rate_.per_second(); }

 private:
  void on_starting(const Call& call) override;
  void on_finished(const Call& call, Duration took, size_t reply_bytes,
                   const Status& outcome) override;
  void on_refused(Session& session, const catalog::Command* command,
                  std::string_view error) override;
  void on_key_changed(const Session* by, int db, std::string_view key) override;
  void on_flushed() override { tracking_.on_flushed(); }
  void on_closed(Session& session) override;
  void count_for_slot(const Call& call, const CallCost& cost);
  [[nodiscard]] HotKeys::Usage usage() const;

  // connection.cpp
  class SharedConnection;
  void add_connection_commands();
  void welcome(Session& session);
  Status authorize(const Call& call);
  Status as_caller(const Call& call, resp::Writer& reply,
                   FunctionRef<Status(const access::Caller&)> action);
  Status acl_command(Context& ctx, Args args);

  // clients.cpp
  void add_client_commands();
  [[nodiscard]] std::string flags_of(const Session& session) const;
  [[nodiscard]] bool is_meant(const Session& session, const frontend::ClientFilter& filter) const;
  [[nodiscard]] std::string describe(const Session& session) const;
  Status client_list(Context& ctx, Args args);
  Status client_kill(Context& ctx, Args args);
  Status client_pause(Context& ctx, Args args);
  void end_pause();

  // config.cpp
  void add_config_commands();
  Status config_rewrite(Context& ctx, Args args);
  Status config_resetstat(Context& ctx, Args args);

  // info.cpp
  void add_info_commands();
  void describe_clients(Figures& figures) const;
  void describe_memory(Figures& figures);
  void describe_stats(Figures& figures);
  void describe_loop(Figures& figures) const;
  Status memory_stats(Context& ctx, Args args);
  Status memory_doctor(Context& ctx, Args args);
  /// The memory in use, which may set a new peak.
  size_t sample_memory();

  Engine& engine_;
  Process process_;
  access::Acl acl_;
  frontend::CommandStatistics statistics_;
  CommandLog command_log_{engine_};
  HotKeys hot_keys_{engine_, [this] { return usage(); }};
  Top top_{engine_, command_log_};
  LatencyMonitor latency_{engine_};
  Monitors monitors_{engine_};
  Tracking tracking_{engine_};

  Rate command_rate_;
  Rate input_rate_;
  Rate output_rate_;
  Rate cycle_rate_;
  Rate busy_rate_;
  size_t startup_memory_ = 0;
  size_t peak_memory_ = 0;
  UnixMillis peak_time_ = 0;
  Hold pause_ = Hold::Nothing;
  Instant pause_end_;
};

}  // namespace picket::node
