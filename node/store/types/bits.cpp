#include "node/store/types/bits.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

namespace picket::node::bits {
namespace {

constexpr uint64_t kWordBits = 64;

uint8_t mask_of(uint64_t bit) { return 0x80 >> bit % 8; }

uint64_t word_at(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// Whether a whole word starts at `bit` and ends inside `range`.
bool word_fits(uint64_t bit, Range range) {
  return bit % 8 == 0 && bit + kWordBits - 1 <= range.last;
}

template <class Combine>
void fold_into(std::span<char> result, std::string_view source, Combine combine) {
  size_t at = 0;
  for (; at + sizeof(uint64_t) <= source.size(); at += sizeof(uint64_t)) {
    const uint64_t word = combine(word_at(&result[at]), word_at(&source[at]));
    std::memcpy(&result[at], &word, sizeof word);
  }
  for (; at < source.size(); ++at) result[at] = static_cast<char>(combine(result[at], source[at]));
}

void combine_first_with_rest(Operation operation, Args sources, std::span<char> result) {
  for (const std::string_view source : sources.subspan(1)) fold_into(result, source, std::bit_or{});
  fold_into(result, sources[0], [operation](auto rest, auto first) {
    if (operation == Operation::AndOr) return first & rest;
    return operation == Operation::Diff ? first & ~rest : rest & ~first;
  });
  if (operation != Operation::Diff1) std::ranges::fill(result.subspan(sources[0].size()), '\0');
}

void keep_lone_bits(Args sources, std::span<char> result) {
  for (size_t at = 0; at < result.size(); at += sizeof(uint64_t)) {
    uint64_t seen = 0;
    uint64_t repeated = 0;
    for (const std::string_view source : sources) {
      uint64_t word = 0;
      if (at < source.size())
        std::memcpy(&word, &source[at], std::min(sizeof word, source.size() - at));
      repeated |= seen & word;
      seen |= word;
    }
    seen &= ~repeated;
    std::memcpy(&result[at], &seen, std::min(sizeof seen, result.size() - at));
  }
}

/// The low bits of `value` that the field has room for, as the field's kind of number.
int64_t wrapped(const Field& field, uint64_t value) {
  const uint64_t spare = kWordBits - field.width;
  const uint64_t at_top = value << spare;
  return field.is_signed ? static_cast<int64_t>(at_top) >> spare
                         : static_cast<int64_t>(at_top >> spare);
}

}  // namespace

bool get(std::string_view bytes, uint64_t bit) {
  return bit / 8 < bytes.size() && (bytes[bit / 8] & mask_of(bit)) != 0;
}

void set(std::span<char> bytes, uint64_t bit, bool value) {
  char& byte = bytes[bit / 8];
  byte = static_cast<char>(value ? byte | mask_of(bit) : byte & ~mask_of(bit));
}

uint64_t count(std::string_view bytes, Range range) {
  uint64_t ones = 0;
  uint64_t bit = range.first;
  for (; bit <= range.last && !word_fits(bit, range); ++bit) ones += get(bytes, bit) ? 1 : 0;
  for (; word_fits(bit, range); bit += kWordBits) ones += std::popcount(word_at(&bytes[bit / 8]));
  for (; bit <= range.last; ++bit) ones += get(bytes, bit) ? 1 : 0;
  return ones;
}

std::optional<uint64_t> find(std::string_view bytes, Range range, bool value) {
  const uint64_t lacking = value ? 0 : UINT64_MAX;
  for (uint64_t bit = range.first; bit <= range.last;) {
    if (word_fits(bit, range) && word_at(&bytes[bit / 8]) == lacking) {
      bit += kWordBits;
    } else if (get(bytes, bit) == value) {
      return bit;
    } else {
      ++bit;
    }
  }
  return std::nullopt;
}

void combine(Operation operation, Args sources, std::span<char> result) {
  if (operation == Operation::One) return keep_lone_bits(sources, result);
  if (operation > Operation::Not) return combine_first_with_rest(operation, sources, result);
  if (operation == Operation::And || operation == Operation::Not) std::ranges::fill(result, '\xff');
  for (const std::string_view source : sources) {
    if (operation == Operation::And) {
      fold_into(result, source, std::bit_and{});
      std::ranges::fill(result.subspan(source.size()), '\0');
    } else if (operation == Operation::Or) {
      fold_into(result, source, std::bit_or{});
    } else {
      fold_into(result, source, std::bit_xor{});
    }
  }
}

int64_t Field::read(std::string_view bytes) const {
  uint64_t value = 0;
  for (unsigned i = 0; i < width; ++i) value = value << 1 | (get(bytes, offset + i) ? 1 : 0);
  return wrapped(*this, value);
}

void Field::write(std::span<char> bytes, int64_t value) const {
  for (unsigned i = 0; i < width; ++i) set(bytes, offset + i, (value >> (width - 1 - i) & 1) != 0);
}

std::optional<int64_t> Field::fit(Wide value, Overflow overflow) const {
  const Wide largest = (Wide{1} << (is_signed ? width - 1 : width)) - 1;
  const Wide nearest = std::clamp(value, is_signed ? -largest - 1 : 0, largest);
  if (nearest == value || overflow == Overflow::Saturate) return static_cast<int64_t>(nearest);
  if (overflow == Overflow::Fail) return std::nullopt;
  return wrapped(*this, static_cast<uint64_t>(value));
}

}  // namespace picket::node::bits
