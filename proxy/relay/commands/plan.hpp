#pragma once

#include <string_view>

#include "proxy/relay/commands/call.hpp"

namespace picket::proxy {

/// What the proxy runs for one command. It follows from the command's row in the catalog.
struct Plan {
  using Prepare = void (*)(Client& client, Args args, Request& request);

  /// For all that is not forwarded.
  Handler handler = nullptr;
  /// Amends a request that is about to be forwarded.
  Prepare prepare = nullptr;
  /// The bytes go to a shard as they are, unless their keys live apart or they block.
  bool forwards = false;
  bool writes = false;
  bool replica_can_serve = false;
};

/// Every command's plan. A family of commands adds only functions: those for a kind of route, and
/// those for single commands that need their own.
///
/// Invariant: every command has a handler.
class Plans {
 public:
  Plans();

  [[nodiscard]] const Plan& operator[](const catalog::Command& command) const {
    return plans_[command.id];
  }
  Plan& operator[](const catalog::Command& command) { return plans_[command.id]; }
  Plan& operator[](std::string_view name);

  void handle(std::initializer_list<std::pair<std::string_view, Handler>> handlers);

 private:
  std::vector<Plan> plans_;
};

inline const Plan& plan_for(const catalog::Command& command) {
  static const Plans plans;
  return plans[command];
}

/// Lets EVALSHA find the script at any shard, from every thread.
void remember_script(Relay& relay, std::string_view body);

/// Sends a command as it is to the owner of its first key, which runs it across shards if need be.
/// Returns as Backend::submit() does.
bool send_whole(const Pending& pending, const catalog::Command& command, Args args);
/// MGET or its kin: atomic, and a transaction only if its keys have just changed.
void read_in_one_round(const Pending& pending, const catalog::Command& command, Args args);

void add_admin_commands(Plans& plans);
void add_blocking_commands(Plans& plans);
void add_cluster_wide_commands(Plans& plans);
void add_connection_commands(Plans& plans);
void add_info_command(Plans& plans);
void add_multi_key_commands(Plans& plans);
void add_pubsub_commands(Plans& plans);
void add_report_commands(Plans& plans);
void add_steering_commands(Plans& plans);
void add_script_commands(Plans& plans);
void add_transaction_commands(Plans& plans);

}  // namespace picket::proxy
