#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include <sys/types.h>

namespace picket::cli {

/// The index of the one among this process's `children` that has made the loopback connection from
/// the port `from` to the port `to`.
std::optional<size_t> find_socket_owner(std::span<const pid_t> children, uint16_t from,
                                        uint16_t to);

}  // namespace picket::cli
