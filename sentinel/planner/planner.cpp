#include "sentinel/planner/planner.hpp"

#include "sentinel/planner/configuration.hpp"
#include "sentinel/planner/databases.hpp"
#include "sentinel/planner/features.hpp"
#include "sentinel/planner/membership.hpp"
#include "sentinel/planner/moves.hpp"
#include "sentinel/planner/placement.hpp"

namespace picket::sentinel {

using namespace topology;

namespace {

struct Dispatch {
  using Handled = Result<Outcome>;

  Handled operator()(const RegisterNode& asked) const { return register_node(draft, asked, view); }
  Handled operator()(const RegisterProxy& asked) const {
    return register_proxy(draft, asked, view);
  }
  Handled operator()(const Leave& asked) const { return leave(draft, asked); }
  Handled operator()(const Forget& asked) const { return forget(draft, asked, view); }
  Handled operator()(const SetInSync& asked) const { return set_in_sync(draft, asked); }
  Handled operator()(const Failover& asked) const { return fail_over(draft, asked, view); }
  Handled operator()(const HandOver& asked) const { return finish_hand_over(draft, asked, view); }
  Handled operator()(const StartMoves& asked) const { return start_moves(draft, asked); }
  Handled operator()(const CancelMoves& asked) const { return cancel_moves(draft, asked); }
  Handled operator()(const HandOff& asked) const { return hand_off(draft, asked); }
  Handled operator()(const EndAttempt& asked) const { return end_attempt(draft, asked); }
  Handled operator()(const Configure& asked) const { return configure(draft, asked); }
  Handled operator()(const Inspect& /*asked*/) const { return Outcome::Done; }

  Topology& draft;
  const View& view;
};

}  // namespace

Reply apply(Topology& draft, const Request& request, const View& view) {
  const Result<Outcome> handled = std::visit(Dispatch{draft, view}, request);
  return handled ? Reply{*handled} : Reply{Outcome::Refused, handled.message()};
}

void plan(Topology& draft, const Topology& committed, Succession& succession, const View& view) {
  plan_zones(draft, view);
  succession.plan(draft, view);
  plan_spares(draft, view);
  clear_away(draft, view);
  plan_moves(draft, view);
  plan_databases(draft, view);
  plan_voters(draft, committed, view);
  plan_feature_level(draft, view);
}

}  // namespace picket::sentinel
