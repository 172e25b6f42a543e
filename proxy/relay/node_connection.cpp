#include "proxy/relay/node_connection.hpp"

#include <algorithm>

#include "common/access/acl.hpp"
#include "common/base/log.hpp"
#include "common/frontend/renaming.hpp"
#include "proxy/routing/encode.hpp"

namespace picket::proxy {
namespace {

constexpr Duration kShortestPause = 1ms;
constexpr Duration kLongestPause = 100ms;

}  // namespace

void NodeConnection::dial(const Address& address) {
  hang_up();
  address_ = address;
  wire_ = host_.connect(address, pause_, *this);
  pause_ = std::clamp(2 * pause_, kShortestPause, kLongestPause);
}

void NodeConnection::hang_up() {
  wire_.reset();
  output_ = nullptr;
  scanner_ = {};
  logged_in_ = false;
}

void NodeConnection::break_off(std::string_view cause) {
  if (cause != last_failure_) log::debug("lost the connection to {}: {}", address_.text(), cause);
  last_failure_ = cause;
  hang_up();
  on_broken();
}

void NodeConnection::flush_output() {
  if (is_connected()) wire_->flush();
}

void NodeConnection::on_connected() {
  output_ = &wire_->output();
  auto [user, password] = access::peer_login(settings_);
  if (user.empty()) user = "default";
  const std::string_view version = protocol_ == Protocol::Resp3 ? "3" : "2";
  resp::Writer out{*output_};
  if (password.empty()) {
    out.bulks({"HELLO", version, "SETNAME", frontend::kProxyClientName});
  } else {
    out.bulks({"HELLO", version, "AUTH", user, password, "SETNAME", frontend::kProxyClientName});
  }
  state_renames();
  greet();
  flush_output();
}

/// Scripts run at the node, and must obey this proxy's lines there.
void NodeConnection::state_renames() {
  const catalog::Renames renames = frontend::renames_of(settings_);
  renames_unanswered_ = !renames.empty();
  if (renames.empty()) return;
  std::vector<std::string_view> words{"PICKET", "RENAMES"};
  for (const auto& [own, given] : renames.entries()) words.insert(words.end(), {own, given});
  resp::Writer{output()}.bulks(words);
}

void NodeConnection::on_input() {
  active_ = true;
  while (is_connected()) {
    const std::string_view input = wire_->input();
    const Result<size_t> size = scanner_.scan(input);
    if (!size) return break_off(size.message());
    if (*size == 0) return;
    wire_->consume(*size);
    const std::string_view reply = input.substr(0, *size);
    if (logged_in_) [[likely]] {
      // A node of an older version refuses them, and serves all the same.
      if (!std::exchange(renames_unanswered_, false)) on_reply(reply);
    } else if (is_error(reply)) {
      break_off(fmt::format("it refused the proxy's login: {}", line_of(reply)));
    } else {
      logged_in_ = true;
    }
  }
}

}  // namespace picket::proxy
