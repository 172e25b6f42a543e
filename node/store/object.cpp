#include "node/store/object.hpp"

#include <array>

namespace picket::node {

std::string_view type_name(Type type) {
  constexpr std::array kTypeNames{"string", "list", "set", "zset", "hash", "stream", "MBbloom--"};
  return kTypeNames[static_cast<size_t>(type)];
}

}  // namespace picket::node
