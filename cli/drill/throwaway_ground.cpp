#include <cstdlib>
#include <cstring>
#include <map>

#include <fmt/format.h>

#include "cli/drill/cable.hpp"
#include "cli/drill/ground.hpp"
#include "cli/local/local_cluster.hpp"

namespace picket::cli {
namespace {

namespace fs = std::filesystem;

/// How far above a node's own port its cable ends.
constexpr uint16_t kCableDistance = 10;
/// How far above the proxy's port the nodes' ways to the sentinels begin.
constexpr uint16_t kSentinelCableDistance = 20;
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
  ThrowawayGround(const fs::path& folder, uint16_t port, int shards)
      : folder_{folder}, cluster_({.shards = shards, .replicas = 1}, port, folder) {}

  Status start(const DrillOptions& options, Fault fault) {
    std::vector<std::string> flags{"--durability", options.durability, "--down-after-milliseconds",
                                   std::to_string(options.down_after_millis)};
    if (!options.access.password.empty())
      flags.push_back("--requirepass=" + options.access.password);
    if (fault == Fault::SlotMove)
      flags.push_back(fmt::format("--move-ask-milliseconds={}", kAskMillis));
    TRY(cluster_.configure(flags));
    // A cable would hide the refused connections by which a killed node is noticed.
    if (fault == Fault::Partition) TRY(lay_cables(options.port + kSentinelCableDistance));
    admin_ = cluster_.admin();
    return cluster_.start();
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
    if (fault == Fault::Partition) cables_.at(child.port).set_cut(true);
    if (fault == Fault::Kill || fault == Fault::RestartEmpty) child.kill();
    if (fault != Fault::RestartEmpty) return {};
    fs::remove_all(child.dir);
    return child.start();
  }

  Status heal(const Address& victim) override {
    Child& child = child_at(victim);
    if (!cables_.empty()) cables_.at(child.port).set_cut(false);
    child.signal(SIGCONT);
    return child.running() ? Status{} : child.start();
  }

 private:
  Child& child_at(const Address& address) {
    const int port = address.port - (cables_.empty() ? 0 : kCableDistance);
    return cluster_.children().at(port - cluster_.children().front().port);
  }

  /// Each node announces its cable's port, and reaches the sentinels through its cable too.
  Status lay_cables(uint16_t next_port) {
    for (Child& child : cluster_.children()) {
      if (child.role != ProcessRole::Node) continue;
      Cable& cable = cables_[child.port];
      const uint16_t announced = child.port + kCableDistance;
      TRY(cable.forward(announced, child.port));
      TRY(cable.forward(control_port(announced), control_port(child.port)));
      child.flags.insert(child.flags.end(),
                         {"--announce-port", std::to_string(announced), "--sentinels"});
      for (const Address& sentinel : cluster_.sentinels()) {
        TRY(cable.forward(control_port(next_port), control_port(sentinel.port)));
        child.flags.push_back(Address{sentinel.host, next_port++}.text());
      }
    }
    return {};
  }

  ScratchFolder folder_;
  std::map<uint16_t, Cable> cables_;  ///< By the node's own port.
  LocalCluster cluster_;
  std::unique_ptr<Admin> admin_;
};

}  // namespace

Result<std::unique_ptr<Ground>> Ground::throwaway(const DrillOptions& options, Fault fault) {
  std::string folder = fs::temp_directory_path() / "picket-drill-XXXXXX";
  if (!mkdtemp(folder.data())) return fail("cannot make {}: {}", folder, std::strerror(errno));
  const int shards = fault == Fault::SlotMove ? 2 : 1;
  auto ground = std::make_unique<ThrowawayGround>(folder, options.port, shards);
  TRY(ground->start(options, fault));
  return ground;
}

}  // namespace picket::cli
