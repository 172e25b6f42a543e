#include "cli/remote/server.hpp"

#include "common/base/numbers.hpp"
#include "common/base/text.hpp"
#include "common/runtime/tls/keys.hpp"

namespace picket::cli {

InfoFields InfoFields::parse(std::string_view text) {
  InfoFields info;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find("\r\n"));
    text.remove_prefix(std::min(line.size() + 2, text.size()));
    const size_t colon = line.find(':');
    if (colon != line.npos) info.fields.emplace(line.substr(0, colon), line.substr(colon + 1));
  }
  return info;
}

std::string_view InfoFields::operator[](std::string_view name) const {
  const auto found = fields.find(name);
  return found != fields.end() ? found->second : std::string_view{};
}

Result<std::unique_ptr<RemoteServer>> RemoteServer::open(const Endpoint& endpoint) {
  std::unique_ptr<RemoteServer> server{new RemoteServer{endpoint}};
  if (!endpoint.tls) runtime::tls::dial_plainly(endpoint.address);
  const auto attempt = [&client = server->client_, &endpoint]() -> Status {
    TRY(client.connect(endpoint.address));
    if (const auto& [user, password, may_be_needless] = endpoint.login; !password.empty()) {
      Result<resp::Value> accepted =
          user.empty() ? client.call({"AUTH", password}) : client.call({"AUTH", user, password});
      if (!accepted && !may_be_needless) return accepted.take_error();
    }
    TRY(client.call({"PING"}));
    return {};
  };
  const Status connected = attempt();
  if (!connected) return fail("cannot use {}: {}", server->name(), connected.message());
  return server;
}

Result<resp::Value> RemoteServer::read() {
  Result<resp::Value> reply = client_.read();
  if (!reply) return fail("lost {}: {}", name(), reply.message());
  return reply;
}

Result<resp::Value> RemoteServer::call(std::initializer_list<std::string_view> words) {
  requests().bulks(words);
  resp::Value reply = TRY(read());
  if (is_error(reply)) return refusal(*words.begin(), reply);
  return reply;
}

Result<InfoFields> RemoteServer::info(std::string_view section) {
  return InfoFields::parse(TRY(call({"INFO", section})).text);
}

Result<bool> RemoteServer::select(int db) {
  if (db == db_) return true;
  requests().bulks({"SELECT", NumberText{db}});
  const resp::Value reply = TRY(read());
  if (reply.text.starts_with("ERR DB index is out of range") ||
      reply.text.starts_with("ERR SELECT is not allowed in cluster mode")) {
    return false;
  }
  if (is_error(reply)) return refusal("SELECT", reply);
  db_ = db;
  return true;
}

Error RemoteServer::refusal(std::string_view command, const resp::Value& reply) const {
  return fail("{} refused {}: {}", name(), command, printable(reply.text));
}

}  // namespace picket::cli
