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
  attend_to_time_and_routes();
}

void Relay::tick() {
  backend_.tick();
  visits_.tick();
  sampler_.tick(backend_.now());
  if (pause_end_ && backend_.now() >= *pause_end_) end_pause();
  attend_to_time_and_routes();
}

void Relay::attend_to_time_and_routes() {
  tracker_.sync();
  monitors_.sync();
  for_each_client([](Client& client) { client.tick(); });
}

void Relay::pause(frontend::Pause wanted) {
  if (wanted.length == 0ms) return;
  pause_end_ = std::max(pause_end_.value_or(Instant::min()), host_.now() + wanted.length);
  pauses_reads_ |= !wanted.only_writes;
}

void Relay::end_pause() {
  pause_end_.reset();
  pauses_reads_ = false;
  for_each_client([](Client& client) { client.tick(); });
}

Client* Relay::find_client(uint64_t id) const {
  const auto found = clients_.find(id);
  return found != clients_.end() && found->second->is_open() ? found->second.get() : nullptr;
}

void Relay::flush() {
  constexpr size_t kWokenInTurn = 16;
  attending_.swap(waiting_);
  // Their share grows with the others', so that they keep up however busy the thread is.
  const size_t share = std::min(woken_.size(), kWokenInTurn + attending_.size());
  attending_.insert(attending_.end(), woken_.begin(), woken_.begin() + share);
  woken_.erase(woken_.begin(), woken_.begin() + share);
  if (!woken_.empty()) host_.wake();
  for (Client* client : attending_) {
    if (!client->attend()) clients_.erase(client->id());
  }
  attending_.clear();
  client_memory_.shed(client_budget(), clients_);
  backend_.flush();
  tracker_.flush();
  monitors_.flush();
  turn_time_.reset();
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

void Relay::attend_later(Client& client, Urgency urgency) {
  if (waiting_.empty()) host_.wake();
  urgency == Urgency::Woken ? woken_.push_back(&client) : waiting_.push_back(&client);
}

}  // namespace picket::proxy
