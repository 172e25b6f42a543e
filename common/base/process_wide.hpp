#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

/// What a real process sets once for itself, and a simulator for each of the processes that it
/// plays. Only for a program with one thread.
namespace picket {

/// Of hash_bytes(). A table can be used only under the seed that it was filled under.
void set_hash_seed(uint64_t seed);

namespace log {
/// Until it is called with null, the log's lines go to `sink` instead.
void divert(std::function<void(std::string_view line)> sink);
}  // namespace log

}  // namespace picket
