#include "node/mirror/server.hpp"

#include "common/base/text.hpp"

namespace picket::node::mirror {

void Server::send(const Words& words) {
  resp::Writer out = line_.requests();
  out.array(words.size());
  for (const std::string& word : words) out.bulk(word);
}

Result<resp::Value> Server::read() {
  line_.flush();
  uint64_t progress = line_.progress();
  for (Instant heard = strand_.loop().now();; strand_.wait()) {
    if (std::optional<resp::Value> reply = line_.take()) return std::move(*reply);
    if (!line_.failure().empty()) return fail("{}: {}", address().text(), line_.failure());
    if (std::exchange(progress, line_.progress()) != progress) heard = strand_.loop().now();
    if (strand_.loop().now() > heard + patience_) return fail("{} is silent", address().text());
  }
}

Result<resp::Value> Server::require(std::string_view what) {
  resp::Value reply = TRY(read());
  if (!is_error(reply)) return reply;
  return fail("{} refused {}: {}", address().text(), what, printable(reply.text));
}

Result<resp::Value> Server::call(const Words& words) {
  send(words);
  return require(words.front());
}

Status Server::select(int db) {
  if (std::exchange(db_, db) != db) TRY(call({"SELECT", std::to_string(db)}));
  return {};
}

Result<std::string> Server::info(const std::string& section, std::string_view field) {
  const std::string_view text = TRY(call({"INFO", section})).text;
  const std::string heading = fmt::format("\n{}:", field);
  const size_t found = text.find(heading);
  if (found == text.npos) return std::string{};
  const std::string_view rest = text.substr(found + heading.size());
  return std::string{rest.substr(0, rest.find('\r'))};
}

}  // namespace picket::node::mirror
