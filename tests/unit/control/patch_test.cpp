#include "common/topology/patch.hpp"

#include "common/base/log.hpp"
#include "common/base/random.hpp"
#include "common/control/client.hpp"
#include "common/control/server.hpp"
#include "tests/support/catch.hpp"

namespace picket::topology {
namespace {

Topology with_nodes(size_t count) {
  Topology topology{"cluster", 1, 1, 1, {{"v"}}, spread_over({"s", "t"})};
  for (size_t i = 0; i < count; ++i) topology.nodes.push_back({{std::to_string(i), 1}, "s"});
  return topology;
}

Topology next_version(Topology topology) {
  ++topology.version;
  ++topology.shards[0].revision;
  return topology;
}

/// On some free port of the loopback interface.
std::unique_ptr<control::Server> open_anywhere(runtime::EventLoop& loop, uint16_t& port,
                                               const control::Server::Handlers& handlers) {
  Random random = Random::from_entropy();
  for (int attempt = 0;; ++attempt) {
    REQUIRE(attempt < 100);
    port = static_cast<uint16_t>(2000 + random.below(1000));
    if (auto server = control::Server::open(loop, {{"127.0.0.1"}, port}, handlers))
      return server.take();
  }
}

}  // namespace

TEST_CASE("a patch carries only the records that changed") {
  const Topology base = with_nodes(100);
  Topology next = next_version(base);
  next.nodes[70].leaving = true;
  next.nodes.erase(next.nodes.begin() + 3);
  next.proxies = {{"p"}};
  next.move_failure = "some";

  const Patch patch = diff(base, next);
  CHECK(patch.news.voters.empty());
  CHECK(patch.news.shards == std::vector{next.shards[0]});
  CHECK(patch.news.nodes == std::vector{next.nodes[69]});
  CHECK(patch.nodes.size() == 3);
  CHECK(*patched(base, patch).take() == next);
}

TEST_CASE("a patch restores a list however it was rearranged") {
  Random random{1};
  const auto any_document = [&] {
    Topology topology = with_nodes(0);
    for (size_t count = random.below(8); count > 0; --count) {
      const std::string id = std::to_string(random.below(6));
      topology.nodes.push_back({{id, 1}, "t"});
      topology.moves.push_back({"s", "t", {.databases = {static_cast<uint32_t>(2 * count - 1)}}});
    }
    return topology;
  };
  for (int round = 0; round < 1000; ++round) {
    const Topology base = any_document();
    const Topology next = any_document();
    REQUIRE(*patched(base, diff(base, next)).take() == next);
  }
}

TEST_CASE("a patch that does not fit, or gives an invalid document, is refused") {
  const Topology base = with_nodes(3);
  const auto problem_after = [&](auto damage) {
    Patch patch = diff(base, next_version(base));
    damage(patch);
    return patched(base, patch).message();
  };
  const std::string foreign = "the patch is for another document";
  const std::string too_long = "the patch runs past the end of a list";
  CHECK(problem_after([](Patch& it) { ++it.base_version; }) == foreign);
  CHECK(problem_after([](Patch& it) { it.news.cluster_id = "other"; }) == foreign);
  CHECK(problem_after([](Patch& it) { ++it.nodes[0].keep; }) == too_long);
  CHECK(problem_after([](Patch& it) { ++it.nodes[0].add; }) == too_long);
  CHECK(problem_after([](Patch& it) { it.nodes[0].drop = UINT32_MAX; }) == too_long);
  CHECK(problem_after([](Patch& it) { it.voters.clear(); }) == "the topology has no voters");
}

TEST_CASE("a client follows patches, and connects anew after one that does not fit") {
  log::set_level(log::Level::Off);
  std::vector<Topology> commits{with_nodes(3)};
  while (commits.size() < 4) commits.push_back(next_version(commits.back()));

  runtime::EventLoop loop;
  std::unique_ptr<control::Server> sentinel;
  int greetings = 0;
  const auto greet = [&](control::Server::CallerId caller, const Message& message) {
    CHECK(std::get<Watch>(message).takes_patches);
    const bool is_first = ++greetings == 1;
    sentinel->send(caller, Publish{std::make_shared<Topology>(commits[is_first ? 0 : 3])});
    if (!is_first) return;
    sentinel->send(caller, diff(commits[0], commits[1]));
    sentinel->send(caller, diff(commits[2], commits[3]));
  };
  uint16_t port = 0;
  sentinel = open_anywhere(loop, port, {.on_message = greet});

  std::vector<Topology> seen;
  const control::Client client(loop, {{{"127.0.0.1", port}}}, [&](const TopologyPtr& document) {
    seen.push_back(*document);
    if (*document == commits.back()) loop.stop();
  });
  runtime::Timer deadline(loop);
  deadline.after(30s, [&] { loop.stop(); });
  loop.run();
  CHECK(seen == std::vector{commits[0], commits[1], commits[3]});
  CHECK(greetings == 2);
}

}  // namespace picket::topology
