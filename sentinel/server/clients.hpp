#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "common/base/figures.hpp"
#include "common/configuration/adopter.hpp"
#include "common/frontend/client_filter.hpp"
#include "common/frontend/commands.hpp"
#include "common/frontend/limits.hpp"
#include "common/frontend/renaming.hpp"
#include "common/frontend/trackers.hpp"
#include "common/runtime/client_ports.hpp"
#include "common/settings/secrets.hpp"
#include "sentinel/server/driver.hpp"

/// A sentinel's RESP port. The loop's thread.
namespace picket::sentinel {

class Clients;

class Connection final : public frontend::Connection, private runtime::Socket::Handler {
 public:
  static constexpr size_t kMaxSubscriptions = 1024;

  Connection(Clients& clients, runtime::Socket socket, uint64_t id);

  /// Runs the requests that have arrived, and sends the replies.
  void serve();
  /// Holds later requests until resume().
  void suspend() { suspended_ = true; }
  void resume();
  void deliver(const Event& event);
  void quit() override;
  void reset() override;
  Status as_caller(resp::Writer& out, FunctionRef<Status(const access::Caller&)> action) override;

  [[nodiscard]] size_t subscriptions() const { return channels.size() + patterns.size(); }
  [[nodiscard]] bool is_subscribed() const { return subscriptions() > 0; }
  [[nodiscard]] Address remote() const { return remote_; }
  [[nodiscard]] bool matches(const frontend::ClientFilter& filter) const;
  [[nodiscard]] std::string describe() const override;
  [[nodiscard]] frontend::ServerIdentity server() const override;

  Clients& clients;
  access::ClientIdentity identity;
  resp::Writer reply;
  topology::Audience audience;
  frontend::Names channels;
  frontend::Names patterns;

 private:
  void on_input() override { serve(); }
  void on_drained() override;
  void on_closed(std::string_view cause) override;
  void send();
  Status check_output() const {
    return limits_.check_output(socket_.output().size(), is_subscribed());
  }

  runtime::Socket socket_;
  Address remote_;
  Instant opened_;
  frontend::Limits limits_;
  resp::RequestParser parser_;
  bool suspended_ = false;
  bool closing_ = false;
};

class Clients {
 public:
  Clients(runtime::EventLoop& loop, Settings& settings, Driver& driver);

  Status listen();
  void publish(const Event& event);
  /// Puts the document's settings and users in force.
  void follow(const topology::Topology& document);
  void follow(const settings::SecretFiles& files);
  /// The sentinel's part of CONFIG SET.
  Status apply_settings(const Settings& before);
  /// After a setting or a user was changed at this sentinel alone.
  void review();
  /// Null once the connection has gone.
  [[nodiscard]] Connection* find(uint64_t id) const;
  [[nodiscard]] const auto& all() const { return connections_; }
  /// Destroys the connection once control is back in the loop.
  void remove(uint64_t id);
  void state_clients(Figures& figures) const;
  void state_requests(Figures& figures) const;

  runtime::EventLoop& loop;
  Settings& settings;
  Driver& driver;
  access::Acl acl;
  const catalog::Renames renames = frontend::renames_of(settings);
  /// Some clients ask every server for CLIENT TRACKING. There is no key to tell them of.
  frontend::Trackers trackers{{}};
  const Instant started;
  uint64_t connections_received = 0;
  uint64_t commands_processed = 0;

 private:
  void accept(runtime::Socket socket);

  configuration::Adopter adopter_{settings, acl, std::bind_front(&Clients::apply_settings, this)};
  std::optional<runtime::ClientPorts> listener_;
  std::map<uint64_t, std::unique_ptr<Connection>> connections_;
};

/// Runs one request. On success the reply has been written, or the connection is suspended.
Status execute(Connection& client, Args args);
/// The SENTINEL command, for a client that may run it.
Status sentinel_command(Connection& client, Args args);
/// CONFIG SET, with `pairs` of names and values, and CONFIG REWRITE. Neither writes a reply.
Status change_settings(Clients& clients, Args pairs);
Status rewrite_settings(Clients& clients);

}  // namespace picket::sentinel
