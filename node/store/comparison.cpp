#include "node/store/comparison.hpp"

#include <cstdlib>

#include "node/store/traits.hpp"
#include "node/store/types/hash.hpp"

namespace picket::node {
namespace {

bool outlives(const Entry* entry, UnixMillis horizon) {
  return entry != nullptr && entry->deadline() >= horizon &&
         (entry->type() != Type::Hash ||
          entry->as<Hash>().count_expired(horizon) < entry->object()->size());
}

}  // namespace

Difference compare_keys(const Entry* first, const Entry* second, const Tolerance& tolerance) {
  const bool first_lives = outlives(first, tolerance.horizon);
  const bool second_lives = outlives(second, tolerance.horizon);
  if (!first_lives && !second_lives) return Difference::None;
  if (first == nullptr) return Difference::OnlySecond;
  if (second == nullptr) return Difference::OnlyFirst;
  if (first->type() != second->type()) return Difference::Type;
  const Difference in_value = traits_of(first->type()).compare(*first, *second, tolerance.horizon);
  const bool same_deadline = first->deadline() == second->deadline() ||
                             (first->has_deadline() && second->has_deadline() &&
                              std::abs(first->deadline() - second->deadline()) <= tolerance.slack);
  return in_value == Difference::Value || same_deadline ? in_value : Difference::Deadline;
}

}  // namespace picket::node
