#include "node/engine/claims.hpp"

#include <algorithm>

#include "common/base/numbers.hpp"
#include "node/engine/session.hpp"

namespace picket::node {
namespace {

/// What a command claims besides the keys that it names.
enum class Besides : uint8_t {
  Nothing,
  SameKeyElsewhere,
  TargetElsewhere,
  Patterns,
  Census,
  Database,
  TwoDatabases,
  EveryDatabase,
  Libraries,
  Debugged,
};

Besides judge_besides(const catalog::Command& command) {
  using catalog::Flag;
  if (command.name == "move") return Besides::SameKeyElsewhere;
  if (command.name == "copy") return Besides::TargetElsewhere;
  if (command.name == "sort" || command.name == "sort_ro") return Besides::Patterns;
  if (command.name == "flushdb") return Besides::Database;
  if (command.name == "swapdb") return Besides::TwoDatabases;
  if (command.name == "flushall") return Besides::EveryDatabase;
  if (command.name == "debug") return Besides::Debugged;
  if (command.root().name == "function" && command.has(Flag::Write)) return Besides::Libraries;
  const bool surveys = command.has(catalog::Category::Keyspace) && command.has(Flag::ReadOnly);
  return surveys && !command.has_keys() ? Besides::Census : Besides::Nothing;
}

Besides besides_of(const catalog::Command& command) {
  static const auto by_id = [] {
    std::array<Besides, catalog::kMaxCommands> table{};
    for (const catalog::Command& row : catalog::all()) table[row.id] = judge_besides(row);
    return table;
  }();
  return by_id[command.id];
}

/// The command itself refuses a word that names no database.
int database_named(std::string_view word, int otherwise) {
  const int64_t index = to_integer(word).value_or(-1);
  return index >= 0 && index < kDatabaseCount ? static_cast<int>(index) : otherwise;
}

int target_of_copy(Args args, int db) {
  for (size_t i = 3; i + 1 < args.size(); ++i) {
    if (iequals(args[i], "db")) db = database_named(args[++i], db);
  }
  return db;
}

void visit_patterns(Args args, int db, VisitClaim visit) {
  for (size_t i = 2; i + 1 < args.size(); ++i) {
    if (iequals(args[i], "store")) {
      ++i;
    } else if (iequals(args[i], "by") || iequals(args[i], "get")) {
      if (args[++i].find('*') != std::string_view::npos)
        visit({Claim::Kind::Pattern, db, args[i], true});
    }
  }
}

}  // namespace

void for_each_claim(const catalog::Command& command, Args args, int db, bool nested,
                    VisitClaim visit) {
  using enum Claim::Kind;
  const Besides besides = besides_of(command);
  const bool writes = command.flags.any(catalog::Flag::Write | catalog::Flag::MayReplicate);
  catalog::for_each_key(command, args, [&](size_t index, catalog::KeyAccess access) {
    if (!access.is_key()) return visit({Channel, 0, args[index]});
    const bool is_target = besides == Besides::TargetElsewhere && index == 2;
    visit({Key, is_target ? target_of_copy(args, db) : db, args[index], writes});
  });

  const auto whole = [&](int index) { visit({Database, index, {}, true}); };
  if (besides == Besides::SameKeyElsewhere) {
    visit({Key, database_named(args[2], db), args[1], true});
  } else if (besides == Besides::Patterns) {
    visit_patterns(args, db, visit);
  } else if (besides == Besides::Census && !nested) {
    visit({Census, db});
  } else if (besides == Besides::Census || besides == Besides::Database) {
    whole(db);
  } else if (besides == Besides::TwoDatabases) {
    whole(database_named(args[1], db));
    whole(database_named(args[2], db));
  } else if (besides == Besides::EveryDatabase || (besides == Besides::Libraries && nested)) {
    for (int index = 0; index < kDatabaseCount; ++index) whole(index);
  } else if (besides == Besides::Debugged && iequals(args[1], "object") && args.size() > 2) {
    visit({Key, db, args[2]});
  } else if (besides == Besides::Libraries ||
             (besides == Besides::Debugged &&
              (iequals(args[1], "reload") || iequals(args[1], "populate")))) {
    visit({Node, db, {}, true});
  }
}

void for_each_claim(const Call& call, VisitClaim visit) {
  const Session& session = call.session;
  if (!is_exec(call.command)) {
    return for_each_claim(call.command, call.args, session.db, call.origin != Origin::Client,
                          visit);
  }
  const Transaction& transaction = session.transaction;
  if (!transaction.open || transaction.spoiled) return;
  for (const auto& watched : session.watched) visit({Claim::Kind::Key, watched.db, watched.key});
  for (const auto& seen : transaction.expected) visit({Claim::Kind::Key, seen.db, seen.key});
  int db = session.db;
  for (const auto& [command, words] : transaction.queue) {
    if (command->name == "select") db = database_named(words.args()[1], db);
    for_each_claim(*command, words.args(), db, true, visit);
  }
}

bool claims_one_key(const Call& call) {
  return call.keys.keys.size() == 1 && besides_of(call.command) == Besides::Nothing &&
         !call.command.names_channels();
}

bool crosses_databases(const catalog::Command& command, Args args) {
  const Besides besides = besides_of(command);
  if (besides == Besides::TargetElsewhere) return target_of_copy(args, -1) != -1;
  return besides == Besides::SameKeyElsewhere || besides == Besides::TwoDatabases;
}

bool crosses_databases(const Call& call) {
  if (!is_exec(call.command)) return crosses_databases(call.command, call.args);
  const Transaction& transaction = call.session.transaction;
  return !transaction.spoiled && std::ranges::any_of(transaction.queue, [](const auto& queued) {
    return crosses_databases(*queued.command, queued.words.args());
  });
}

std::optional<Slot> slot_of_pattern(std::string_view pattern) {
  const size_t open = pattern.find('{');
  const size_t close = pattern.find('}', open);
  if (close >= pattern.find('*') || close == open + 1) return std::nullopt;
  return slot_of(pattern);
}

}  // namespace picket::node
