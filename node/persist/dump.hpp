#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.hpp"
#include "node/store/entry.hpp"
#include "node/store/types/limits.hpp"

/// The payloads of DUMP and FUNCTION DUMP: RDB bytes, then a version and a checksum. An Error is
/// the reply that Redis gives. Any thread.
namespace picket::node {

/// Without `active_times`, a stream has the form of Redis 7.0.
std::string dump_value(const Entry& entry, bool compress = true, bool active_times = true);
Result<EntryPtr> restore_value(std::string_view payload, std::string_view key, UnixMillis deadline,
                               const ContainerLimits& limits);

std::string dump_libraries(const std::vector<std::string>& sources);
Result<std::vector<std::string>> restore_libraries(std::string_view payload);

}  // namespace picket::node
