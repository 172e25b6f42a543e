#include "proxy/relay/tally.hpp"

namespace picket::proxy {

Tally Tally::of(Relay& relay) {
  return {relay.stats(), relay.backend().stats(), relay.backend().link_count(),
          relay.settings().maxclients};
}

Tally& Tally::operator+=(const Tally& other) {
  relay.connections += other.relay.connections;
  relay.commands += other.relay.commands;
  relay.errors += other.relay.errors;
  backend.redirections += other.backend.redirections;
  backend.requests_failed += other.backend.requests_failed;
  links += other.links;
  // The limit is the whole process's.
  max_clients = other.max_clients;
  return *this;
}

void Tally::state_clients(size_t clients, Figures& figures) const {
  figures.add(figure::kClients, clients);
  figures.add(figure::kMaxClients, max_clients);
}

void Tally::state_requests(Figures& figures) const {
  figures.add(figure::kConnections, relay.connections);
  figures.add(figure::kCommands, relay.commands);
  figures.add(figure::kErrors, relay.errors);
}

void Tally::state_links(Figures& figures) const {
  figures.add({"proxy_links", {"proxy_links", "Shared connections to nodes."}}, links);
  figures.add(
      {"proxy_redirections", {"proxy_redirections_total", "Requests that a node sent elsewhere."}},
      backend.redirections);
  figures.add({"proxy_failed_requests",
               {"proxy_failed_requests_total", "Requests that no shard answered."}},
              backend.requests_failed);
}

}  // namespace picket::proxy
