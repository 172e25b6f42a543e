// The ACL command.

#include <algorithm>

#include "common/access/client.hpp"
#include "common/access/foreign_names.hpp"
#include "common/base/numbers.hpp"
#include "common/catalog/describe.hpp"

namespace picket::access {
namespace {

Status confirm(Status status, const Caller& caller) {
  if (status) caller.reply.ok();
  return status;
}

Status acl_cat(const Caller& caller, Args args) {
  if (args.size() > 3) return catalog::wrong_usage(args);
  if (args.size() == 2) {
    caller.reply.bulks(catalog::category_names());
    return {};
  }
  const auto category = find_category(args[2]);
  if (!category) return fail("ERR Unknown category '{}'", args[2].substr(0, 128));
  std::vector<std::string_view> names;
  for (const auto& command : catalog::all()) {
    if (command.has(*category)) names.push_back(command.name);
  }
  caller.reply.bulks(names);
  return {};
}

Status acl_deluser(const Caller& caller, Args names) {
  if (std::find(names.begin(), names.end(), "default") != names.end()) {
    return fail("ERR The 'default' user cannot be removed");
  }
  int64_t removed = 0;
  for (const auto name : names) removed += caller.acl.remove_user(name) ? 1 : 0;
  caller.reply.integer(removed);
  return {};
}

Status dry_run_sentinel(const Caller& caller, const User& user, const std::string& subcommand) {
  const std::string name = "sentinel|" + subcommand;
  if (!is_foreign_command(name)) return fail("ERR Command 'sentinel' not found");
  if (user.allows_sentinel(subcommand)) return confirm({}, caller);
  caller.reply.bulk(
      fmt::format("User {} has no permissions to run the '{}' command", user.name(), name));
  return {};
}

std::string refused_action(Denial denial, const catalog::Command& command, Args request) {
  using enum Denial::Reason;
  const std::string_view object = request[denial.index];
  if (denial.reason == Command) return fmt::format("run the '{}' command", command.name);
  if (denial.reason == Database) return fmt::format("access database {}", object);
  return fmt::format("access the '{}' {}", object, denial.reason == Key ? "key" : "channel");
}

Status acl_dryrun(const Caller& caller, Args args) {
  const auto user = caller.acl.find(args[2]);
  if (!user) return fail("ERR User '{}' not found", args[2]);
  const Args request = args.subspan(3);
  if (request.size() > 1 && iequals(request[0], "sentinel")) {
    return dry_run_sentinel(caller, *user, to_lower(request[1]));
  }
  const auto* command = catalog::identify(request);
  if (command == nullptr) return fail("ERR Command '{}' not found", request[0]);
  if (!command->accepts(request.size())) return catalog::wrong_arity(*command);

  const auto denial = user->check(*command, request, caller.db);
  if (!denial) return confirm({}, caller);
  const std::string action = refused_action(*denial, *command, request);
  caller.reply.bulk(fmt::format("User {} has no permissions to {}", user->name(), action));
  return {};
}

Status acl_genpass(const Caller& caller, Args args) {
  if (args.size() > 3) return catalog::wrong_usage(args);
  const auto bits = to_integer(args.size() == 3 ? args[2] : "256");
  if (!bits) return fail("ERR value is not an integer or out of range");
  if (*bits <= 0 || *bits > 4096) {
    return fail(
        "ERR ACL GENPASS argument must be the number of bits for the output password, a positive "
        "number up to 4096");
  }
  caller.reply.bulk(TRY(generate_password((*bits + 3) / 4)));
  return {};
}

Status acl_log(const Caller& caller, Args args) {
  if (args.size() > 3) return catalog::wrong_usage(args);
  if (args.size() == 3 && iequals(args[2], "reset")) {
    caller.acl.log().clear();
    return confirm({}, caller);
  }
  const auto count = to_integer(args.size() == 3 ? args[2] : "10");
  if (!count) return fail("ERR value is not an integer or out of range");
  caller.acl.log().write(std::max<int64_t>(*count, 0), caller.now, caller.reply);
  return {};
}

}  // namespace

bool changes_users(const catalog::Command& command) {
  return command.name == "acl|setuser" || command.name == "acl|deluser" ||
         command.name == "acl|load";
}

Status acl_command(const Caller& caller, Args args) {
  const std::string subcommand = to_lower(args[1]);
  if (subcommand == "cat") return acl_cat(caller, args);
  if (subcommand == "deluser") return acl_deluser(caller, args.subspan(2));
  if (subcommand == "dryrun") return acl_dryrun(caller, args);
  if (subcommand == "genpass") return acl_genpass(caller, args);
  if (subcommand == "load") return confirm(caller.acl.load(), caller);
  if (subcommand == "log") return acl_log(caller, args);
  if (subcommand == "save") return confirm(caller.acl.save(), caller);
  if (subcommand == "setuser")
    return confirm(caller.acl.set_user(args[2], args.subspan(3)), caller);

  resp::Writer& reply = caller.reply;
  if (subcommand == "getuser") {
    const auto user = caller.acl.find(args[2]);
    user ? user->describe(reply) : reply.null();
  } else if (subcommand == "list" || subcommand == "users") {
    const auto users = caller.acl.users();
    reply.array(users.size());
    for (const User& user : users) reply.bulk(subcommand == "list" ? user.line() : user.name());
  } else if (subcommand == "whoami") {
    reply.bulk(caller.client.user->name());
  } else {
    catalog::write_help(*catalog::find("acl"), reply);
  }
  return {};
}

}  // namespace picket::access
