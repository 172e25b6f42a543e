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
  Plan plan{.handler = refuse_at_proxy};
  plan.writes = command.flags.any(Flag::Write | Flag::MayReplicate) && !command.has(Flag::ReadOnly);
  if (command.name.ends_with("|help")) {
    plan.handler = answer_help;
    plan.in_multi = InMulti::Local;
  }
  const Route route = command.route;
  if (route == Route::ByKey || route == Route::Split || route == Route::Gather ||
      route == Route::AnyShard || (route == Route::OwnConnection && command.has(Flag::Blocking))) {
    plan.handler = refuse_cross_slot;
    plan.forwards = true;
    plan.needs_routes = true;
    plan.may_block = command.has(Flag::Blocking);
    plan.replica_can_serve = command.has(Flag::ReadOnly) && command.has_keys();
    plan.in_multi = InMulti::Forwarded;
  }
  return plan;
}

}  // namespace

Plans::Plans() {
  for (const catalog::Command& command : catalog::all()) plans_.push_back(default_plan(command));
  add_admin_commands(*this);
  add_blocking_commands(*this);
  add_cluster_wide_commands(*this);
  add_connection_commands(*this);
  add_info_command(*this);
  add_multi_key_commands(*this);
  add_pubsub_commands(*this);
  add_script_commands(*this);
  add_transaction_commands(*this);
}

Plan& Plans::operator[](std::string_view name) {
  const catalog::Command* command = catalog::find(name);
  if (command == nullptr) invariant_broken(std::string{name}.c_str(), __FILE__, __LINE__);
  return plans_[command->id];
}

Plan& Plans::local(std::string_view name, Handler handler) {
  return (*this)[name] = {.handler = handler, .in_multi = InMulti::Local};
}

Plan& Plans::alone(std::string_view name, Handler handler) {
  Plan& plan = (*this)[name];
  return plan = {.handler = handler, .alone = true, .writes = plan.writes};
}

Plan& Plans::remote(std::string_view name, Handler handler) {
  Plan& plan = alone(name, handler);
  plan.needs_routes = true;
  return plan;
}

}  // namespace picket::proxy
