#pragma once

#include <string>
#include <string_view>

namespace picket::access {

/// What the processes of a cluster prove to each other. A plain value.
///
/// Invariant: two processes accept each other if they have `current` or `former` in common. So it
/// does not matter in which order they learn a new secret.
struct Secret {
  std::string current;
  std::string former;  ///< Empty but in a rotation.

  /// What to present: outside a rotation, the secret itself.
  [[nodiscard]] std::string proof() const;
  [[nodiscard]] bool accepts(std::string_view proof) const;
};

}  // namespace picket::access
