#include "node/txn/workbench.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "common/base/log.hpp"
#include "common/base/numbers.hpp"
#include "node/commands/containers/common.hpp"
#include "node/engine/draft.hpp"
#include "node/persist/dump.hpp"

namespace picket::node::txn {
namespace {

using Kind = Operation::Kind;
using Name = std::pair<int, std::string>;

std::vector<std::string_view> views_of(const Operation& operation) {
  return {operation.words.begin(), operation.words.end()};
}

}  // namespace

Error too_many_bytes() {
  return fail("ERR the transaction across shards is larger than transaction-max-bytes");
}

Workbench::Workbench(Engine& engine) : engine_(engine) {
  session_.scope = Session::Scope::Step;
  session_.identity.user = std::make_shared<access::User>("");
}

Status Workbench::check(const Operation& operation) {
  const auto is_database = [](int db) { return db >= 0 && db < kDatabaseCount; };
  if (operation.words.empty() || operation.kind > Kind::Check || !is_database(operation.db) ||
      !std::ranges::all_of(operation.values, is_database, &Value::db) ||
      (operation.kind == Kind::Check && operation.words.size() != 2)) {
    return fail("ERR a step of the transaction makes no sense");
  }
  const catalog::Command& command = *TRY(catalog::resolve(views_of(operation)));
  if (runs_script(command) ||
      command.flags.any(catalog::Flag::NeverQueued | catalog::Flag::NoMulti))
    return fail("ERR Command not allowed inside a transaction");
  return {};
}

void Workbench::for_each_claim(const Operation& operation, VisitClaim visit) {
  for (const Value& value : operation.values) {
    if (operation.kind != Kind::Compute || value.form == Value::Form::InPlace)
      visit({Claim::Kind::Key, value.db, value.key});
  }
  if (operation.kind == Kind::Compute || !operation.values.empty()) return;
  const std::vector<std::string_view> words = views_of(operation);
  node::for_each_claim(*catalog::identify(words), words, operation.db, true, visit);
}

Status Workbench::admit(const Operation& operation) {
  using catalog::Flag;
  const std::vector<std::string_view> words = views_of(operation);
  session_.db = operation.db;
  Call call{session_, *catalog::identify(words), words};
  if (engine_.holds().stops(call)) return fail("TRYAGAIN this node takes no commands just now");
  if (call.flags.has(Flag::Write)) {
    call.flags = call.flags.without(Flag::Write | Flag::DenyOom);
    if (operation.needs_copies) call.flags |= Flag::Write;
    if (operation.needs_memory) call.flags |= Flag::DenyOom;
  }
  if (!operation.rules.empty() && operation.rules != rules_) {
    session_.identity.user =
        std::make_shared<access::User>(TRY(access::User::parse(operation.rules)));
    rules_ = operation.rules;
  }
  for (const GuardStage stage : {GuardStage::Placement, GuardStage::Memory, GuardStage::Storage}) {
    TRY(engine_.guards().admit_at(stage, call));
  }
  return {};
}

Result<Outcome> Workbench::run(const Operation& operation, Draft& draft) {
  for_each_claim(operation, [&draft](const Claim& claim) { draft.show(claim); });
  switch (operation.kind) {
    case Kind::Run:
      return run_command(operation, true);
    case Kind::Try:
    case Kind::Compute:
      return compute(operation);
    case Kind::Fetch:
    case Kind::Peek:
      return fetch(operation);
    case Kind::FetchAll:
      return fetch_all(operation.db);
    case Kind::Put:
      for (const Value& value : operation.values) TRY(put(value, draft));
      return Outcome{};
    case Kind::Check:
      break;
  }
  KeyVersions& versions = engine_.watches().versions;
  const bool holds = versions.is_unchanged(operation.db, operation.words[1], operation.version);
  return Outcome{holds ? "+OK\r\n" : ""};
}

Outcome Workbench::run_command(const Operation& operation, bool is_observed) {
  const std::vector<std::string_view> words = views_of(operation);
  session_.db = operation.db;
  session_.identity.protocol = operation.protocol;
  resp::Writer& reply = session_.reply;
  reply.set_protocol(operation.protocol);
  Runner& runner = engine_.runner();
  CallObserver* observer = std::exchange(runner.observer, is_observed ? runner.observer : nullptr);
  const Status outcome =
      runner.run({session_, *catalog::identify(words), words, Origin::Transaction}, reply);
  runner.observer = observer;
  if (!outcome) reply.error(outcome.message());
  Outcome result{std::string{output_.view()}};
  output_.clear();
  output_.recycle(64 << 10);
  return result;
}

/// The command runs here as it would on one shard, among copies of the other shards' keys. So every
/// option, error and reply is the same, and a new command needs no code of its own.
Result<Outcome> Workbench::compute(const Operation& operation) {
  Draft scratch{keyspace_, engine_.stream(), engine_.changes()};
  scratch.begin();
  std::set<Name> known;
  Status stored;
  for (const Value& value : operation.values) {
    known.emplace(value.db, value.key);
    if (stored && value.form != Value::Form::InPlace) stored = store(value);
  }
  scratch.announcements.clear();

  std::vector<Value> lacking;
  const auto note = [&](int db, std::string_view key) {
    if (known.emplace(db, key).second) lacking.push_back({db, std::string{key}});
  };
  const FunctionRef<void(int, std::string_view)> on_look{note};
  const bool computes = operation.kind == Kind::Compute;
  if (computes) keyspace_.on_look = &on_look;
  Outcome outcome = stored ? run_command(operation, computes) : Outcome{};
  keyspace_.on_look = nullptr;

  std::map<Name, std::vector<Announcement>> news;
  for (Announcement& one : std::exchange(scratch.announcements, {})) {
    if (computes && lacking.empty()) news[{one.db, one.key}].push_back(std::move(one));
  }
  for (auto& [name, announcements] : news) {
    if (std::ranges::count(announcements, Announcement::Kind::Change, &Announcement::kind) == 0)
      continue;
    const auto& [db, key] = name;
    outcome.values.push_back(value_of(db, key, keyspace_.db(db).peek(key)));
    outcome.values.back().announcements = std::move(announcements);
  }
  scratch.drop();
  TRY(std::move(stored));
  return lacking.empty() ? std::move(outcome) : Outcome{{}, std::move(lacking), true};
}

Outcome Workbench::fetch(const Operation& operation) {
  Outcome outcome;
  keyspace_.counts_hits = false;
  // That event depends on the type of what is overwritten.
  const bool sends_all = operation.kind == Kind::Fetch ||
                         (engine_.settings().notify_keyspace_events & notify::kTypeChanged) != 0;
  for (const Value& wanted : operation.values) {
    Database& db = keyspace_.db(wanted.db);
    const Entry* entry = operation.kind == Kind::Fetch ? db.find(wanted.key) : db.peek(wanted.key);
    outcome.values.push_back(
        sends_all || entry == nullptr
            ? value_of(wanted.db, wanted.key, entry)
            : Value{wanted.db, wanted.key, Value::Form::Unseen, {}, entry->deadline()});
  }
  return outcome;
}

Result<Outcome> Workbench::fetch_all(int index) {
  Outcome outcome;
  Database& db = keyspace_.db(index);
  size_t bytes = 0;
  Cursor cursor = 0;
  do {
    cursor = db.scan(cursor, [&](const Entry& entry) {
      if (db.is_expired(entry)) return;
      bytes += outcome.values.emplace_back(value_of(index, entry.key(), &entry)).dump.size();
    });
    if (bytes > engine_.settings().transaction_max_bytes) return too_many_bytes();
  } while (cursor != 0);
  return outcome;
}

Value Workbench::value_of(int db, std::string_view key, const Entry* entry) const {
  if (entry == nullptr) return {db, std::string{key}};
  return {db, std::string{key}, Value::Form::Dumped, dump_value(*entry, false), entry->deadline()};
}

Status Workbench::store(const Value& value) {
  Database& db = keyspace_.db(value.db);
  if (value.form == Value::Form::Dumped) {
    db.put(TRY(restore_value(value.dump, value.key, value.deadline,
                             container_limits(engine_.settings()))));
  } else if (value.form == Value::Form::Unseen) {
    db.set(value.key, "", value.deadline);
  } else {
    db.erase(value.key);
  }
  keyspace_.end_command();
  return {};
}

Status Workbench::put(const Value& value, Draft& draft) {
  // The key may turn out to have expired, which is news of its own.
  keyspace_.db(value.db).peek(value.key);
  const size_t told = draft.announcements.size();
  TRY(store(value));
  draft.announcements.resize(told);
  for (Announcement announcement : value.announcements) {
    announcement.db = value.db;
    draft.announcements.push_back(std::move(announcement));
  }
  const NumberText deadline{value.deadline == kNever ? 0 : value.deadline};
  const std::array<std::string_view, 2> erase{"DEL", value.key};
  const std::array<std::string_view, 6> restore{"RESTORE",  value.key, deadline,
                                                value.dump, "REPLACE", "ABSTTL"};
  engine_.stream().append(value.db,
                          value.form == Value::Form::Dumped ? Args{restore} : Args{erase});
  return {};
}

void Workbench::replay(std::string_view effects, int last_db) {
  keyspace_.expiry = Expiry::Ignore;
  session_.db = 0;
  resp::RequestParser parser;
  std::vector<std::string_view> words;
  for (std::string_view rest = effects; !rest.empty(); words.clear()) {
    const Result<size_t> size = parser.parse(rest, words, {.max_bulk = INT64_MAX / 2});
    const catalog::Command* command = size && *size > 0 ? catalog::identify(words) : nullptr;
    INVARIANT(command != nullptr);
    rest.remove_prefix(*size);
    const Status outcome =
        engine_.runner().run({session_, *command, words, Origin::Stream}, session_.reply);
    if (!outcome) log::error("a prepared {} failed: {}", command->name, outcome.message());
    output_.clear();
  }
  EffectStream::Effects copy{.db = last_db};
  copy.bytes.append(effects);
  engine_.stream().append(copy);
}

}  // namespace picket::node::txn
