#include "sentinel/planner/configuration.hpp"

#include <algorithm>

namespace picket::sentinel {

using namespace topology;

Result<Outcome> configure(Topology& draft, const Configure& request) {
  if (draft.feature_level < FeatureLevel::Administration) {
    return fail("the cluster holds settings and users from feature level {} on; see picket status",
                FeatureLevel::Administration);
  }
  const Configuration& present = draft.configuration;
  const ChangeRecord& change = request.change;
  if (std::ranges::count(present.changes, change.id, &ChangeRecord::id) > 0) return Outcome::Done;
  if (change.version > present.version + 1) return Outcome::Unanswered;
  // Stale has the change drafted anew, so it must be certain that no copy of this one was applied.
  if (change.version + kMaxChanges <= present.version) return Outcome::Unanswered;
  if (change.version <= present.version) return Outcome::Stale;

  Configuration next{change.version, request.settings, request.users, present.changes,
                     present.founded_with_users};
  if (next.changes.size() == kMaxChanges) next.changes.erase(next.changes.begin());
  next.changes.push_back(change);
  TRY(validate(next));
  draft.configuration = std::move(next);
  return Outcome::Done;
}

}  // namespace picket::sentinel
