#include "cli/data/import_target.hpp"

#include <array>

#include "cli/remote/store.hpp"
#include "common/base/numbers.hpp"
#include "common/base/plural.hpp"
#include "common/runtime/clock.hpp"
#include "node/persist/dump.hpp"

namespace picket::cli {
namespace {

ImportTarget::OnReply must_succeed(std::string what) {
  return [what = std::move(what)](std::string_view error) -> Status {
    if (error.empty()) return {};
    return fail("the target refused {}: {}", what, error);
  };
}

Error not_empty(int db, const RemoteServer& target) {
  return fail(
      "database {} of {} has keys; empty it, or pass --merge to overwrite those of the same name",
      db, target.name());
}

}  // namespace

Result<ImportTarget> ImportTarget::open(const Endpoint& endpoint, Selection selection,
                                        bool merging) {
  ImportTarget target;
  target.server_ = TRY(RemoteServer::open(endpoint));
  target.selection_ = std::move(selection);
  target.merging_ = merging;
  TRY(target.examine_databases());
  target.evictions_at_start_ = target.evictions();
  return target;
}

Status ImportTarget::examine_databases() {
  for (int db = 0; db < kDatabaseCount; ++db) {
    if (const auto selected = server_->call({"SELECT", NumberText{db}}); !selected) {
      // A merge needs no SELECT, unless it has keys for another database.
      if (merging_ || selected.message().ends_with("DB index is out of range")) break;
      return fail("the target is neither a proxy nor a standalone node: {}", selected.message());
    }
    selected_ = db;
    database_count_ = db + 1;
    if (merging_) continue;
    occupied_[db] = TRY(server_->call({"DBSIZE"})).integer > 0;
    if (occupied_[db] && !selection_.maps_databases()) return not_empty(db, *server_);
  }
  return {};
}

Result<int> ImportTarget::claim(int db) {
  const int number = TRY(selection_.target_of(db));
  if (number >= database_count_) {
    return fail("{} offers no database {}: raise its setting `databases`, or add --db {}:N",
                server_->name(), number, db);
  }
  if (occupied_[number]) return not_empty(number, *server_);
  claimed_[db] = true;
  return number;
}

Status ImportTarget::send(int db, Args words, OnReply on_reply) {
  if (const int number = TRY(claim(db)); std::exchange(selected_, number) != number) {
    const NumberText text{number};
    TRY(require(std::array<std::string_view, 2>{"SELECT", text}, "SELECT"));
  }
  return enqueue(words, std::move(on_reply));
}

Status ImportTarget::enqueue(Args words, OnReply on_reply) {
  constexpr size_t kMostCommands = 1000;
  constexpr size_t kMostBytes = 4 << 20;
  server_->requests().bulks(words);
  unanswered_.push_back(std::move(on_reply));
  const bool full =
      unanswered_.size() >= kMostCommands || server_->requests().buffer().size() >= kMostBytes;
  return full ? settle() : Status{};
}

Status ImportTarget::require(int db, Args words, std::string what) {
  return send(db, words, must_succeed(std::move(what)));
}

Status ImportTarget::require(Args words, std::string what) {
  return enqueue(words, must_succeed(std::move(what)));
}

Status ImportTarget::restore(int db, std::string_view key, UnixMillis deadline,
                             std::string_view payload) {
  const NumberText ttl{deadline == node::kNever ? 0 : std::max<UnixMillis>(deadline, 1)};
  const std::array<std::string_view, 6> words{"RESTORE", key, ttl, payload, "REPLACE", "ABSTTL"};
  return require(db, words,
                 fmt::format("the key {} of database {}", quote(key.substr(0, 200)), db));
}

Status ImportTarget::copy(int db, const node::Entry& entry) {
  if (entry.deadline() < runtime::unix_millis()) return {};
  ++keys_copied_;
  return restore(db, entry.key(), entry.deadline(), node::dump_value(entry, /*compress=*/false));
}

Status ImportTarget::erase(int db, std::string_view key) {
  return require(db, std::array<std::string_view, 2>{"DEL", key}, "DEL");
}

Status ImportTarget::erase_if(int db, FunctionRef<bool(std::string_view key)> unwanted) {
  TRY(settle());
  RemoteStore store = TRY(RemoteStore::open(endpoint()));
  TRY(store.select(TRY(claim(db))));
  return store.scan([&](std::span<const std::string> keys) -> Status {
    for (const std::string& key : keys) {
      if (unwanted(key)) TRY(erase(db, key));
    }
    return {};
  });
}

Status ImportTarget::set_libraries(const node::feed::Libraries& wanted) {
  // Those that change go first as well, since a function may have moved to another library.
  for (const auto& [name, code] : loaded_.code_by_name) {
    const auto kept = wanted.code_by_name.find(name);
    if (kept != wanted.code_by_name.end() && kept->second == code) continue;
    TRY(require(std::array<std::string_view, 3>{"FUNCTION", "DELETE", name}, "FUNCTION DELETE"));
  }
  for (const auto& [name, code] : wanted.code_by_name) {
    if (loaded_.code_by_name[name] == code) continue;
    TRY(require(std::array<std::string_view, 4>{"FUNCTION", "LOAD", "REPLACE", code},
                "the library " + quote(name)));
  }
  loaded_ = wanted;
  return settle();
}

Status ImportTarget::settle() {
  for (; !unanswered_.empty(); unanswered_.pop_front()) {
    const resp::Value reply = TRY(server_->read());
    TRY(unanswered_.front()(is_error(reply) ? reply.text : ""));
  }
  return {};
}

/// Zero if the login may not ask.
uint64_t ImportTarget::evictions() {
  const Result<InfoFields> stats = server_->info("stats");
  return stats ? to_unsigned((*stats)["evicted_keys"]).value_or(0) : 0;
}

Status ImportTarget::check_room() {
  TRY(settle());
  const uint64_t evicted = evictions();
  if (evicted <= evictions_at_start_) return {};
  return fail("the target evicted {} meanwhile, so it may lack some: raise its maxmemory",
              counted(evicted - evictions_at_start_, "key"));
}

}  // namespace picket::cli
