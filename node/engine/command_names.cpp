#include "node/engine/command_names.hpp"

#include <algorithm>

namespace picket::node {
namespace {

constexpr std::string_view kProxysOwnCommands[] = {
    "dbsize",       "dump",        "exec",         "hello",    "info",       "multi",
    "ping",         "psubscribe",  "punsubscribe", "script",   "ssubscribe", "subscribe",
    "sunsubscribe", "unsubscribe", "unwatch",      "xrevrange"};

Request as_hidden(const Request& request) { return {.args = request.args, .is_hidden = true}; }

}  // namespace

bool CommandNames::is_from_proxy(const Session& session, Args args) const {
  if (settings_.sentinels.empty()) return false;
  // Its first request both logs in and gives the name.
  if (iequals(args[0], "hello") && args.back() == frontend::kProxyClientName) return true;
  return session.identity.name == frontend::kProxyClientName &&
         (settings_.cluster_secret.empty() || session.identity.knows_secret);
}

bool CommandNames::is_open_to_proxy(const Session& session, std::string_view own) const {
  const auto* here = renames_.find(own);
  const auto is_it = [own](std::string_view name) { return iequals(name, own); };
  if (here == nullptr || std::ranges::any_of(kProxysOwnCommands, is_it)) return true;
  // The proxy has shown that it knows the new name, and it asks its clients for that.
  const auto* there = session.proxy_renames ? session.proxy_renames->find(own) : nullptr;
  return there != nullptr && !here->given.empty() && iequals(here->given, there->given);
}

Request CommandNames::translate(const Session& session, const Request& request,
                                std::vector<std::string_view>& room) const {
  if (is_from_proxy(session, request.args)) {
    return is_open_to_proxy(session, request.args[0]) ? request : as_hidden(request);
  }
  const Result<Args> args = renames_.translate(request.args, room);
  if (!args) return as_hidden(request);
  if (args->data() == request.args.data()) return request;
  const Result<const catalog::Command*> command = catalog::resolve(*args);
  return {.args = *args, .command = command ? *command : nullptr};
}

Result<Args> CommandNames::translate_call(const Session& session, Args args,
                                          std::vector<std::string_view>& room) const {
  if (const auto& at_proxy = session.proxy_renames) {
    const auto own = at_proxy->own_name(args[0]);
    if (!own || renames_.find(*own) == nullptr) return at_proxy->translate(args, room);
  }
  return renames_.translate(args, room);
}

}  // namespace picket::node
