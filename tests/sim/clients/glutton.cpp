#include "tests/sim/clients/glutton.hpp"

namespace picket::sim {

Glutton::Glutton(Site& site, Traffic& traffic, std::deque<Node>& nodes, std::deque<Proxy>& proxies)
    : site_(site), world_(site.world), traffic_(traffic), nodes_(nodes), proxies_(proxies) {
  if (site.config.features.glutton && site.config.clients) world_.after(1s, [this] { act(); });
}

Caller& Glutton::order(Course course, const Process& server, const Group& group) {
  ++visits_[server.port];
  Caller& caller = traffic_.dial(server.port, group.db);
  const Words large = course == Course::Hoard
                          ? Words{"ECHO", std::string(kBytesEach, 'x')}
                          : Words{course == Course::LargeWrites ? "EVAL" : "EVAL_RO",
                                  fmt::format("return ('x'):rep({})", kBytesEach), "1", group.tag};
  caller.ask({course == Course::Hoard ? "MULTI" : "PING"}, [&caller, course](const auto* reply) {
    if (reply != nullptr && course == Course::Unread) caller.stop_reading();
  });
  for (size_t count = 0; count < kRequests; ++count) {
    caller.ask(large, [this](const resp::Value* reply) {
      if (reply != nullptr && reply->text.size() == kBytesEach) ++served;
    });
  }
  return caller;
}

void Glutton::act() {
  const Duration stay = world_.between(200ms, 1s);
  world_.after(stay + 100ms, [this] { act(); });
  if (traffic_.is_resting()) return;
  const Process& server = !proxies_.empty() && world_.chance(0.7)
                              ? static_cast<const Process&>(world_.pick(proxies_))
                              : world_.pick(nodes_);
  const auto course = static_cast<Course>(world_.random.below(4));
  Caller& caller = order(course, server, world_.pick(traffic_.groups));
  for (Duration wait = 2ms; wait < stay; wait *= 2) world_.after(wait, [this] { check_budgets(); });
  world_.after(stay, [&caller] { caller.hang_up(); });
}

void Glutton::check_budgets() {
  for (Node& node : nodes_) {
    const auto held = [&node] { return node.figure("memory", "mem_clients_normal"); };
    if (node.up) check_budget(node, held, node.figure("stats", "evicted_clients"));
  }
  for (Proxy& proxy : proxies_) {
    const auto held = [&proxy] { return proxy.tally().client_bytes; };
    if (proxy.up) check_budget(proxy, held, proxy.tally().evicted_clients);
  }
}

void Glutton::check_budget(Process& server, const std::function<size_t()>& held, size_t evictions) {
  if (evictions > visits_[server.port]) {
    world_.report(fmt::format("{} closed a client that asked for little", server.port));
  }
  const size_t budget = site_.config.settings.maxmemory_clients.amount;
  if (held() <= budget) return;
  // The budget is enforced at the end of a turn.
  world_.after(20ms, server, [=, this, &server, visits = visits_[server.port]] {
    if (held() <= budget || visits_[server.port] != visits) return;
    world_.report(fmt::format("clients of {} hold {} bytes, not {}", server.port, held(), budget));
  });
}

}  // namespace picket::sim
