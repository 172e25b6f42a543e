#include "node/core/cluster/message_bus.hpp"

#include <algorithm>

#include "common/io/loop.hpp"
#include "common/io/socket.hpp"
#include "node/commands/arguments.hpp"

namespace picket::node {

namespace {

constexpr Duration kBusDialTimeout = 10s;
constexpr Duration kBusRedial = 100ms;

// Whom PICKET PUBLISH reaches. A proxy subscribes at every primary, so only the primary of the
// shard where a message was published may pass it to proxies.
constexpr std::string_view kToEveryone = "all";
constexpr std::string_view kToDirectClients = "direct";
constexpr std::string_view kToShardChannel = "shard";

}  // namespace

/// The connection to one other node.
class MessageBus::Route final : private io::Socket::Handler {
 public:
  Route(io::Loop& loop, const Settings& settings, Address address)
      : loop_(loop), settings_(settings), address_(std::move(address)), dialer_(loop) {}

  void add(std::initializer_list<std::string_view> words) {
    Buffer& out = socket_ ? socket_->output() : unsent_;
    if (out.size() < kMaxWaitingBytes) resp::Writer{out}.bulks(words);
  }

  void flush() {
    if (socket_) return socket_->flush();
    if (unsent_.empty() || dialer_.pending()) return;
    if (loop_.now() < next_dial_) return unsent_.clear();
    dialer_.dial(address_, kBusDialTimeout,
                 [this](Result<io::Socket> socket) { on_dialed(std::move(socket)); });
  }

 private:
  void on_dialed(Result<io::Socket> socket) {
    const Buffer unsent = std::move(unsent_);
    if (!socket) {
      next_dial_ = loop_.now() + kBusRedial;
      return;
    }
    socket_.emplace(socket.take()).start(*this);
    write_peer_login(settings_, socket_->output());
    resp::Writer{socket_->output()}.bulks({"CLIENT", "REPLY", "OFF"});
    socket_->output().append(unsent.view());
    socket_->flush();
  }
  void on_input() override { socket_->consume(socket_->input().size()); }
  void on_closed(std::string_view) override { socket_.reset(); }

  io::Loop& loop_;
  const Settings& settings_;
  const Address address_;
  io::Dialer dialer_;
  std::optional<io::Socket> socket_;
  Buffer unsent_;
  Instant next_dial_;
};

MessageBus::MessageBus(io::Loop& loop, Engine& engine, const Replication& replication,
                       const ClusterView& view)
    : loop_(loop), engine_(engine), replication_(replication), view_(view) {
  engine.registry().add("picket|publish", *this, &MessageBus::receive);
  engine.channels().forward = [this](auto kind, auto channel, auto text) {
    forward(kind, channel, text);
  };
}

MessageBus::~MessageBus() = default;

void MessageBus::forward(ChannelKind kind, std::string_view channel, std::string_view text) {
  const repl::Replicator& core = replication_.core();
  if (!core.local().in_cluster()) {
    if (engine_.is_replica() || core.feeds().all().empty()) return;
    engine_.stream().append({kind == ChannelKind::Channel ? "PUBLISH" : "SPUBLISH", channel, text});
  } else if (view_.topology && held_bytes_ < kMaxWaitingBytes) {
    held_.push_back({kind, std::string{channel}, std::string{text}, engine_.units().epoch});
    held_bytes_ += sizeof(Message) + channel.size() + text.size();
    engine_.host().request_turn();
  }
}

void MessageBus::end_turn() {
  if (held_.empty() || engine_.busy()) return;
  for (auto newest = held_.rbegin(); newest != held_.rend() && !newest->after; ++newest) {
    newest->after = engine_.stream().offset();
  }
  const repl::Gate& gate = replication_.core().gate();
  while (!held_.empty()) {
    const Message& message = held_.front();
    // A message reveals no data, so it needs no lease.
    const repl::Ticket ticket{*message.after, Instant::min(), message.epoch};
    if (gate.passed(ticket)) {
      send(message);
    } else if (!gate.has_outlived(ticket)) {
      break;
    }
    held_bytes_ -= sizeof(Message) + message.channel.size() + message.text.size();
    held_.pop_front();
  }
  for (const auto& [node, route] : routes_) route->flush();
}

void MessageBus::send(const Message& message) {
  const bool sharded = message.kind == ChannelKind::ShardChannel;
  for (const topology::NodeRecord& node : view_.topology->nodes) {
    const bool neighbour = node.shard == view_.shard->name;
    if (node.member.id == view_.self.id || node.lost || (sharded && !neighbour)) continue;
    std::unique_ptr<Route>& route = routes_[{node.member, node.addresses.peer}];
    if (!route) route = std::make_unique<Route>(loop_, engine_.settings(), node.addresses.peer);
    const std::string_view reach = sharded     ? kToShardChannel
                                   : neighbour ? kToEveryone
                                               : kToDirectClients;
    route->add(
        {"PICKET", "PUBLISH", view_.topology->cluster_id, reach, message.channel, message.text});
  }
}

Status MessageBus::receive(Context& ctx, Args args) {
  if (!view_.topology || args[2] != view_.topology->cluster_id) {
    return fail("ERR this node belongs to another cluster");
  }
  const std::string_view reach = args[3];
  if (reach != kToEveryone && reach != kToDirectClients && reach != kToShardChannel) {
    return syntax_error();
  }
  const auto kind = reach == kToShardChannel ? ChannelKind::ShardChannel : ChannelKind::Channel;
  ctx.reply.integer(engine_.channels().deliver(kind, args[4], args[5], [&](const Session& session) {
    return reach != kToDirectClients || session.identity.name != frontend::kProxyClientName;
  }));
  return {};
}

void MessageBus::on_topology() {
  std::erase_if(routes_, [this](const auto& entry) {
    return std::ranges::none_of(view_.topology->nodes, [&](const topology::NodeRecord& node) {
      return !node.lost && std::pair{node.member, node.addresses.peer} == entry.first;
    });
  });
}

}  // namespace picket::node
