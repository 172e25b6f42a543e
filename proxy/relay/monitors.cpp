#include "proxy/relay/monitors.hpp"

#include "common/frontend/redaction.hpp"
#include "proxy/relay/client.hpp"

namespace picket::proxy {

Monitors::Monitors(Relay& relay)
    : relay_(relay),
      elsewhere_(relay.backend(),
                 {.request = encode_request({"PICKET", "MONITOR"}),
                  .on_message = [this](std::string_view line) { deliver(line, true); }}) {}

void Monitors::add(uint64_t id, bool whole_cluster, std::function<void()> confirm) {
  if (includes(id)) return confirm();
  const auto join = [=, this] {
    const bool is_there = relay_.find_client(id) != nullptr;
    clients_[id] = whole_cluster;
    confirm();
    if (!is_there) remove(id);
  };
  relay_.host().on_every_relay([](Relay& relay) { ++relay.monitors().watchers_; },
                               [=, this] {
                                 if (!whole_cluster) return join();
                                 elsewhere_.when_settled(join);
                                 sync();
                               });
}

void Monitors::remove(uint64_t id) {
  if (clients_.erase(id) == 0) return;
  relay_.host().on_every_relay([](Relay& relay) { --relay.monitors().watchers_; }, [] {});
}

void Monitors::show(const Client& client, const catalog::Command& command, Args args) {
  const bool is_greeting = command.name == "hello" && args.back() == frontend::kProxyClientName &&
                           client.identity.unrestricted();
  if (command.has(catalog::Flag::Admin) || is_greeting) return;
  if (lines_.empty()) relay_.host().wake();
  resp::Writer{lines_}.simple(frontend::monitor_line(relay_.host().unix_time(), client.database,
                                                     client.peer().remote.text(), command, args));
}

void Monitors::flush() {
  if (lines_.empty()) return;
  const auto lines = std::make_shared<Buffer>(std::exchange(lines_, {}));
  relay_.host().on_every_relay(
      [lines](Relay& relay) { relay.monitors().deliver(lines->view(), false); }, [] {});
}

void Monitors::deliver(std::string_view lines, bool from_elsewhere) {
  for (const auto& [id, whole_cluster] : clients_) {
    Client* client = relay_.find_client(id);
    if (client != nullptr && (whole_cluster || !from_elsewhere)) client->push(lines);
  }
}

void Monitors::sync() {
  std::vector<Outposts::Site> sites;
  if (elsewhere_.is_awaited() ||
      std::ranges::any_of(clients_, [](auto& it) { return it.second; })) {
    sites = Outposts::primaries(relay_.routes());
    for (Address& proxy : other_proxies(relay_.backend())) sites.emplace_back(std::move(proxy), 0);
  }
  elsewhere_.keep(sites);
}

}  // namespace picket::proxy
