#pragma once

#include <string>
#include <string_view>

#include "common/base/result.hpp"
#include "common/topology/messages.hpp"

namespace picket::wire {
class Envelope;
}

/// Converts between the plain messages and their Protobuf forms. Any thread. Every whole topology
/// that comes out of here has passed validate().
namespace picket::control {

void encode(const topology::Message& message, wire::Envelope& envelope);
Result<topology::Message> decode(const wire::Envelope& envelope);

std::string serialize(const topology::SentinelState& state);
Result<topology::SentinelState> parse_state(std::string_view bytes);

}  // namespace picket::control
