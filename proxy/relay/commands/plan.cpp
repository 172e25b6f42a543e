#include "proxy/relay/commands/plan.hpp"

#include <algorithm>

#include "common/catalog/describe.hpp"

namespace picket::proxy {
namespace {

using catalog::Flag;
using catalog::Route;

Status refuse_cross_slot(Call& /*call*/, Args /*args*/) { return cross_slot(); }

Status refuse_at_proxy(Call& call, Args /*args*/) {
  std::string name = to_upper(call.command.name);
  std::ranges::replace(name, '|', ' ');
  return fail("ERR {} is not available through the proxy; send it to a node", name);
}

Status answer_help(Call& call, Args /*args*/) {
  catalog::write_help(call.command.root(), call.reply);
  return {};
}

Plan default_plan(const catalog::Command& command) {
  const Route route = command.routing.route;
  Plan plan;
  plan.writes = command.flags.any(Flag::Write | Flag::MayReplicate) && !command.has(Flag::ReadOnly);
  plan.forwards = route == Route::ByKey || route == Route::Split || route == Route::Gather ||
                  route == Route::AnyShard ||
                  (route == Route::OwnConnection && command.has(Flag::Blocking));
  plan.replica_can_serve = plan.forwards && command.has(Flag::ReadOnly) && command.has_keys() &&
                           // Each copy counts the uses of a key by itself.
                           command.name != "object|freq" && command.name != "object|idletime";
  if (plan.forwards) plan.handler = refuse_cross_slot;
  // A container is reached only if it has a meaning of its own, as COMMAND has.
  if (route == Route::Refused || command.subcommand_count > 0) plan.handler = refuse_at_proxy;
  if (command.name.ends_with("|help")) plan.handler = answer_help;
  return plan;
}

}  // namespace

Plans::Plans() {
  for (const catalog::Command& command : catalog::all()) plans_.push_back(default_plan(command));
  // These three go by routes, so the families that follow can replace what they chose.
  add_blocking_commands(*this);
  add_cluster_wide_commands(*this);
  add_multi_key_commands(*this);
  add_admin_commands(*this);
  add_connection_commands(*this);
  add_info_command(*this);
  add_report_commands(*this);
  add_steering_commands(*this);
  add_pubsub_commands(*this);
  add_script_commands(*this);
  add_transaction_commands(*this);
  for (const catalog::Command& command : catalog::all()) {
    if (plans_[command.id].handler != nullptr) continue;
    invariant_broken(fmt::format("{} has a handler", command.name).c_str(), __FILE__, __LINE__);
  }
}

Plan& Plans::operator[](std::string_view name) {
  const catalog::Command* command = catalog::find(name);
  if (command == nullptr) invariant_broken(std::string{name}.c_str(), __FILE__, __LINE__);
  return plans_[command->id];
}

void Plans::handle(std::initializer_list<std::pair<std::string_view, Handler>> handlers) {
  for (const auto& [name, handler] : handlers) (*this)[name].handler = handler;
}

}  // namespace picket::proxy
