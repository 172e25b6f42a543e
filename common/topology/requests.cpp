#include "common/topology/requests.hpp"

#include <algorithm>

namespace picket::topology {

const ProcessHealth* Health::process(std::string_view id) const {
  const auto found = std::ranges::find(processes, id, &ProcessHealth::id);
  return found == processes.end() ? nullptr : &*found;
}

}  // namespace picket::topology
