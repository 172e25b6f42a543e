#include "node/store/types/stream_id.hpp"

#include <charconv>

namespace picket::node {

StreamIdText::StreamIdText(StreamId id) {
  char* at = std::to_chars(chars_.data(), chars_.data() + kDigits, id.millis).ptr;
  *at++ = '-';
  size_ = std::to_chars(at, at + kDigits, id.sequence).ptr - chars_.data();
}

std::string StreamId::text() const { return std::string{StreamIdText{*this}}; }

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
