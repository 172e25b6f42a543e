#include "node/engine/engine.hpp"

namespace picket::node {

Engine::Engine(Settings& settings, Host& host, Random chance)
    : settings_(settings), host_(host), chance_(chance) {
  units_.refresh_time();
}

void Engine::set_replica(bool replica) {
  INVARIANT(!busy());
  const bool demoted = replica && !is_replica();
  units_.set_replica(replica);
  if (!demoted) return;
  watches_.versions.forget_if([](int, std::string_view) { return true; });
  blocking_.end_waits_for_keys(
      "UNBLOCKED force unblock from blocking operation, instance state changed (master -> "
      "replica?)");
}

void Engine::set_observer(CallObserver& observer) {
  runner_.observer = changes_.observer = sessions_.observer = &observer;
}

void Engine::close(Session& session) {
  dispatcher_.forget(session);
  sessions_.close(session);
}

}  // namespace picket::node
