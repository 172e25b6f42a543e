#include "node/core/clients/clients.hpp"

#include "node/core/clients/connection.hpp"

namespace picket::node {
namespace {

/// Fewer than the descriptors that the process keeps for other uses than clients.
constexpr size_t kMostOnProbation = 64;

}  // namespace

Clients::Clients(io::Loop& loop, Engine& engine, std::function<repl::Gate()> gate)
    : loop_(loop), engine_(engine), gate_(std::move(gate)), timeouts_(loop) {
  timeouts_.every(500ms, [this] { check_timeouts(); });
  engine.info_sections.emplace("stats", [this](Figures& figures) {
    figures.add(figure::kConnections, traffic.accepted);
    figures.add({"rejected_connections",
                 {"rejected_connections_total", "Connections refused at maxclients."}},
                traffic.rejected);
    figures.add({"total_net_input_bytes", {"network_input_bytes_total", "Read from clients."}},
                traffic.input_bytes);
    figures.add({"total_net_output_bytes", {"network_output_bytes_total", "Written to clients."}},
                traffic.output_bytes);
    figures.add(frontend::kEvictedClients, memory_.evictions());
  });
  engine.info_sections.emplace("memory", [this](Figures& figures) {
    figures.add(
        {"mem_held_output", {"held_output_bytes", "Replies that wait for replicas or the disk."}},
        held_bytes_);
    figures.add(frontend::kClientMemory, memory_.total());
    figures.add("maxmemory_clients", frontend::client_budget(settings()));
  });
}

Clients::~Clients() {
  // Whoever was to take a connection over may be gone already.
  for (const auto& [id, connection] : connections_) connection->new_owner_ = nullptr;
}

void Clients::accept(io::Socket socket) {
  const Status room = frontend::check_maxclients(settings(), connections_.size());
  if (!room && settings().sentinels.empty()) {
    ++traffic.rejected;
    resp::Writer{socket.output()}.error(room.message());
    return socket.flush();
  }
  if (on_probation_.size() == kMostOnProbation)
    connections_.at(*on_probation_.begin())->turn_away();
  auto connection = std::make_unique<Connection>(*this, std::move(socket));
  if (room) {
    ++traffic.accepted;
  } else {
    connection->on_probation_ = true;
    on_probation_.insert(connection->id());
  }
  connections_.emplace(connection->id(), std::move(connection));
}

repl::Ticket Clients::ticket_for(uint64_t mark, uint64_t epoch) const {
  return {std::min(mark, engine_.stream().offset()), loop_.now(), epoch};
}

void Clients::list(Connection& connection) {
  if (!std::exchange(connection.listed_, true)) listed_.push_back(&connection);
  engine_.host().request_turn();
}

void Clients::serve_soon(Connection& connection) {
  tasks_.post([this, id = connection.id()] { serve(id); });
}

void Clients::serve(uint64_t id) {
  if (const auto found = connections_.find(id); found != connections_.end()) found->second->serve();
}

void Clients::serve_next_shares() {
  for (const uint64_t id : std::exchange(next_links_, {})) serve(id);
}

void Clients::issue_tickets() {
  for (Connection* connection : listed_) connection->take_ticket();
}

void Clients::release() {
  ++traffic.cycles;
  const repl::Gate gate = gate_();
  releasing_.swap(listed_);
  for (Connection* connection : releasing_) {
    // The script that is running may be that of one of its seats.
    if (!connection->release(gate) && !(engine_.busy() && connection->session_.spans_shards())) {
      connections_.erase(connection->id());
    } else if (connection->is_waiting() || engine_.busy()) {
      listed_.push_back(connection);
    } else {
      connection->listed_ = false;
    }
  }
  releasing_.clear();
  memory_.shed(frontend::client_budget(settings()), connections_);
}

void Clients::close_all() {
  for (const auto& [id, connection] : connections_) {
    connection->close(!connection->has_unreleased_output());
  }
}

void Clients::check_timeouts() {
  const Instant now = loop_.now();
  for (const auto& [id, connection] : connections_) connection->check_timeouts(now);
}

}  // namespace picket::node
