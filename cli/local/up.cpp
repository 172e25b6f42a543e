#include "cli/local/up.hpp"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>

#include "cli/admin/local_clusters.hpp"
#include "cli/local/local_cluster.hpp"
#include "common/base/plural.hpp"
#include "common/runtime/clock.hpp"
#include "common/runtime/files.hpp"

namespace picket::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kShapeFormat = 1;
constexpr Duration kFirstRestartDelay = 500ms;
constexpr Duration kLongestRestartDelay = 16s;
constexpr Duration kExplainWaitEvery = 10s;

template <class... Values>
void say(fmt::format_string<const Values&...> format, const Values&... values) {
  // Unlike fmt::print, this does not throw when the reader of a pipe has gone.
  std::puts(fmt::format(format, values...).c_str());
  std::fflush(stdout);
}

/// Holds the lock until the process ends.
Status lock_folder(const fs::path& folder) {
  std::error_code problem;
  fs::create_directories(folder, problem);
  if (problem) return fail("cannot make {}: {}", folder.string(), problem.message());
  if (!TRY(runtime::lock_folder(folder))) {
    return fail("another `picket up` is using {}", folder.string());
  }
  return {};
}

/// A folder keeps the shape that it was first run with: a smaller one would leave data unserved.
Result<LocalCluster::Shape> choose_shape(const UpOptions& options, const fs::path& path) {
  LocalCluster::Shape kept;
  if (std::ifstream file{path}) {
    std::string label;
    int format = 0;
    file >> label >> format >> label >> kept.shards >> label >> kept.replicas;
    if (!file || format != kShapeFormat || kept.shards < 1 || kept.replicas < 0) {
      return fail("{} is damaged, or from a newer Picket", path.string());
    }
    if (options.shards.value_or(kept.shards) != kept.shards ||
        options.replicas.value_or(kept.replicas) != kept.replicas) {
      return fail("{} holds a cluster with --shards {} --replicas {}; another needs its own --dir",
                  options.dir, kept.shards, kept.replicas);
    }
  }
  const LocalCluster::Shape shape{options.shards.value_or(kept.shards),
                                  options.replicas.value_or(kept.replicas)};
  if (int64_t{shape.shards} * (int64_t{shape.replicas} + 1) > LocalCluster::kMaxNodes) {
    return fail("a local cluster has at most {} nodes", LocalCluster::kMaxNodes);
  }
  return shape;
}

Status keep_shape(LocalCluster::Shape shape, const fs::path& path) {
  if (fs::exists(path)) return {};
  std::ofstream file{path};
  file << fmt::format("format {}\nshards {}\nreplicas {}\n", kShapeFormat, shape.shards,
                      shape.replicas);
  if (!file.flush()) return fail("cannot write {}: {}", path.string(), std::strerror(errno));
  return {};
}

/// Restarts children that die, later and later if one keeps dying.
class Supervisor {
 public:
  explicit Supervisor(LocalCluster& cluster) : cluster_(cluster) {}

  /// While `starting`, a child that gives up by itself is a failure: it would only do so again.
  Status tend(bool starting) {
    const Instant now = runtime::now();
    for (Child& child : cluster_.children()) {
      Restart& restart = restarts_[&child];
      if (const auto end = child.reap()) {
        if (starting && !end->by_signal) {
          return fail("{} {}; {} ends with:\n  {}", child.name, end->text, child.log.string(),
                      child.last_log_line());
        }
        const bool keeps_dying = !end->by_signal && now - restart.at < kLongestRestartDelay;
        restart.delay =
            keeps_dying ? std::min(2 * restart.delay, kLongestRestartDelay) : kFirstRestartDelay;
        restart.at = now + restart.delay;
        say("{} (port {}) {}; restarting it in {} ms", child.name, child.port, end->text,
            to_millis(restart.delay));
      }
      if (child.running() || now < restart.at) continue;
      if (const Status started = child.start(); !started) {
        say("{}", started.message());
        restart.at = now + kLongestRestartDelay;
      }
    }
    return {};
  }

 private:
  struct Restart {
    Instant at;
    Duration delay = kFirstRestartDelay;
  };

  LocalCluster& cluster_;
  std::map<const Child*, Restart> restarts_;
};

/// Whether a command without --sentinels would mean this cluster.
bool is_found_alone(const LocalCluster& cluster) {
  const auto running = running_clusters(notice_folder());
  const auto chosen =
      choose_sentinels(running ? *running : std::vector<RunningCluster>{}, kLocalSentinels);
  return chosen && *chosen == cluster.sentinel_list();
}

void print_welcome(const Overview& overview, const UpOptions& options, bool found_alone) {
  const int port = options.port;
  const std::string sentinels =
      found_alone ? "" : fmt::format(" --sentinels 127.0.0.1:{}", port + 1);
  say("\n{}\nThe cluster is ready. Ctrl-C stops it; data and logs stay in {}.\n\n{}",
      to_tables(overview), options.dir,
      align_columns(
          {{"Any Redis client", fmt::format("redis-cli -p {}", port)},
           {"Cluster clients", fmt::format("redis-cli -c -p {}", port + 4)},
           {"Sentinel clients", fmt::format("127.0.0.1:{}, master name picket", port + 1)},
           {"Look at it", "picket status" + sentinels},
           {"Watch it", fmt::format("http://127.0.0.1:{}/", http_port(port + 1))}},
          "  "));
}

/// Returns when interrupted, or if the cluster cannot start.
Status supervise(LocalCluster& cluster, const UpOptions& options, const Interrupts& interrupts) {
  Notice notice;
  const RunningCluster facts{cluster.sentinel_list(), fs::absolute(options.dir)};
  if (const Status posted = notice.post(notice_folder(), options.port, facts); !posted) {
    say("Admin commands will not find this cluster by themselves: {}.", posted.message());
  }
  Supervisor supervisor{cluster};
  Instant explain_at = runtime::now() + kExplainWaitEvery;
  for (const auto admin = cluster.admin();;) {
    if (!interrupts.sleep(50ms)) return {};
    TRY(supervisor.tend(true));
    const auto overview = admin->inspect(500ms);
    const std::string missing = overview ? cluster.missing(*overview) : overview.message();
    if (missing.empty()) {
      print_welcome(*overview, options, is_found_alone(cluster));
      break;
    }
    if (runtime::now() < explain_at) continue;
    say("Still waiting: {}", missing);
    explain_at += kExplainWaitEvery;
  }
  while (interrupts.sleep(100ms)) TRY(supervisor.tend(false));
  return {};
}

}  // namespace

Status up(const UpOptions& options) {
  const Interrupts interrupts;
  if (options.dir.empty()) return fail("--dir cannot be empty");
  const fs::path folder = fs::absolute(options.dir);
  const LocalCluster::Shape shape = TRY(choose_shape(options, folder / "shape"));
  LocalCluster cluster{shape, options.port, folder};
  TRY(cluster.configure(options.flags));
  TRY(lock_folder(folder));
  TRY(cluster.start());
  TRY(keep_shape(shape, folder / "shape"));

  say("Starting {}, {} sentinels and a proxy.",
      counted(shape.shards * (shape.replicas + 1), "node"), LocalCluster::kSentinels);
  TRY(supervise(cluster, options, interrupts));
  say("Stopping.");
  cluster.stop(interrupts);
  return {};
}

}  // namespace picket::cli
