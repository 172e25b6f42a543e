#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include <fmt/format.h>

#include "cli/drill/cable.hpp"
#include "cli/drill/ground.hpp"
#include "cli/drill/socket_owner.hpp"
#include "cli/local/local_cluster.hpp"

namespace picket::cli {
namespace {

namespace fs = std::filesystem;

/// How far above a process's own port the cable listens for it.
constexpr uint16_t kCableDistance = 10;
constexpr int kZones = 3;
/// Long enough for the clients to meet ASK as well as MOVED.
constexpr int kAskMillis = 200;

/// Removes a folder after the members that are declared later have gone.
struct ScratchFolder {
  fs::path path;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
};

class ThrowawayGround final : public Ground {
 public:
  ThrowawayGround(const fs::path& folder, uint16_t port, LocalCluster::Shape shape)
      : folder_{folder}, cluster_(shape, port, folder) {}

  Status start(const DrillOptions& options, Fault fault) {
    std::vector<std::string> flags{"--durability", options.durability, "--down-after-milliseconds",
                                   std::to_string(options.down_after_millis)};
    if (!options.access.password.empty())
      flags.push_back("--requirepass=" + options.access.password);
    if (fault == Fault::SlotMove)
      flags.push_back(fmt::format("--move-ask-milliseconds={}", kAskMillis));
    TRY(cluster_.configure(flags));
    // A cable would hide the refused connections by which a killed node is noticed.
    if (fault == Fault::Partition || fault == Fault::ZonePartition)
      TRY(lay_cable(fault == Fault::ZonePartition));
    admin_ = cluster_.admin();
    const std::scoped_lock lock{starting_};
    TRY(cluster_.start());
    for (const Child& child : cluster_.children()) pids_.push_back(child.pid());
    return {};
  }

  Admin& admin() override { return *admin_; }

  Result<std::string> missing(const Overview& overview) override {
    for (Child& child : cluster_.children()) {
      if (const auto end = child.reap()) {
        return fail("{} {}: {}", child.name, end->text, child.last_log_line());
      }
    }
    return cluster_.missing(overview);
  }

  Status check_consent(const Address&) override { return {}; }

  Address beside(const Address& node) override { return {node.host, child_at(node).port}; }

  Status inject(Fault fault, const Address& victim) override {
    Child& child = child_at(victim);
    if (fault == Fault::Pause) child.signal(SIGSTOP);
    if (cable_) cable_->isolate(parts_[index_of(victim)]);
    if (fault == Fault::Kill || fault == Fault::RestartEmpty) child.kill();
    if (fault != Fault::RestartEmpty) return {};
    fs::remove_all(child.dir);
    return child.start();
  }

  Status heal(const Address& victim) override {
    Child& child = child_at(victim);
    if (cable_) cable_->isolate(std::nullopt);
    child.signal(SIGCONT);
    return child.running() ? Status{} : child.start();
  }

 private:
  size_t index_of(const Address& announced) {
    return announced.port - (cable_ ? kCableDistance : 0) - cluster_.children().front().port;
  }
  Child& child_at(const Address& announced) { return cluster_.children().at(index_of(announced)); }

  /// Each process announces a port of the cable. It is a part by itself, or else in a zone, which
  /// has one process of each role.
  Status lay_cable(bool in_zones) {
    std::map<ProcessRole, int> counts;
    for (const Child& child : cluster_.children())
      parts_.push_back(in_zones ? counts[child.role]++ : static_cast<int>(parts_.size()));
    cable_.emplace([this](const runtime::Socket& accepted) {
      const std::scoped_lock lock{starting_};
      const auto owner = find_socket_owner(pids_, accepted.remote().port, accepted.local().port);
      return owner ? parts_[*owner] : Cable::kNoPart;
    });
    std::vector<std::string> sentinels;
    for (const auto& [host, port] : cluster_.sentinels())
      sentinels.push_back(Address{host, static_cast<uint16_t>(port + kCableDistance)}.text());
    auto part = parts_.begin();
    for (Child& child : cluster_.children()) {
      const uint16_t announced = child.port + kCableDistance;
      TRY(cable_->forward(announced, child.port, *part));
      TRY(cable_->forward(control_port(announced), control_port(child.port), *part));
      child.flags.insert(child.flags.end(),
                         {"--announce-port", std::to_string(announced),
                          child.role == ProcessRole::Sentinel ? "--peers" : "--sentinels",
                          fmt::to_string(fmt::join(sentinels, ","))});
      if (in_zones) child.flags.push_back(fmt::format("--availability-zone=zone{}", *part));
      ++part;
    }
    return {};
  }

  ScratchFolder folder_;
  // Both are by child. The cable's thread reads them, and `starting_` makes it wait for the second.
  std::vector<Cable::Part> parts_;
  std::vector<pid_t> pids_;
  std::mutex starting_;
  std::optional<Cable> cable_;
  LocalCluster cluster_;
  std::unique_ptr<Admin> admin_;
};

}  // namespace

Result<std::unique_ptr<Ground>> Ground::throwaway(const DrillOptions& options, Fault fault,
                                                  int shards) {
  std::string folder = fs::temp_directory_path() / "picket-drill-XXXXXX";
  if (!mkdtemp(folder.data())) return fail("cannot make {}: {}", folder, std::strerror(errno));
  LocalCluster::Shape shape{.shards = shards};
  if (fault == Fault::ZonePartition)
    shape = {.shards = 1, .replicas = kZones - 1, .proxies = kZones};
  auto ground = std::make_unique<ThrowawayGround>(folder, options.port, shape);
  TRY(ground->start(options, fault));
  return ground;
}

}  // namespace picket::cli
