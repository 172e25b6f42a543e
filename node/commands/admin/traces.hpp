#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "node/engine/engine.hpp"

/// The three ways to see what a node has been running. None of them shows a password.
namespace picket::node {

/// Empty for a session without a connection.
std::string address_of(const Session& session);
/// Whether a proxy is at its other end.
bool is_proxys(const Session& session);

/// What a command that has run has cost.
struct CallCost {
  Duration time{};
  size_t request_bytes = 0;
  size_t reply_bytes = 0;
};

/// COMMANDLOG: the latest commands that were slow, that were large, and that had large replies.
/// SLOWLOG is the first of the three.
class CommandLog {
 public:
  static constexpr size_t kMaxWords = 32;
  static constexpr size_t kMaxWordLength = 128;

  struct Entry {
    int64_t id = 0;
    Duration time{};      ///< Since 1970.
    uint64_t amount = 0;  ///< Microseconds or bytes.
    std::vector<std::string> words;
    std::string address;
    std::string client_name;
    uint64_t ticket = 0;  ///< By which a proxy may name its client; see Session::logged_as.
  };

  explicit CommandLog(Engine& engine);

  /// The latest first.
  [[nodiscard]] const std::deque<Entry>& slow_commands() const { return logs_[kSlow].entries; }

  void on_finished(const Call& call, const CallCost& cost) {
    const Settings& settings = engine_.settings();
    offer(kSlow, call, to_micros(cost.time), settings.slowlog_log_slower_than);
    if (call.origin == Origin::Script) return;
    offer(kLargeRequest, call, cost.request_bytes, settings.commandlog_request_larger_than);
    offer(kLargeReply, call, cost.reply_bytes, settings.commandlog_reply_larger_than);
  }
  void describe(Figures& figures) const;

 private:
  enum Kind : uint8_t { kSlow, kLargeRequest, kLargeReply };
  /// How far back PICKET BLAME looks.
  static constexpr size_t kRecentEntries = 1024;

  struct Log {
    std::deque<Entry> entries;
    int64_t next_id = 0;
  };
  struct SlowTotals {
    uint64_t count = 0;
    uint64_t micros = 0;
    uint64_t most_micros = 0;
  };

  void offer(Kind kind, const Call& call, uint64_t amount, int64_t threshold) {
    // Taken as unsigned, a negative threshold is never reached.
    if (amount >= static_cast<uint64_t>(threshold)) [[unlikely]]
      add(kind, call, amount);
  }
  void add(Kind kind, const Call& call, uint64_t amount);
  /// The log that a subcommand of SLOWLOG or COMMANDLOG is about.
  Result<Log*> log_for(const Context& ctx, Args args);
  Status get(Context& ctx, Args args);
  Status length(Context& ctx, Args args);
  Status reset(Context& ctx, Args args);
  Status blame(Context& ctx, Args args);

  Engine& engine_;
  std::array<Log, 3> logs_;
  uint64_t last_ticket_ = 0;
  SlowTotals slow_;
};

/// LATENCY: for each kind of event, the worst delay in each of the last seconds that had one over
/// `latency-monitor-threshold`.
class LatencyMonitor {
 public:
  static constexpr size_t kMaxSamples = 160;

  explicit LatencyMonitor(Engine& engine);

  void add(std::string_view event, Duration took);

 private:
  struct Sample {
    int64_t second;
    int64_t millis;
  };
  struct Series {
    std::deque<Sample> samples;
    int64_t worst = 0;
  };

  Status latest(Context& ctx, Args args);
  Status history(Context& ctx, Args args);
  Status reset(Context& ctx, Args args);
  Status graph(Context& ctx, Args args);
  Status doctor(Context& ctx, Args args);

  Engine& engine_;
  std::map<std::string, Series, std::less<>> events_;
};

/// MONITOR: the sessions that are told of every command but the administrative ones.
class Monitors {
 public:
  explicit Monitors(Engine& engine);

  [[nodiscard]] bool empty() const { return watchers_.empty(); }
  [[nodiscard]] bool includes(const Session& session) const;
  void remove(const Session& session);
  void show(const Call& call);

 private:
  struct Watcher {
    Session* session;
    bool is_proxy;  ///< It is not shown what proxies have relayed, since they show that.
  };

  Engine& engine_;
  std::vector<Watcher> watchers_;
};

}  // namespace picket::node
