#pragma once

#include <set>
#include <string>
#include <string_view>

#include "common/access/client.hpp"
#include "common/settings/settings.hpp"

/// The commands about a client's own connection, which every role answers alike.
namespace picket::frontend {

/// What HELLO reports.
struct ServerIdentity {
  RedisVersion version;
  std::string_view mode = "standalone";  ///< Or "cluster" or "sentinel".
  std::string_view role = "master";      ///< Or "replica". Empty for a sentinel.
};

/// What those commands need of the role that owns the connection. PING and ECHO call none of it.
class Connection {
 public:
  virtual Status as_caller(resp::Writer& reply,
                           FunctionRef<Status(const access::Caller&)> action) = 0;
  [[nodiscard]] virtual ServerIdentity server() const = 0;
  /// Its line of CLIENT LIST.
  [[nodiscard]] virtual std::string describe() const = 0;
  /// Forgets all that the role keeps about the client, such as its subscriptions.
  virtual void reset() = 0;
  /// Takes no more requests, and closes once the replies so far have left.
  virtual void quit() = 0;

 protected:
  ~Connection() = default;
};

/// One request's circumstances. It lives no longer than the call that it is passed to.
struct Call {
  Connection& connection;
  access::ClientIdentity& client;
  const catalog::Command& command;
  resp::Writer& reply;
  bool subscribed = false;
};

/// Expects arguments that catalog::resolve() accepted. It writes the reply on success, and leaves
/// an error for the role to send.
using Handler = Status (*)(const Call& call, Args args);

/// Null for a command that is each role's own.
Handler handler_for(const catalog::Command& command);

/// Whether a client may send only the commands of Flag::WhileSubscribed: in RESP2, other replies
/// could not be told from messages.
inline bool is_confined(const access::ClientIdentity& client, bool subscribed) {
  return subscribed && client.protocol == resp::Protocol::Resp2;
}
Error refuse_while_confined(std::string_view command);

/// The ON or OFF of CLIENT NO-EVICT and its kin.
Result<bool> parse_switch(std::string_view word);

using Names = std::set<std::string, std::less<>>;

/// After a change of users: whether a client with these subscriptions must be disconnected.
bool has_lost_access(const access::ClientIdentity& client, const Names& channels,
                     const Names& patterns, const Names& shard_channels = {});

}  // namespace picket::frontend
