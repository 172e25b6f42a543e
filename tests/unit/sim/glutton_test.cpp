// One client asks for too much, and only that client pays for it.
#include "tests/unit/sim/story.hpp"

namespace picket::sim {
namespace {

using Course = Glutton::Course;

struct Banquet : Quiet {
  static Config with_glutton() {
    Config config{.proxies = 1, .clients = false};
    config.add_glutton();
    return config;
  }

  Banquet() { settle(cluster); }

  /// Runs until `done`, and has the budgets checked all the while.
  bool watch(FunctionRef<bool()> done) {
    const auto checked = [&] {
      glutton.check_budgets();
      return done();
    };
    return cluster.run_until(10s, checked, 200us);
  }

  Cluster cluster{with_glutton()};
  Glutton& glutton = cluster.glutton;
  Proxy& proxy = cluster.proxies[0];
  const Group& group = cluster.traffic.groups[0];
};

}  // namespace

TEST_CASE_METHOD(Banquet, "a flood of large replies is paced, and another client passes it") {
  const User other{cluster, proxy};
  other.expect({{"SET n 0", "*OK"}});
  const Caller& caller = glutton.order(Course::LargeReads, proxy, group);
  REQUIRE(watch([&] { return proxy.tally().backend.clients_paced > 0; }));
  other.expect({{"INCR n", "*1"}});
  CHECK(glutton.served < Glutton::kRequests / 2);
  CHECK(watch([&] { return !caller.is_waiting(); }));
  CHECK(glutton.served == Glutton::kRequests);
  settle(cluster);
}

TEST_CASE_METHOD(Banquet, "a full link takes no more writes, and yet all are answered") {
  const size_t share = cluster.config.settings.maxmemory_stored_replies / 8;
  const Caller& caller = glutton.order(Course::LargeWrites, proxy, group);
  size_t most = 0;
  CHECK(watch([&] {
    most = std::max<size_t>(most, cluster.primary().figure("memory", "mem_stored_replies"));
    return !caller.is_waiting();
  }));
  CHECK(most > share);
  CHECK(most < share + Glutton::kBytesEach + 100);
  CHECK(glutton.served == Glutton::kRequests);
  settle(cluster);
}

TEST_CASE_METHOD(Banquet, "over maxmemory-clients the glutton is closed, and nobody else") {
  const bool at_proxy = GENERATE(false, true);
  const Course course = GENERATE(Course::Unread, Course::Hoard);
  const Process& server = at_proxy ? static_cast<const Process&>(proxy) : cluster.primary();
  const User other{cluster, server};
  other.expect({{"MULTI", "*OK"}, {"INCR n", "*QUEUED"}});
  glutton.order(course, server, group);
  CHECK(watch([&] {
    return (at_proxy ? proxy.tally().evicted_clients
                     : cluster.primary().figure("stats", "evicted_clients")) == 1;
  }));
  other.expect({{"EXEC", "*1*"}});
  settle(cluster);
}

}  // namespace picket::sim
