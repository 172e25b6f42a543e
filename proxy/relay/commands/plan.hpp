#pragma once

#include <string_view>

#include "proxy/relay/commands/call.hpp"

namespace picket::proxy {

/// What becomes of a command between MULTI and EXEC.
enum class InMulti : uint8_t {
  Forwarded,
  NeedsWholeDatabase,  ///< Forwarded if one shard has all of the database.
  NeedsWholeCluster,   ///< Forwarded if there is only one shard.
  Local,               ///< The proxy runs it after EXEC, and splices in its reply.
  RunsAtOnce,
  Refused,
};

/// How the proxy serves one command.
struct Plan {
  /// For all that is not forwarded.
  Handler handler = nullptr;
  /// The bytes go to a shard as they are, unless their keys live apart or they block.
  bool forwards = false;
  /// Amends a request that is about to be forwarded.
  void (*prepare)(Client& client, Args args, Request& request) = nullptr;
  /// The handler starts when the client's earlier requests are done, and later ones wait for it.
  bool alone = false;
  bool needs_routes = false;
  bool writes = false;
  bool may_block = false;
  /// It may use keys that its arguments do not name.
  bool touches_other_keys = false;
  bool replica_can_serve = false;
  bool while_subscribed = false;
  InMulti in_multi = InMulti::Refused;
};

/// Every command's plan: what its route in the catalog implies, and what each family adds.
class Plans {
 public:
  Plans();

  [[nodiscard]] const Plan& operator[](const catalog::Command& command) const {
    return plans_[command.id];
  }
  Plan& operator[](std::string_view name);

  /// A command that the proxy answers at once and by itself.
  Plan& local(std::string_view name, Handler handler);
  /// A command that runs alone, and may answer later.
  Plan& alone(std::string_view name, Handler handler);
  /// Like alone(), for one that talks to the shards.
  Plan& remote(std::string_view name, Handler handler);

 private:
  std::vector<Plan> plans_;
};

inline const Plan& plan_for(const catalog::Command& command) {
  static const Plans plans;
  return plans[command];
}

/// Lets EVALSHA find the script at any shard, from every thread.
void remember_script(Relay& relay, std::string_view body);

void add_admin_commands(Plans& plans);
void add_blocking_commands(Plans& plans);
void add_cluster_wide_commands(Plans& plans);
void add_connection_commands(Plans& plans);
void add_info_command(Plans& plans);
void add_multi_key_commands(Plans& plans);
void add_pubsub_commands(Plans& plans);
void add_script_commands(Plans& plans);
void add_transaction_commands(Plans& plans);

}  // namespace picket::proxy
