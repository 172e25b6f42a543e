#include "node/server/migrate_command.hpp"

#include <vector>

#include "node/commands/arguments.hpp"
#include "node/persist/dump.hpp"
#include "node/server/blocking_client.hpp"

namespace picket::node {
namespace {

struct MigrateOptions {
  Address target;
  int64_t db = 0;
  Millis timeout{0};
  bool copy = false;
  bool replace = false;
  std::vector<std::string_view> login;
  std::vector<std::string_view> keys;
};

Result<MigrateOptions> parse_migration(Args args) {
  MigrateOptions parsed{.keys = {args[3]}};
  for (Options options{args.subspan(6)}; options.more();) {
    if (options.take("copy")) {
      parsed.copy = true;
    } else if (options.take("replace")) {
      parsed.replace = true;
    } else if (options.take("auth", 1)) {
      parsed.login = {"AUTH", options.next()};
    } else if (options.take("auth2", 2)) {
      parsed.login = {"AUTH", options.next(), options.next()};
    } else if (options.take("keys")) {
      if (!args[3].empty()) {
        return fail(
            "ERR When using MIGRATE KEYS option, the key argument must be set to the empty string");
      }
      parsed.keys.assign(options.rest().begin(), options.rest().end());
      break;
    } else {
      return syntax_error();
    }
  }
  const int64_t timeout = TRY(parse_integer(args[5]));
  parsed.timeout = Millis{timeout > 0 ? std::min<int64_t>(timeout, INT32_MAX) : 1000};
  parsed.db = TRY(parse_integer(args[4]));
  // A port that is none fails to connect, as in Redis.
  const int64_t port = to_integer(args[2]).value_or(0);
  parsed.target = {std::string{args[1]},
                   static_cast<uint16_t>(port > 0 && port <= UINT16_MAX ? port : 0)};
  return parsed;
}

/// The target's error, or nothing if it accepted the next request.
Result<std::string> read_refusal(BlockingClient& target) {
  const Result<resp::Value> reply = target.read();
  if (!reply) return fail("IOERR error or timeout reading to target instance");
  if (reply->type != resp::Value::Type::Error) return std::string{};
  return "ERR Target instance replied with error: " + std::string{reply->text};
}

Status prepare_target(BlockingClient& target, Args request) {
  target.requests().bulks(request);
  const std::string refusal = TRY(read_refusal(target));
  if (!refusal.empty()) return fail(refusal);
  return {};
}

void send_key(Context& ctx, BlockingClient& target, const Entry& entry, bool replace) {
  const NumberText ttl{entry.has_deadline() ? std::max<int64_t>(entry.deadline() - ctx.now(), 1)
                                            : 0};
  const std::string payload = dump_value(entry, ctx.settings.rdbcompression);
  const std::array<std::string_view, 5> words{"RESTORE", entry.key(), ttl, payload, "REPLACE"};
  target.requests().bulks(Args{words}.first(replace ? 5 : 4));
}

/// As in Redis, the node serves nobody else meanwhile, which is what makes the move atomic.
Status migrate(Context& ctx, Args args) {
  MigrateOptions migration = TRY(parse_migration(args));
  std::erase_if(migration.keys, [&](std::string_view key) { return ctx.db.peek(key) == nullptr; });
  if (migration.keys.empty()) {
    ctx.reply.simple("NOKEY");
    return {};
  }

  BlockingClient target{migration.timeout};
  if (!target.connect(migration.target))
    return fail("IOERR error or timeout connecting to the client");
  if (!migration.login.empty()) TRY(prepare_target(target, migration.login));
  const NumberText db{migration.db};
  TRY(prepare_target(target, std::array<std::string_view, 2>{"SELECT", db}));
  for (const std::string_view key : migration.keys) {
    send_key(ctx, target, *ctx.db.peek(key), migration.replace);
  }

  std::string first_refusal;
  for (const std::string_view key : migration.keys) {
    const std::string refusal = TRY(read_refusal(target));
    if (first_refusal.empty()) first_refusal = refusal;
    if (!refusal.empty() || migration.copy || !ctx.db.erase(key)) continue;
    ctx.replicate_as({"DEL", key});
    ctx.changed(notify::kGeneric, "del", key);
  }
  if (!first_refusal.empty()) return fail(first_refusal);
  ctx.reply.ok();
  return {};
}

}  // namespace

void add_migrate_command(Registry& registry) { registry.add("migrate", migrate); }

}  // namespace picket::node
