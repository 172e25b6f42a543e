#include "proxy/relay/tally.hpp"

namespace picket::proxy {

Tally Tally::of(Relay& relay) {
  return {relay.stats(),
          relay.backend().stats(),
          relay.backend().link_count(),
          relay.settings().maxclients,
          relay.client_memory().total(),
          relay.client_memory().evictions()};
}

Tally& Tally::operator+=(const Tally& other) {
  relay.connections += other.relay.connections;
  relay.commands += other.relay.commands;
  relay.errors += other.relay.errors;
  relay.latencies += other.relay.latencies;
  backend.redirections += other.backend.redirections;
  backend.requests_failed += other.backend.requests_failed;
  backend.clients_paced += other.backend.clients_paced;
  backend.reads_repeated += other.backend.reads_repeated;
  links += other.links;
  client_bytes += other.client_bytes;
  evicted_clients += other.evicted_clients;
  // The limit is the whole process's.
  max_clients = other.max_clients;
  return *this;
}

void Tally::state_clients(size_t clients, Figures& figures) const {
  figures.add(figure::kClients, clients);
  figures.add(figure::kMaxClients, max_clients);
  figures.add(frontend::kClientMemory, client_bytes);
}

void Tally::state_requests(Figures& figures) const {
  figures.add(figure::kConnections, relay.connections);
  figures.add(figure::kCommands, relay.commands);
  figures.add(figure::kErrors, relay.errors);
  figures.add(frontend::kEvictedClients, evicted_clients);
}

void Tally::state_links(Figures& figures) const {
  figures.add({"proxy_links", {"proxy_links", "Shared connections to nodes."}}, links);
  figures.add(
      {"proxy_redirections", {"proxy_redirections_total", "Requests that a node sent elsewhere."}},
      backend.redirections);
  figures.add({"proxy_failed_requests",
               {"proxy_failed_requests_total", "Requests that no shard answered."}},
              backend.requests_failed);
  figures.add(
      {"proxy_paced_clients",
       {"proxy_paced_clients_total", "Times that a client was slowed for its large replies."}},
      backend.clients_paced);
  figures.add(
      {"proxy_reads_repeated",
       {"proxy_reads_repeated_total", "Reads across shards that were repeated as transactions."}},
      backend.reads_repeated);
}

}  // namespace picket::proxy
