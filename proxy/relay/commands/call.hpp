#pragma once

#include <functional>
#include <string>
#include <vector>

#include "proxy/relay/client.hpp"

namespace picket::proxy {

/// The reply that a client is owed for one request. Copies are handles to the same debt, which is
/// to be paid exactly once.
class Pending {
 public:
  explicit Pending(Client& client, Footprint reads = {})
      : client_(&client), request_(&client.defer(reads)) {}

  void send(std::string_view reply) const { client_->answer(*request_, reply); }
  /// Sends what `write` writes or, if that fails, its error.
  void send_with(FunctionRef<Status(resp::Writer&)> write) const;

  [[nodiscard]] Client& client() const { return *client_; }
  [[nodiscard]] Protocol protocol() const { return request_->envelope.protocol; }
  [[nodiscard]] Backend& backend() const { return client_->relay().backend(); }

  /// A request to a shard on this one's behalf, to be submitted.
  [[nodiscard]] Request& part(Slot slot, std::string bytes, bool writes = false) const;
  [[nodiscard]] Request& part(Place place, std::string bytes, bool writes = false) const;
  /// One for each shard.
  [[nodiscard]] std::vector<Request*> part_for_shards(const std::string& bytes,
                                                      bool writes = false) const;
  /// Submits `request` and hands its reply to `then`. Returns as Backend::submit() does.
  bool ask(Request& request, std::function<void(std::string_view)> then) const;

 private:
  Client* client_;
  Request* request_;
};

/// A command that the proxy handles itself. It writes to `reply`, or returns an error, or makes a
/// Pending and returns success.
struct Call {
  Client& client;
  const catalog::Command& command;
  resp::Writer reply;
  /// It was queued, and runs now that the reply to its EXEC has come.
  bool is_late = false;

  [[nodiscard]] Relay& relay() const { return client.relay(); }
};

/// For PICKET's subcommands. Any other command passes.
inline Status check_cluster_secret(const Call& call) {
  return access::check_cluster_secret(call.relay().acl(), call.client.identity, call.command);
}

using Handler = Status (*)(Call& call, Args args);

/// Words that outlive the input, for a callback to hold.
using SharedArgs = std::shared_ptr<const OwnedArgs>;
inline SharedArgs share(Args args) { return std::make_shared<OwnedArgs>(args); }

/// Makes `parts` give up soon, for reports that must come even while a shard is down.
void shorten_patience(std::span<Request* const> parts, const Backend& backend);

}  // namespace picket::proxy
