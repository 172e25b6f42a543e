#include "cli/local/local_cluster.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <unistd.h>

#include "common/runtime/clock.hpp"
#include "common/runtime/files.hpp"
#include "common/runtime/listener.hpp"
#include "common/runtime/tls/keys.hpp"
#include "common/settings/loader.hpp"
#include "common/settings/names.hpp"
#include "common/settings/secrets.hpp"
#include "common/settings/values.hpp"

namespace picket::cli {
namespace {

/// Leaves time to write a large snapshot.
constexpr Duration kStopPatience = 120s;

/// The settings that make the cluster's layout.
constexpr std::string_view kOwnSettings[] = {"sentinels", "peers",    "shard",
                                             "replicaof", "logfile",  "announce-port",
                                             "pidfile",   "tls-port", "http-port"};

/// Returns false if the wait was cut short.
bool stop_all(const std::vector<Child*>& children, const Interrupts& interrupts) {
  for (const Child* child : children) {
    child->signal(SIGTERM);
    child->signal(SIGCONT);
  }
  const Instant deadline = runtime::now() + kStopPatience;
  for (Child* child : children) {
    while (child->running() && !child->reap()) {
      if (!interrupts.sleep(10ms) || runtime::now() > deadline) return false;
    }
  }
  return true;
}

}  // namespace

LocalCluster::LocalCluster(Shape shape, uint16_t port, const std::filesystem::path& folder)
    : port_(port) {
  const std::string peers = sentinel_list();
  std::vector<std::string> shards;
  for (int i = 0; i < shape.shards; ++i) shards.push_back(fmt::format("shard{}", i));

  const auto add = [&](ProcessRole role, const std::string& name, std::vector<std::string> flags) {
    flags.insert(flags.end(), {"--bind", kHost, "--announce-host", kHost});
    children_.emplace_back(role, name, port++, folder).flags = std::move(flags);
  };
  add(ProcessRole::Proxy, "proxy", {"--sentinels", peers});
  for (int i = 0; i < kSentinels; ++i) {
    add(ProcessRole::Sentinel, fmt::format("sentinel{}", i),
        {"--peers", peers, "--shards", fmt::to_string(fmt::join(shards, ","))});
  }
  for (const std::string& shard : shards) {
    for (int i = 0; i <= shape.replicas; ++i) {
      add(ProcessRole::Node, fmt::format("{}-{}", shard, i),
          {"--sentinels", peers, "--shard", shard});
    }
  }
  for (int i = 1; i < shape.proxies; ++i)
    add(ProcessRole::Proxy, fmt::format("proxy{}", i), {"--sentinels", peers});
}

std::vector<Address> LocalCluster::sentinels() const {
  std::vector<Address> addresses;
  for (int i = 1; i <= kSentinels; ++i) addresses.push_back({kHost, uint16_t(port_ + i)});
  return addresses;
}

std::string LocalCluster::sentinel_list() const {
  std::vector<std::string> addresses;
  for (const Address& address : sentinels()) addresses.push_back(address.text());
  return fmt::to_string(fmt::join(addresses, ","));
}

Status LocalCluster::configure(const std::vector<std::string>& flags) {
  const std::vector<std::string_view> words(flags.begin(), flags.end());
  const settings::Directives directives = TRY(settings::parse_flags(words));
  settings::Loader loader{ProcessRole::Node, [](const std::string&) {
                            return fail("a local cluster takes no configuration file");
                          }};
  TRY(loader.add_environment(settings::process_environment()));
  TRY(loader.add(directives));
  common_ = loader.settings();

  for (const settings::Directive& directive : directives) {
    const settings::Setting* setting = settings::find(directive.name);
    if (setting && std::ranges::count(kOwnSettings, setting->name) != 0) {
      return fail("--{} cannot be set for a whole local cluster", directive.name);
    }
    std::vector<std::string> items = directive.words;
    if (setting && setting->is_repeated() && items.size() > 1) {
      for (std::string& item : items) item = settings::as_word(item);
    }
    std::string value = fmt::to_string(fmt::join(items, " "));
    // Each child has a folder of its own.
    if ((directive.name.ends_with("-file") || directive.name == "tls-ca-cert-dir") &&
        !value.empty())
      value = std::filesystem::absolute(value);
    for (Child& child : children_) {
      if (setting && !setting->applies_to(child.role)) continue;
      child.flags.push_back(fmt::format("--{}={}", directive.name, value));
    }
  }
  if (!common_.unixsocket.empty()) {
    // It is the way in, so it belongs to the proxy.
    const std::string path = std::filesystem::absolute(common_.unixsocket);
    for (Child& child : children_)
      child.flags.push_back("--unixsocket=" + (child.role == ProcessRole::Proxy ? path : ""));
  }
  return secure();
}

Status LocalCluster::secure() {
  TRY(settings::load_secrets(common_, [](const auto& path) { return runtime::read_file(path); }));
  TRY(runtime::tls::configure(common_));
  // The processes are each other's clients.
  if (common_.control_secret().empty() && !common_.requirepass.empty()) {
    common_.masterauth = common_.requirepass;
    const std::string flag =
        common_.requirepass_file.empty()
            ? "--masterauth=" + common_.masterauth
            : "--masterauth-file=" + std::filesystem::absolute(common_.requirepass_file).string();
    for (Child& child : children_) child.flags.push_back(flag);
  }
  if (!common_.dials_with_tls()) return {};
  for (Child& child : children_) {
    child.flags.insert(child.flags.end(), {"--port=0", fmt::format("--tls-port={}", child.port)});
  }
  return {};
}

Status LocalCluster::check_ports() const {
  runtime::EventLoop loop;
  for (const Child& child : children_) {
    for (const uint16_t port : {child.port, control_port(child.port), http_port(child.port)}) {
      const auto listener = runtime::Listener::open(loop, {kHost}, port, [](runtime::Socket) {});
      if (listener) continue;
      return fail("{} (for {}); stop what is using it, or choose other ports with --port",
                  listener.message(), child.name);
    }
  }
  return {};
}

Status LocalCluster::start() {
  TRY(check_ports());
  for (Child& child : children_) TRY(child.start());
  return {};
}

std::string LocalCluster::missing(const Overview& overview) const {
  if (const auto problems = overview.problems(); !problems.empty()) return problems.front();
  const topology::Topology& topology = *overview.topology;
  size_t working = 0;
  for (const auto& node : topology.nodes) working += overview.is_up(node.member.id) ? 1 : 0;
  for (const auto& voter : topology.voters) working += overview.is_up(voter.id) ? 1 : 0;
  for (const auto& proxy : topology.proxies) working += overview.is_up(proxy.id) ? 1 : 0;
  if (working >= children_.size()) return "";
  return fmt::format("{} of {} processes have joined", working, children_.size());
}

void LocalCluster::stop(const Interrupts& interrupts) {
  std::set<uint16_t> primaries;
  if (const auto overview = admin()->inspect(1s)) {
    for (const auto& node : overview->topology->nodes) {
      if (overview->is_primary(node)) primaries.insert(node.addresses.peer.port);
    }
  }
  // Replicas leave first, which takes the sentinels, so that no primary has one to hand over to.
  std::array<std::vector<Child*>, 3> stages;
  for (Child& child : children_) {
    const bool is_sentinel = child.role == ProcessRole::Sentinel;
    stages[is_sentinel ? 2 : primaries.count(child.port)].push_back(&child);
  }
  for (const auto& stage : stages) {
    if (!stop_all(stage, interrupts)) break;
  }
  for (Child& child : children_) child.kill();
}

}  // namespace picket::cli
