#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "common/base/result.hpp"
#include "node/store/long_string.hpp"

/// HyperLogLog in a string, byte for byte as Redis keeps it. The standard error is 0.81%.
///
///     "HYLL" | 0 if dense, 1 if sparse | 3 unused | cached count (8; stale if the top bit is set)
///
/// Dense, 16384 registers of 6 bits follow, lowest bits first. Sparse, runs of equal registers do:
///
///     00llllll            l + 1 zeros
///     01llllll llllllll   l + 1 zeros
///     1vvvvvll            l + 1 times the value v + 1
///
/// Any client can write any string, so the bytes must pass check() before other functions get them.
namespace picket::node::hll {

inline constexpr size_t kRegisters = 16384;
using Registers = std::array<uint8_t, kRegisters>;

/// A HyperLogLog of nothing.
std::string_view empty();
Status check(std::string_view bytes);
bool is_dense(std::string_view bytes);

/// Returns whether a register rose. Turns dense rather than grow past `max_sparse_bytes`.
bool add(LongString& counter, std::string_view element, size_t max_sparse_bytes);
/// Raises each of the counter's registers to at least its like in `registers`.
void raise_to(LongString& counter, const Registers& registers, size_t max_sparse_bytes);
void make_dense(LongString& counter);

/// Raises each of `registers` to at least its like in `bytes`, which makes their union.
void merge_into(Registers& registers, std::string_view bytes);
int64_t estimate(const Registers& registers);

std::optional<int64_t> cached_count(std::string_view bytes);
/// Null marks the cached count as stale.
void cache_count(std::span<char> bytes, std::optional<int64_t> count);

}  // namespace picket::node::hll
