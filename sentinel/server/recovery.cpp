#include "sentinel/server/recovery.hpp"

#include <list>
#include <set>

#include <fmt/format.h>

#include "common/base/log.hpp"
#include "common/control/connection.hpp"
#include "sentinel/core/forced_quorum.hpp"

namespace picket::sentinel {

using namespace topology;

namespace {

constexpr Duration kRecallTimeout = 5s;

/// Asks each node for its topology, and each other sentinel for its leader.
class Recall {
 public:
  Recall(const SentinelState& state, const std::string& secret)
      : cluster_id_(state.document->cluster_id), connector_(loop_, secret) {
    ask_nodes(*state.document);
    for (const Voter& voter : state.document->voters) {
      if (voter.id != state.id) ask(voter.addresses.peer, Call{1, Inspect{}});
    }
    runtime::Timer timeout(loop_);
    timeout.after(kRecallTimeout, [this] { loop_.stop(); });
    if (!awaited_.empty()) loop_.run();
  }

  std::vector<TopologyPtr> documents;
  std::set<std::string> silent_nodes;  ///< Their addresses.
  std::string leader;

 private:
  void ask_nodes(const Topology& document) {
    for (const NodeRecord& node : document.nodes) {
      if (!node.lost && ask(node.addresses.peer, Ping{.wants_topology = true}))
        silent_nodes.insert(node.addresses.peer.text());
    }
  }

  bool ask(const Address& address, const Message& question) {
    if (!asked_.insert(address).second) return false;
    awaited_.insert(address);
    control::Connection::Handlers handlers{
        .on_message = [this, address](const Message& message) { hear(address, message); },
        .on_failure = [this, address](const control::Connection::Failure&) { settle(address); },
    };
    connections_.emplace_back(connector_, address, std::move(handlers)).send(question);
    return true;
  }

  void hear(const Address& from, const Message& message) {
    const auto is_ours = [&](const TopologyPtr& document) {
      return document && document->cluster_id == cluster_id_;
    };
    if (const auto* pong = std::get_if<Pong>(&message); pong && is_ours(pong->topology)) {
      silent_nodes.erase(from.text());
      documents.push_back(pong->topology);
      ask_nodes(*pong->topology);
    }
    if (const auto* answer = std::get_if<Answer>(&message);
        answer && is_ours(answer->reply.topology)) {
      documents.push_back(answer->reply.topology);
      if (leader.empty()) leader = answer->reply.health.leader;
    }
    settle(from);
  }

  void settle(const Address& address) {
    awaited_.erase(address);
    if (awaited_.empty()) loop_.stop();
  }

  std::string cluster_id_;
  runtime::EventLoop loop_;
  control::Connector connector_;
  std::list<control::Connection> connections_;
  std::set<Address> asked_;
  std::set<Address> awaited_;
};

}  // namespace

Result<SentinelState> recover_alone(SentinelState state, const Settings& settings) {
  if (!state.document) return fail("force-new-quorum needs the directory of a surviving sentinel");
  const Recall recall(state, settings.control_secret());
  if (!recall.leader.empty() && recall.leader != state.id) {
    return fail("sentinel {} still leads a majority. Start without force-new-quorum",
                recall.leader);
  }
  if (!recall.silent_nodes.empty() && !settings.accept_data_loss) {
    return fail(
        "{} cannot tell what the lost sentinels last decided, so a node with old data could be "
        "promoted. To go on anyway, add --accept-data-loss",
        fmt::to_string(fmt::join(recall.silent_nodes, ", ")));
  }
  log::warning("This sentinel is now the only voter. Start the others with empty directories");
  return force_new_quorum(std::move(state), recall.documents);
}

}  // namespace picket::sentinel
