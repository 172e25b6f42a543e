#include "common/frontend/client_filter.hpp"
#include "common/frontend/limits.hpp"
#include "common/frontend/reply_switch.hpp"
#include "tests/support/catch.hpp"

namespace picket::frontend {

using Words = std::vector<std::string_view>;

TEST_CASE("protected mode keeps other hosts out until there is a password") {
  access::Acl acl;
  Settings settings;
  CHECK(check_protected_mode(settings, acl, "127.0.0.1").ok());
  CHECK(check_protected_mode(settings, acl, "::1").ok());
  CHECK(check_protected_mode(settings, acl, "192.0.2.1").message().starts_with("DENIED"));
  settings.protected_mode = false;
  CHECK(check_protected_mode(settings, acl, "192.0.2.1").ok());

  settings.protected_mode = true;
  REQUIRE(acl.set_user("default", Words{">pw"}).ok());
  CHECK(check_protected_mode(settings, acl, "192.0.2.1").ok());
}

TEST_CASE("a connection's limits rise when it authenticates, and follow the settings") {
  Settings settings;
  access::ClientIdentity client;
  const Limits proxy{ProcessRole::Proxy, settings, client};
  const Limits sentinel{ProcessRole::Sentinel, settings, client};
  constexpr size_t kMore = Limits::kBufferBeforeAuth + 1;
  CHECK_FALSE(proxy.check_input(kMore).ok());
  CHECK_FALSE(proxy.check_output(kMore, false).ok());
  CHECK_FALSE(sentinel.check_output(kMore, false).ok());

  client.authenticated = true;
  CHECK(proxy.check_input(kMore).ok());
  CHECK(proxy.check_output(kMore, false).ok());
  CHECK_FALSE(proxy.check_output(Limits::kProxyOutput + 1, false).ok());
  CHECK_FALSE(sentinel.check_input(kMore).ok());

  settings.client_output_buffer_limit.pubsub.hard = 10;
  CHECK_FALSE(proxy.check_output(11, true).ok());
  CHECK(proxy.check_output(11, false).ok());
  CHECK(sentinel.check_output(11, true).ok());
}

TEST_CASE("the soft output limit counts only an unbroken time over it") {
  Settings settings;
  settings.client_output_buffer_limit.normal = {.soft = 10, .soft_period = 5s};
  const access::ClientIdentity client{1, access::Acl{}};
  Limits limits{ProcessRole::Node, settings, client};
  const Instant start;
  CHECK(limits.check_lasting_output(11, false, start).ok());
  CHECK(limits.check_lasting_output(10, false, start + 4s).ok());
  CHECK(limits.check_lasting_output(11, false, start + 6s).ok());
  CHECK(limits.check_lasting_output(11, false, start + 11s).ok());
  CHECK_FALSE(limits.check_lasting_output(11, false, start + 12s).ok());
}

TEST_CASE("CLIENT REPLY SKIP mutes itself and one more request, unless replies are off") {
  ReplySwitch replies;
  const auto send = [&replies](std::string_view choice = {}) {
    if (!choice.empty()) REQUIRE(replies.choose(choice).ok());
    const char seen = replies.is_muted() ? '-' : '+';
    replies.next_request();
    return seen;
  };
  CHECK(std::string{send("SKIP"), send(), send()} == "--+");
  CHECK(std::string{send("off"), send("skip"), send(), send(), send("on"), send()} == "----++");
}

TEST_CASE("CLIENT KILL spares its sender, except by address alone or with SKIPME NO") {
  const access::Acl acl;
  const access::ClientIdentity sender{7, acl};
  const auto kills_sender = [&](const Words& words) {
    return ClientFilter::for_kill(words, acl, sender.id)
        ->matches({sender, {"a", 1}, {"b", 2}, "N"});
  };
  CHECK(kills_sender({"client", "kill", "a:1"}));
  CHECK_FALSE(kills_sender({"client", "kill", "addr", "a:1"}));
  CHECK(kills_sender({"client", "kill", "LADDR", "b:2", "SkipMe", "NO", "user", "default"}));
  CHECK_FALSE(kills_sender({"client", "kill", "skipme", "no", "type", "pubsub"}));
}

}  // namespace picket::frontend
