// Clients of the proxies keep values, and are told of each change.
#include "tests/unit/sim/story.hpp"

namespace picket::sim {

TEST_CASE_METHOD(Quiet, "no cache is stale after a primary has crashed") {
  Cluster cluster{{.shards = 2, .proxies = 2, .features = {.caching = true}}};
  settle(cluster);
  cluster.world.run_for(2s);
  cluster.primary().crash();
  cluster.world.run_for(2s);
  settle(cluster);
  CHECK(cluster.cacher.confirmed > 50);
}

TEST_CASE_METHOD(Quiet, "no cache is stale after a proxy has been cut off from a primary") {
  Cluster cluster{{.proxies = 2, .features = {.caching = true}}};
  settle(cluster);
  cluster.world.run_for(2s);
  cluster.world.cut(cluster.primary(), cluster.proxies[0], 1s);
  cluster.world.run_for(2s);
  settle(cluster);
  CHECK(cluster.cacher.confirmed > 50);
}

}  // namespace picket::sim
