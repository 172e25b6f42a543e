#include "common/base/log.hpp"
#include "common/configuration/adopter.hpp"
#include "common/configuration/draft.hpp"
#include "common/settings/secrets.hpp"
#include "tests/support/catch.hpp"

namespace picket::configuration {
namespace {

using Rules = std::vector<std::string_view>;

/// A node whose ACL file defines the user "filed", and the cluster's document.
struct OneNode {
  OneNode() {
    log::set_level(log::Level::Off);
    const auto read = [](const std::string&) -> Result<std::string> {
      return "user filed on >old";
    };
    REQUIRE(acl.configure(settings, {read}).ok());
  }

  void commit(FunctionRef<Status(Draft&)> edit) {
    Draft draft{held, false};
    REQUIRE(edit(draft).ok());
    const topology::Configure request = draft.request(1, "test", 0);
    held = {request.change.version, request.settings, request.users};
    adopter.adopt(held);
  }
  void delete_user(std::string_view name) {
    commit([&](Draft& draft) -> Status {
      TRY(draft.delete_users(Rules{name}, acl));
      return {};
    });
  }

  Settings settings{.aclfile = "users", .masterauth = "peer", .maxmemory = 7};
  access::Acl acl;
  Adopter adopter{settings, acl, [](const Settings&) { return Status{}; }};
  topology::Configuration held;
};

}  // namespace

TEST_CASE_METHOD(OneNode, "the cluster's value wins over a flag until it is unset") {
  commit([](Draft& draft) { return draft.set("MaxMemory", "1kb"); });
  CHECK(settings.maxmemory == 1024);
  commit([](Draft& draft) { return draft.unset("maxmemory"); });
  CHECK(settings.maxmemory == 7);
  CHECK(adopter.adoption() == topology::Adoption{2});
}

TEST_CASE("the cluster takes no secret, and nothing that belongs to one process") {
  const std::string name = GENERATE("requirepass", "masterauth", "cluster-secret", "port", "user",
                                    "tls-cert-file", "replica-priority", "availability-zone", "hz");
  CHECK(!Draft{{}, false}.set(name, "1").ok());
}

TEST_CASE_METHOD(OneNode, "no ACL file brings back a user that the cluster has deleted") {
  delete_user("filed");
  std::vector<std::string> names;
  while (names.size() < Draft::kMaxDeletedUsers) names.push_back(std::to_string(names.size()));
  delete_user("early");
  commit([&](Draft& draft) -> Status {
    TRY(draft.delete_users(Rules{names.begin(), names.end()}, acl));
    return {};
  });
  CHECK(held.users.size() == Draft::kMaxDeletedUsers + 1);
  REQUIRE(acl.load().ok());
  CHECK(acl.find("filed") == nullptr);
}

TEST_CASE_METHOD(OneNode, "ACL LOAD leaves the cluster's users and their clients alone") {
  commit([&](Draft& draft) { return draft.set_user("app", Rules{"on", ">new"}, acl, false); });
  const auto user = acl.find("app");
  REQUIRE(acl.load().ok());
  CHECK(user->accepts("new"));
}

TEST_CASE_METHOD(OneNode, "without a cluster-secret a node keeps its peers' login") {
  commit([&](Draft& draft) { return draft.set_user("default", Rules{">new"}, acl, false); });
  CHECK(acl.default_user()->accepts("new"));
  CHECK(acl.default_user()->accepts("peer"));
  CHECK(!acl.default_user()->accepts("other"));
  commit([&](Draft& draft) { return draft.set_user("default", Rules{"off"}, acl, false); });
  CHECK(acl.default_user()->accepts("peer"));
  CHECK(adopter.adoption().differences.size() == 1);
}

TEST_CASE("two processes accept each other at every stage of a rotation") {
  const access::Secret before{"old"};
  const access::Secret during{"new", "old"};
  const access::Secret after{"new"};
  for (const access::Secret& other : {before, during, after}) {
    CHECK(during.accepts(other.proof()));
    CHECK(other.accepts(during.proof()));
  }
  CHECK(!after.accepts(before.proof()));
  CHECK(!during.accepts(""));
  CHECK(!during.accepts(access::Secret{"wrong", "worse"}.proof()));
}

TEST_CASE("a secret's file counts once it stands still, and the old one for a while longer") {
  log::set_level(log::Level::Off);
  Settings settings{.requirepass = "old", .requirepass_file = "file"};
  access::Acl acl;
  REQUIRE(acl.configure(settings, {}).ok());
  settings::SecretFiles files{settings};
  const auto accepted_after = [&](const std::string& content, Duration time) {
    const Settings before = settings;
    files.look([&](const std::string&) -> Result<std::string> { return content; }, Instant{time},
               9s);
    files.fill_in(settings);
    acl.reconfigure(before, settings);
    std::string accepted;
    for (const char* password : {"old", "ne", "new"})
      accepted += acl.default_user()->accepts(password) ? password : "";
    return accepted;
  };
  CHECK(accepted_after("", 1s) == "old");
  CHECK(accepted_after("ne", 2s) == "old");
  CHECK(accepted_after("new\n", 3s) == "old");
  CHECK(accepted_after("new\n", 4s) == "oldnew");
  CHECK(accepted_after("new\n", 12s) == "oldnew");
  CHECK(accepted_after("new\n", 13s) == "new");
}

}  // namespace picket::configuration
