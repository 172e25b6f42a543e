#include "proxy/relay/relay.hpp"

#include "proxy/relay/client.hpp"

namespace picket::proxy {

Relay::Relay(Host& host, Settings settings, access::Acl acl, Random random)
    : host_(host),
      settings_(std::move(settings)),
      acl_(std::move(acl)),
      started_(host.now()),
      backend_(host, settings_, random) {}

Relay::~Relay() {
  backend_.shut_down();
  for_each_client([](Client& client) { client.close(); });
  clients_.clear();
}

void Relay::accept(std::unique_ptr<Wire> wire, Peer peer) {
  ++stats_.connections;
  const Status allowed = frontend::check_protected_mode(settings_, acl_, peer.remote.host);
  if (!allowed) {
    resp::Writer{wire->output()}.error(allowed.message());
    return wire->flush();
  }
  const uint64_t id = peer.id;
  clients_.emplace(id, std::make_unique<Client>(*this, std::move(wire), std::move(peer)));
}

void Relay::on_topology(const topology::Topology& topology) {
  configuration_.follow(topology.configuration);
  backend_.on_topology(topology);
  for_each_client([](Client& client) { client.tick(); });
}

void Relay::tick() {
  backend_.tick();
  for_each_client([](Client& client) { client.tick(); });
}

void Relay::flush() {
  attending_.swap(waiting_);
  for (Client* client : attending_) {
    if (!client->attend()) clients_.erase(client->id());
  }
  attending_.clear();
  client_memory_.shed(client_budget(), clients_);
  backend_.flush();
}

size_t Relay::client_budget() const {
  const size_t budget = frontend::client_budget(settings_);
  return budget == 0 ? 0 : std::max<size_t>(budget / host_.relay_count(), 1);
}

void Relay::drain() {
  for_each_client([](Client& client) { client.quit(); });
}

void Relay::for_each_client(FunctionRef<void(Client&)> visit) {
  for (const auto& [id, client] : clients_) visit(*client);
}

void Relay::attend_later(Client& client) {
  if (waiting_.empty()) host_.wake();
  waiting_.push_back(&client);
}

}  // namespace picket::proxy
