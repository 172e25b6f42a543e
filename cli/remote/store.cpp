#include "cli/remote/store.hpp"

#include "common/base/numbers.hpp"
#include "common/base/text.hpp"
#include "common/runtime/clock.hpp"
#include "node/persist/dump.hpp"

namespace picket::cli {

Result<RemoteStore> RemoteStore::open(const Endpoint& any, std::optional<Layout> layout) {
  RemoteStore store;
  store.entrance_ = TRY(RemoteServer::open(any));
  store.layout_ = layout ? std::move(*layout) : TRY(Layout::discover(*store.entrance_));
  for (const Address& address : store.layout_.servers) {
    RemoteServer& server = *store.servers_.emplace_back(TRY(RemoteServer::open(any.at(address))));
    const InfoFields info = TRY(server.info("server"));
    const std::string_view version = info["redis_version"];
    if (to_integer(version.substr(0, version.find('.'))) < 7) store.exact_deadlines_ = false;
  }
  return store;
}

Status RemoteStore::check_layout() {
  if (!layout_.half_moved.empty()) {
    return fail("slot {} of {} is half moved; try again when the move has ended",
                layout_.half_moved[0], name());
  }
  if (TRY(Layout::discover(*entrance_)) == layout_) return {};
  return fail("slots of {} changed owner meanwhile", name());
}

Result<std::set<int>> RemoteStore::databases() {
  // A proxy's INFO leaves out a shard that is slow to answer.
  std::set<int> found;
  for (int db = 0; db < kDatabaseCount; ++db) {
    TRY(select(db));
    if (!db_) break;
    found.insert(db);
  }
  for (const auto& server : servers_) {
    const InfoFields info = TRY(server->info("keyspace"));
    for (const auto& [field, counts] : info.fields) {
      if (!field.starts_with("db")) continue;
      if (const auto db = to_integer(field.substr(2))) found.insert(static_cast<int>(*db));
    }
  }
  return found;
}

Result<std::vector<std::set<std::string>>> RemoteStore::libraries() {
  std::vector<std::set<std::string>> found;
  for (const auto& server : servers_) {
    std::set<std::string>& sources = found.emplace_back();
    server->requests().bulks({"FUNCTION", "DUMP"});
    const resp::Value reply = TRY(server->read());
    if (is_error(reply) && reply.text.starts_with("ERR unknown command")) continue;
    if (is_error(reply)) return server->refusal("FUNCTION DUMP", reply);
    for (std::string& code : TRY(node::restore_libraries(reply.text))) {
      sources.insert(std::move(code));
    }
  }
  return found;
}

Status RemoteStore::select(int db) {
  db_ = db;
  for (const auto& server : servers_) {
    if (!TRY(server->select(db))) db_.reset();
  }
  return {};
}

Status RemoteStore::scan(VisitKeys visit) {
  if (!db_) return {};
  for (const auto& server : servers_) TRY(scan_server(*server, visit));
  return {};
}

Status RemoteStore::scan_server(RemoteServer& server, VisitKeys visit) {
  std::string cursor = "0";
  do {
    const resp::Value reply = TRY(server.call({"SCAN", cursor, "COUNT", "1000"}));
    if (reply.elements.size() != 2) return fail("{} gave an unknown reply to SCAN", server.name());
    cursor = reply.elements[0].text;
    std::vector<std::string> keys;
    for (const resp::Value& key : reply.elements[1].elements) {
      // No client can reach a key that a move has left behind.
      if (owner_of(key.text) == &server) keys.emplace_back(key.text);
    }
    for (size_t done = 0; done < keys.size(); done += kBatch) {
      TRY(visit(std::span{keys}.subspan(done, std::min(kBatch, keys.size() - done))));
    }
  } while (cursor != "0");
  return {};
}

RemoteServer* RemoteStore::owner_of(std::string_view key) const {
  const std::optional<size_t> index = db_ ? layout_.owner(*db_, slot_of(key)) : std::nullopt;
  return index ? servers_[*index].get() : nullptr;
}

void RemoteStore::ask_for_value(std::string_view key) {
  const RemoteServer* server = owner_of(key);
  if (server == nullptr) return;
  server->requests().bulks({exact_deadlines_ ? "PEXPIRETIME" : "PTTL", key});
  server->requests().bulks({"DUMP", key});
}

Result<RemoteStore::Dumped> RemoteStore::read_value(std::string_view key) {
  RemoteServer* server = owner_of(key);
  if (server == nullptr) return Dumped{};
  const resp::Value time = TRY(server->read());
  if (is_error(time)) return server->refusal("the deadline of " + quote(key), time);
  const UnixMillis origin = exact_deadlines_ ? 0 : runtime::unix_millis();
  const UnixMillis deadline = time.integer < 0 ? node::kNever : origin + time.integer;
  const resp::Value value = TRY(server->read());
  if (is_error(value)) return server->refusal("DUMP " + quote(key), value);
  return Dumped{std::string{value.text}, deadline};
}

void RemoteStore::ask_if_present(std::string_view key) {
  if (const RemoteServer* server = owner_of(key)) server->requests().bulks({"PTTL", key});
}

Result<bool> RemoteStore::read_presence(std::string_view key) {
  RemoteServer* server = owner_of(key);
  if (server == nullptr) return false;
  const resp::Value time = TRY(server->read());
  if (is_error(time)) return server->refusal("PTTL " + quote(key), time);
  return time.integer != -2;
}

}  // namespace picket::cli
