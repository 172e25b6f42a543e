#include "node/store/types/hyperloglog.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <string>

#include "node/store/types/murmur.hpp"

namespace picket::node::hll {
namespace {

constexpr size_t kFormAt = 4;
constexpr size_t kCountAt = 8;
constexpr size_t kHeaderBytes = 16;
constexpr char kDense = 0;
constexpr char kSparse = 1;

constexpr int kIndexBits = 14;
constexpr int kRankBits = 64 - kIndexBits;
constexpr size_t kRegisterBits = 6;
constexpr unsigned kRegisterMask = (1 << kRegisterBits) - 1;
constexpr size_t kDenseBytes = kHeaderBytes + kRegisters * kRegisterBits / 8;

constexpr size_t kMaxShortZeros = 64;
constexpr size_t kMaxValueRun = 4;
constexpr uint8_t kMaxSparseValue = 32;

// Every four registers fill three bytes.
uint32_t load_quartet(const char* bytes, size_t index) {
  uint32_t quartet = 0;
  std::memcpy(&quartet, bytes + kHeaderBytes + index / 4 * 3, 3);
  return quartet;
}

uint8_t dense_register(const char* bytes, size_t index) {
  return load_quartet(bytes, index) >> (index % 4 * kRegisterBits) & kRegisterMask;
}

bool raise_dense(char* bytes, size_t index, uint8_t value) {
  const uint8_t old = dense_register(bytes, index);
  if (old >= value) return false;
  const uint32_t quartet =
      load_quartet(bytes, index) + ((value - old) << (index % 4 * kRegisterBits));
  std::memcpy(bytes + kHeaderBytes + index / 4 * 3, &quartet, 3);
  return true;
}

struct Run {
  uint8_t value = 0;
  size_t length = 0;
  size_t width = 1;
};

/// A run that is cut short ends past `bytes`.
Run run_at(std::string_view bytes, size_t at) {
  const auto code = static_cast<uint8_t>(bytes[at]);
  if (code >= 0x80) return {static_cast<uint8_t>((code >> 2 & 31) + 1), (code & 3U) + 1};
  if (code < 0x40) return {0, code + 1U};
  const uint8_t low = at + 1 < bytes.size() ? bytes[at + 1] : 0;
  return {0, ((code & 63U) << 8 | low) + 1, 2};
}

std::string encode_run(uint8_t value, size_t length) {
  if (length == 0) return {};
  const size_t stored = length - 1;
  if (value != 0) return {static_cast<char>(0x80 | (value - 1) << 2 | stored)};
  if (length <= kMaxShortZeros) return {static_cast<char>(stored)};
  return {static_cast<char>(0x40 | stored >> 8), static_cast<char>(stored)};
}

void splice(LongString& counter, size_t at, size_t removed, std::string_view inserted) {
  const size_t tail = counter.view().size() - at - removed;
  const size_t size = at + inserted.size() + tail;
  if (inserted.size() > removed) counter.resize(size);
  char* place = counter.bytes().data() + at;
  std::memmove(place + inserted.size(), place + removed, tail);
  std::ranges::copy(inserted, place);
  counter.resize(size);
}

/// Joins neighbouring runs of one value. The reach decides which of several equivalent encodings
/// results, and five steps from the run before a change give the one that Redis has.
void join_runs(LongString& counter, size_t at) {
  for (int step = 0; step < 5; ++step) {
    const std::string_view bytes = counter.view();
    const Run run = run_at(bytes, at);
    if (at + run.width == bytes.size()) return;
    const Run next = run_at(bytes, at + run.width);
    if (run.value != 0 && run.value == next.value && run.length + next.length <= kMaxValueRun) {
      splice(counter, at, 2, encode_run(run.value, run.length + next.length));
    } else {
      at += run.width;
    }
  }
}

/// Null if the sparse form cannot take the change.
std::optional<bool> raise_sparse(LongString& counter, size_t index, uint8_t value,
                                 size_t max_bytes) {
  if (value > kMaxSparseValue) return std::nullopt;
  const std::string_view bytes = counter.view();
  size_t previous = kHeaderBytes;
  size_t at = kHeaderBytes;
  Run run = run_at(bytes, at);
  while (index >= run.length) {
    index -= run.length;
    previous = at;
    at += run.width;
    run = run_at(bytes, at);
  }
  if (run.value >= value) return false;

  const std::string split = encode_run(run.value, index) + encode_run(value, 1) +
                            encode_run(run.value, run.length - index - 1);
  if (split.size() > run.width && bytes.size() + split.size() - run.width > max_bytes) {
    return std::nullopt;
  }
  splice(counter, at, run.width, split);
  join_runs(counter, previous);
  return true;
}

bool raise_register(LongString& counter, size_t index, uint8_t value, size_t max_sparse_bytes) {
  if (!is_dense(counter.view())) {
    if (const auto rose = raise_sparse(counter, index, value, max_sparse_bytes)) return *rose;
    make_dense(counter);
  }
  return raise_dense(counter.bytes().data(), index, value);
}

// The two series of Ertl's estimator ("New cardinality estimation algorithms for HyperLogLog
// sketches", 2017), which correct for registers that are still zero and that are saturated.

double sigma(double x) {
  double sum = x;
  for (double weight = 1;; weight *= 2) {
    x *= x;
    const double next = sum + x * weight;
    if (next == sum) return sum;
    sum = next;
  }
}

double tau(double x) {
  if (x == 0 || x == 1) return 0;
  double sum = 1 - x;
  for (double weight = 0.5;; weight /= 2) {
    x = std::sqrt(x);
    const double next = sum - (1 - x) * (1 - x) * weight;
    if (next == sum) return sum / 3;
    sum = next;
  }
}

}  // namespace

std::string_view empty() {
  using namespace std::string_view_literals;
  return "HYLL\1\0\0\0\0\0\0\0\0\0\0\0\x7f\xff"sv;
}

Status check(std::string_view bytes) {
  const bool labelled = bytes.size() >= kHeaderBytes && bytes.starts_with("HYLL");
  if (labelled && is_dense(bytes) && bytes.size() == kDenseBytes) return {};
  if (!labelled || bytes[kFormAt] != kSparse) {
    return fail("WRONGTYPE Key is not a valid HyperLogLog string value.");
  }
  size_t at = kHeaderBytes;
  size_t registers = 0;
  while (at < bytes.size() && registers < kRegisters) {
    const Run run = run_at(bytes, at);
    at += run.width;
    registers += run.length;
  }
  if (at != bytes.size() || registers != kRegisters) {
    return fail("INVALIDOBJ Corrupted HLL object detected");
  }
  return {};
}

bool is_dense(std::string_view bytes) { return bytes[kFormAt] == kDense; }

bool add(LongString& counter, std::string_view element, size_t max_sparse_bytes) {
  const uint64_t hash = murmur_hash(element, 0xadc83b19);
  const int rank = std::min(std::countr_zero(hash >> kIndexBits), kRankBits) + 1;
  const bool rose = raise_register(counter, hash % kRegisters, rank, max_sparse_bytes);
  if (rose) cache_count(counter.bytes(), std::nullopt);
  return rose;
}

void raise_to(LongString& counter, const Registers& registers, size_t max_sparse_bytes) {
  for (size_t index = 0; index < kRegisters; ++index) {
    if (registers[index] != 0) raise_register(counter, index, registers[index], max_sparse_bytes);
  }
  cache_count(counter.bytes(), std::nullopt);
}

void make_dense(LongString& counter) {
  if (is_dense(counter.view())) return;
  Registers registers{};
  merge_into(registers, counter.view());
  counter.resize(kHeaderBytes);
  counter.resize(kDenseBytes);
  char* bytes = counter.bytes().data();
  bytes[kFormAt] = kDense;
  for (size_t index = 0; index < kRegisters; ++index) raise_dense(bytes, index, registers[index]);
}

void merge_into(Registers& registers, std::string_view bytes) {
  if (is_dense(bytes)) {
    for (size_t index = 0; index < kRegisters; ++index) {
      registers[index] = std::max(registers[index], dense_register(bytes.data(), index));
    }
    return;
  }
  for (size_t at = kHeaderBytes, index = 0; at < bytes.size();) {
    const Run run = run_at(bytes, at);
    if (run.value != 0) {
      for (uint8_t& value : std::span{registers}.subspan(index, run.length)) {
        value = std::max(value, run.value);
      }
    }
    at += run.width;
    index += run.length;
  }
}

int64_t estimate(const Registers& registers) {
  std::array<uint32_t, kRegisterMask + 1> histogram{};
  for (const uint8_t value : registers) ++histogram[value];
  if (histogram[0] == kRegisters) return 0;

  constexpr double kSize = kRegisters;
  double sum = kSize * tau(1 - histogram[kRankBits + 1] / kSize);
  for (int rank = kRankBits; rank >= 1; --rank) sum = (sum + histogram[rank]) / 2;
  sum += kSize * sigma(histogram[0] / kSize);
  // Forged registers can make the sum zero, or the count too large for a reply.
  constexpr double kScale = kSize * kSize / (2 * std::numbers::ln2);
  return sum > kScale / 0x1p62 ? std::llround(kScale / sum) : int64_t{1} << 62;
}

std::optional<int64_t> cached_count(std::string_view bytes) {
  int64_t count = 0;
  std::memcpy(&count, bytes.data() + kCountAt, sizeof count);
  return count >= 0 ? std::optional{count} : std::nullopt;
}

void cache_count(std::span<char> bytes, std::optional<int64_t> count) {
  if (count) {
    std::memcpy(&bytes[kCountAt], &*count, sizeof *count);
  } else {
    bytes[kHeaderBytes - 1] |= '\x80';
  }
}

}  // namespace picket::node::hll
