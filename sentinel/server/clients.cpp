#include "sentinel/server/clients.hpp"

#include "common/base/log.hpp"
#include "common/runtime/clock.hpp"
#include "common/runtime/files.hpp"

namespace picket::sentinel {

Connection::Connection(Clients& clients, runtime::Socket socket, uint64_t id)
    : clients(clients),
      identity(id, clients.acl),
      reply(socket.output()),
      audience(topology::audience_of(socket.remote().host, clients.settings.internal_networks)),
      socket_(std::move(socket)),
      remote_(socket_.remote()),
      opened_(runtime::now()),
      limits_(ProcessRole::Sentinel, clients.settings, identity) {
  socket_.start(*this);
}

void Connection::serve() {
  std::vector<std::string_view> words;
  while (!suspended_ && !closing_ && check_output()) {
    words.clear();
    const auto length = parser_.parse(socket_.input(), words, limits_.request());
    if (!length) {
      reply.error(length.message());
      return quit();
    }
    if (*length == 0) break;
    if (!words.empty()) {
      ++clients.commands_processed;
      if (const Status done = execute(*this, words); !done) reply.error(done.message());
    }
    socket_.consume(*length);
  }
  send();
}

void Connection::resume() {
  suspended_ = false;
  serve();
}

void Connection::send() {
  Status within_limits = limits_.check_input(socket_.input().size());
  if (within_limits) within_limits = check_output();
  if (within_limits) return socket_.flush();
  log::warning("Closing the client at {}: its buffers are over the limit", remote_.text());
  closing_ = true;
  clients.remove(identity.id);
}

void Connection::deliver(const Event& event) {
  if (closing_ || !is_subscribed()) return;
  const std::string& text = audience == topology::Audience::Public ? event.public_text : event.text;
  const auto push = [&](std::initializer_list<std::string_view> words) {
    reply.push(words.size());
    for (const std::string_view word : words) reply.bulk(word);
  };
  if (channels.contains(event.channel)) push({"message", event.channel, text});
  for (const std::string& pattern : patterns) {
    if (glob_match(pattern, event.channel)) push({"pmessage", pattern, event.channel, text});
  }
  send();
}

void Connection::quit() {
  closing_ = true;
  socket_.pause_reading();
  // The command that closes may not have written its reply yet.
  clients.loop.post([&clients = clients, id = identity.id] {
    Connection* connection = clients.find(id);
    if (!connection) return;
    connection->socket_.flush();
    connection->on_drained();
  });
}

void Connection::reset() {
  channels.clear();
  patterns.clear();
  clients.trackers.stop(identity.id);
}

Status Connection::as_caller(resp::Writer& out, FunctionRef<Status(const access::Caller&)> action) {
  const auto line = [this] { return describe(); };
  return action({clients.acl, identity, out, runtime::unix_millis(), line});
}

bool Connection::matches(const frontend::ClientFilter& filter) const {
  return filter.matches(
      {identity, remote_, socket_.local(), is_subscribed() ? "P" : "N", runtime::now() - opened_});
}

frontend::ServerIdentity Connection::server() const {
  return {clients.settings.redis_version, "sentinel", ""};
}

void Connection::on_drained() {
  if (closing_ && socket_.backlog() == 0) clients.remove(identity.id);
}

void Connection::on_closed(std::string_view /*cause*/) {
  closing_ = true;
  clients.remove(identity.id);
}

std::string Connection::describe() const {
  return fmt::format(
      "id={} addr={} laddr={} fd={} name={} age={} flags={} db=0 sub={} psub={} user={} resp={} "
      "lib-name={} lib-ver={}",
      identity.id, remote_.text(), socket_.local().text(), socket_.descriptor(), identity.name,
      to_millis(runtime::now() - opened_) / 1000, is_subscribed() ? "P" : "N", channels.size(),
      patterns.size(), identity.user->name(), static_cast<int>(identity.protocol),
      identity.lib_name, identity.lib_version);
}

Clients::Clients(runtime::EventLoop& loop, Settings& settings, Driver& driver)
    : loop(loop), settings(settings), driver(driver), started(runtime::now()) {}

Status Clients::listen() {
  TRY(acl.configure(settings, {runtime::read_file, runtime::replace_file}));
  const auto on_accept = [this](runtime::Socket socket) { accept(std::move(socket)); };
  listener_.emplace(TRY(runtime::ClientPorts::open(loop, settings, on_accept)));
  return {};
}

void Clients::accept(runtime::Socket socket) {
  Status admitted = frontend::check_maxclients(settings, connections_.size());
  if (admitted) admitted = frontend::check_protected_mode(settings, acl, socket.remote().host);
  const uint64_t id = ++connections_received;
  Connection& connection =
      *(connections_[id] = std::make_unique<Connection>(*this, std::move(socket), id));
  if (admitted) return;
  connection.reply.error(admitted.message());
  connection.quit();
}

void Clients::publish(const Event& event) {
  for (const auto& [id, connection] : connections_) connection->deliver(event);
}

void Clients::follow(const topology::Topology& document) {
  if (!adopter_.is_news(document.configuration)) return;
  if (adopter_.adopt(document.configuration)) {
    for (const auto& [id, client] : connections_) {
      if (adopter_.came_too_early(client->identity) ||
          frontend::has_lost_access(client->identity, client->channels, client->patterns))
        client->quit();
    }
  }
  driver.on_adopted(adopter_.adoption());
}

void Clients::follow(const settings::SecretFiles& files) {
  const Settings before = settings;
  files.fill_in(settings);
  acl.reconfigure(before, settings);
}

Status Clients::apply_settings(const Settings& before) {
  acl.reconfigure(before, settings);
  driver.reconfigure();
  return runtime::configure_connections(settings);
}

void Clients::review() {
  adopter_.review();
  driver.on_adopted(adopter_.adoption());
}

Connection* Clients::find(uint64_t id) const {
  const auto found = connections_.find(id);
  return found == connections_.end() ? nullptr : found->second.get();
}

void Clients::state_clients(Figures& figures) const {
  figures.add(figure::kClients, connections_.size());
  figures.add(figure::kMaxClients, settings.maxclients);
}

void Clients::state_requests(Figures& figures) const {
  figures.add(figure::kConnections, connections_received);
  figures.add(figure::kCommands, commands_processed);
}

void Clients::remove(uint64_t id) {
  loop.post([this, id] {
    trackers.stop(id);
    connections_.erase(id);
  });
}

}  // namespace picket::sentinel
