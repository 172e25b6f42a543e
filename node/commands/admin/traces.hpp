#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "node/engine/engine.hpp"

/// The three ways to see what a node has been running. None of them shows a password.
namespace picket::node {

/// SLOWLOG: the latest commands that took longer than `slowlog-log-slower-than`.
class SlowLog {
 public:
  static constexpr size_t kMaxWords = 32;
  static constexpr size_t kMaxWordLength = 128;

  explicit SlowLog(Engine& engine);

  void add(const Call& call, Duration took);

 private:
  struct Entry {
    int64_t id;
    UnixMillis time;
    Duration took;
    std::vector<std::string> words;
    std::string address;
    std::string client_name;
  };

  Status get(Context& ctx, Args args);

  Engine& engine_;
  std::deque<Entry> entries_;
  int64_t next_id_ = 0;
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

  [[nodiscard]] bool empty() const { return sessions_.empty(); }
  [[nodiscard]] bool includes(const Session& session) const;
  void remove(const Session& session);
  void show(const Call& call);

 private:
  Engine& engine_;
  std::vector<Session*> sessions_;
};

}  // namespace picket::node
