#include "node/store/types/stream_id.hpp"

#include <fmt/core.h>

namespace picket::node {

std::string StreamId::text() const { return fmt::format("{}-{}", millis, sequence); }

std::optional<StreamId> StreamId::next() const {
  if (sequence != UINT64_MAX) return StreamId{millis, sequence + 1};
  if (millis != UINT64_MAX) return StreamId{millis + 1, 0};
  return std::nullopt;
}

std::optional<StreamId> StreamId::previous() const {
  if (sequence != 0) return StreamId{millis, sequence - 1};
  if (millis != 0) return StreamId{millis - 1, UINT64_MAX};
  return std::nullopt;
}

}  // namespace picket::node
