#include "tests/sim/backups/backups.hpp"

#include "node/archive/archiver.hpp"
#include "node/archive/cut.hpp"
#include "node/mirror/mirror.hpp"

namespace picket::sim {
namespace {

constexpr uint16_t kFirstToolPort = 50'001;
constexpr size_t kMomentsOfARun = 12;
/// A mark may be ahead of every clock by a microsecond for each that came just before it.
constexpr Duration kMarksLead = 1ms;

}  // namespace

/// `picket backup --follow`, or with a target `picket mirror`.
class Backups::Tool final : public Server {
 public:
  Tool(Site& site, uint16_t own_port, std::optional<Address> target)
      : Server(site, own_port, ProcessRole::Proxy), target_(std::move(target)) {
    hear_sentinels();
  }
  ~Tool() { bury(); }

  Disk disk{world_, *this};
  const node::archive::Folder folder{disk, "/data/archive"};
  Loop loop{world_, site_.network, *this, {}};
  bool cuts_over = false;
  std::optional<Status> outcome;

 private:
  void hear_sentinels() {
    topology_ = site_.quorum.latest();
    world_.after(world_.between(2ms, 300ms), [this] { hear_sentinels(); });
  }

  void boot() override {
    outcome.reset();
    const auto done = [this](Status status) {
      if (up && !status) world_.report(fmt::format("{} ended: {}", port, status.message()));
      if (up && mirror_ && mirror_->position().omissions.count > 0)
        world_.report("the mirror's target could not hold " + mirror_->position().omissions.first);
      if (up) outcome = std::move(status);
    };
    const Random random{world_.random.next()};
    if (target_) {
      const node::mirror::Mirror::Options options{.cuts_over = cuts_over};
      mirror_.emplace(source_, node::mirror::Destination{{*target_}}, options, random, done);
      return;
    }
    const node::archive::Archiver::Options options{
        .follows = true,
        .keep = world_.chance(0.2) ? 3s : 0s,
        .period = world_.between(10ms, 250ms),
        .least_growth = 20'000U << world_.random.below(6)};
    Status started = archiver_.emplace(source_, folder, options, random).start(done);
    if (!started) done(std::move(started));
  }

  void on_stop_signal() override { archiver_ ? archiver_->stop() : mirror_->stop(); }

  void clear_away() override {
    archiver_.reset();
    mirror_.reset();
    if (!powered) disk.lose_power();
  }

  const std::optional<Address> target_;
  topology::TopologyPtr topology_;
  const node::feed::Source source_{loop, {}, [this]() -> Result<topology::TopologyPtr> {
                                     if (topology_) return topology_;
                                     return fail("the cluster has not formed yet");
                                   }};
  std::optional<node::archive::Archiver> archiver_;
  std::optional<node::mirror::Mirror> mirror_;
};

Backups::Backups(Cluster& cluster)
    : cluster_(cluster),
      world_(cluster.world),
      target_(cluster.add_lone_node()),
      archiver_(std::make_unique<Tool>(cluster, kFirstToolPort, std::nullopt)),
      mirror_(std::make_unique<Tool>(cluster, kFirstToolPort + 1, target_.address())) {
  const Settings usual = Config::usual_settings();
  target_.settings.cluster_enabled = false;
  target_.settings.min_replicas_to_write = 0;
  target_.settings.maxmemory_clients = usual.maxmemory_clients;
  // XCLAIM takes no time that is later than its own clock.
  target_.clock_skew = cluster.config.clock_skew;
  target_.start();
  for (Node& node : cluster.nodes)
    node.clock_skew = Duration{world_.random.below(cluster.config.clock_skew.count() + 1)};
  archiver_->start();
  mirror_->start();
  disturb_now_and_then();
}

Backups::~Backups() = default;

void Backups::disturb_now_and_then() {
  world_.after(world_.between(100ms, 3s), [this] {
    if (is_finishing_) return;
    disturb_now_and_then();
    Tool& tool = world_.chance(0.5) ? *archiver_ : *mirror_;
    const auto end = [this, &tool] {
      world_.chance(0.5) ? tool.crash() : tool.lose_power();
      world_.after(world_.between(5ms, 800ms), [this, &tool] {
        if (!is_finishing_) tool.start();
      });
    };
    switch (world_.random.below(5)) {
      case 0:
        return world_.pause(tool, world_.between(50ms, 800ms));
      case 1:
        return cluster_.network.reset_connections(tool, 0.5);
      case 2:
        return tool.disk.set_trap(world_.random.below(20), end);
      default:
        return end();
    }
  });
}

bool Backups::ends(Tool& tool) {
  if (!cluster_.run_until(
          60s, [&tool] { return tool.outcome.has_value(); }, 10ms))
    world_.report(fmt::format("{} does not end", tool.port));
  return world_.violation().empty();
}

void Backups::finish() {
  is_finishing_ = true;
  cluster_.traffic.set_resting(true);
  archiver_->disk.repair();
  (void)cluster_.run_until(
      60s, [this] { return cluster_.traffic.waiting() == nullptr; }, 10ms);
  world_.run_for(1s);
  archiver_->start();
  archiver_->stop();
  mirror_->crash();
  mirror_->cuts_over = true;
  mirror_->start();
  if (!ends(*archiver_) || !ends(*mirror_)) return;

  Contents expected;
  for (size_t shard = 0; shard < cluster_.config.shards; ++shard)
    expected.add(cluster_.primary(shard));
  Contents mirrored;
  mirrored.add(target_);
  if (const std::string found = mirrored.difference_from(expected, latest_clock()); !found.empty())
    world_.report("the mirror " + found);
  world_.inside(*archiver_, [&] { check_archive(expected); });
}

UnixMillis Backups::latest_clock() const {
  return to_millis(World::kFirstUnixTime + world_.elapsed() + cluster_.config.clock_skew);
}

void Backups::check_archive(const Contents& expected) {
  const node::archive::Folder& folder = archiver_->folder;
  const node::archive::Manifest manifest = folder.read_manifest().take();
  for (size_t round = 0; round <= kMomentsOfARun; ++round) {
    const bool is_end = round == kMomentsOfARun;
    const node::archive::Series& series =
        is_end ? manifest.series.back() : world_.pick(manifest.series);
    const node::feed::Time time =
        is_end ? series.until : series.from + world_.random.below(series.until - series.from + 1);
    node::archive::Cut cut{archiver_->loop, folder, series, time, [](auto...) { return Status{}; }};
    Bank::Books books;
    Contents contents;
    Status read = cut.load();
    if (read) {
      read = cut.for_each_key([&](int db, const node::Entry& entry, bool /*is_from_base*/) {
        books.read(db, entry);
        if (is_end) contents.add(db, entry);
        return Status{};
      });
    }
    // No clock is behind the true time.
    const Duration moment = std::chrono::microseconds{time} - World::kFirstUnixTime;
    std::string found =
        read ? bank_.audit(books, moment - cluster_.config.clock_skew - kMarksLead, moment)
             : read.message();
    if (found.empty() && is_end) found = contents.difference_from(expected, latest_clock());
    if (!found.empty())
      world_.report(fmt::format("the archive at {} us {}", to_micros(moment), found));
    ++moments_checked_;
  }
}

}  // namespace picket::sim
