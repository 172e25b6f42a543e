#include "node/rdb/packed.hpp"

#include <algorithm>

#include "node/rdb/input.hpp"

namespace picket::node::rdb {
namespace {

constexpr uint8_t kPackedEnd = 0xff;
/// In a ziplist or zipmap, says that a length takes four more bytes.
constexpr uint8_t kLongLength = 0xfe;
/// Stands for an element count that does not fit its 16 bits.
constexpr size_t kUncounted = UINT16_MAX;
constexpr size_t kListpackHeader = 6;

/// The first byte of a listpack's element; the lower bits of the first three hold data.
enum ListpackForm : uint8_t {
  kText6 = 0x80,
  kSigned13 = 0xc0,
  kText12 = 0xe0,
  kText32 = 0xf0,
  kSigned16 = 0xf1,
  kSigned24 = 0xf2,
  kSigned32 = 0xf3,
  kSigned64 = 0xf4,
};

/// A listpack's element ends with its size, seven bits to a byte, for walking backwards.
size_t trailer_bytes(size_t size) {
  if (size <= 127) return 1;
  size_t bytes = 2;
  while (bytes < 5 && size >= (size_t{1} << (7 * bytes)) - 1) ++bytes;
  return bytes;
}

Status check_total(Input& in) {
  const size_t actual = in.remaining();
  if (TRY(in.fixed<uint32_t>()) != actual) return fail("a packed value misstates its size");
  return {};
}

Status check_count(size_t stated, size_t actual) {
  if (stated == kUncounted || stated == actual) return {};
  return fail("a packed value misstates its number of elements");
}

Result<uint32_t> short_or_long_length(Input& in, uint8_t first) {
  if (first == kLongLength) return in.fixed<uint32_t>();
  return first;
}

}  // namespace

Status Unpacked::read(Packing packing, std::string_view packed) {
  elements_.clear();
  numbers_.clear();
  Input in{packed};
  switch (packing) {
    case Packing::Listpack:
      TRY(read_listpack(in));
      break;
    case Packing::Ziplist:
      TRY(read_ziplist(in));
      break;
    case Packing::Zipmap:
      TRY(read_zipmap(in));
      break;
    case Packing::Intset:
      TRY(read_intset(in));
      break;
  }
  if (in.remaining() != 0) return fail("a packed value goes on past its end");
  return {};
}

Status Unpacked::read_listpack(Input& in) {
  TRY(check_total(in));
  const auto count = TRY(in.fixed<uint16_t>());
  while (true) {
    const size_t start = in.position();
    const auto first = TRY(in.fixed<uint8_t>());
    if (first == kPackedEnd) return check_count(count, elements_.size());
    TRY(read_listpack_element(in, first));
    TRY(in.raw(trailer_bytes(in.position() - start)));
  }
}

Status Unpacked::read_listpack_element(Input& in, uint8_t first) {
  if (first < kText6) return add_integer(first);
  if (first < kSigned13) return add_text(in, first - kText6);
  if (first < kText12) {
    const int bits = (first - kSigned13) << 8 | TRY(in.fixed<uint8_t>());
    return add_integer(bits < 1 << 12 ? bits : bits - (1 << 13));
  }
  if (first < kText32) return add_text(in, (first - kText12) << 8 | TRY(in.fixed<uint8_t>()));
  switch (first) {
    case kText32:
      return add_text(in, TRY(in.fixed<uint32_t>()));
    case kSigned16:
      return add_integer(in, 2);
    case kSigned24:
      return add_integer(in, 3);
    case kSigned32:
      return add_integer(in, 4);
    case kSigned64:
      return add_integer(in, 8);
    default:
      return fail("a listpack has an element of the unknown form {:#x}", first);
  }
}

Status Unpacked::read_ziplist(Input& in) {
  TRY(check_total(in));
  TRY(in.fixed<uint32_t>());  // Where the last element starts.
  const auto count = TRY(in.fixed<uint16_t>());
  while (true) {
    const auto first = TRY(in.fixed<uint8_t>());
    if (first == kPackedEnd) return check_count(count, elements_.size());
    TRY(short_or_long_length(in, first));  // The size of the element before.
    TRY(read_ziplist_element(in));
  }
}

Status Unpacked::read_ziplist_element(Input& in) {
  const auto form = TRY(in.fixed<uint8_t>());
  if (form < 0x40) return add_text(in, form);
  if (form < 0x80) return add_text(in, (form - 0x40) << 8 | TRY(in.fixed<uint8_t>()));
  if (form < 0xc0) return add_text(in, __builtin_bswap32(TRY(in.fixed<uint32_t>())));
  if (form >= 0xf1 && form <= 0xfd) return add_integer(form - 0xf1);
  switch (form) {
    case 0xfe:
      return add_integer(in, 1);
    case 0xc0:
      return add_integer(in, 2);
    case 0xf0:
      return add_integer(in, 3);
    case 0xd0:
      return add_integer(in, 4);
    case 0xe0:
      return add_integer(in, 8);
    default:
      return fail("a ziplist has an element of the unknown form {:#x}", form);
  }
}

Status Unpacked::read_zipmap(Input& in) {
  TRY(in.fixed<uint8_t>());  // The number of pairs, if there are few.
  while (true) {
    const auto first = TRY(in.fixed<uint8_t>());
    if (first == kPackedEnd) return {};
    TRY(add_text(in, TRY(short_or_long_length(in, first))));
    const uint32_t value_length = TRY(short_or_long_length(in, TRY(in.fixed<uint8_t>())));
    const auto padding = TRY(in.fixed<uint8_t>());
    TRY(add_text(in, value_length));
    TRY(in.raw(padding));
  }
}

Status Unpacked::read_intset(Input& in) {
  const auto width = TRY(in.fixed<uint32_t>());
  if (width != 2 && width != 4 && width != 8) return fail("an intset has an unknown width");
  for (auto left = TRY(in.fixed<uint32_t>()); left > 0; --left) TRY(add_integer(in, width));
  return {};
}

Status Unpacked::add_text(Input& in, uint64_t length) {
  elements_.push_back(TRY(in.raw(length)));
  return {};
}

Status Unpacked::add_integer(Input& in, size_t width) {
  // Placed at the top of the word, so that the shift extends the sign.
  int64_t word = 0;
  std::memcpy(reinterpret_cast<char*>(&word + 1) - width, TRY(in.raw(width)).data(), width);
  return add_integer(word >> (64 - 8 * width));
}

Status Unpacked::add_integer(int64_t value) {
  elements_.push_back(numbers_.emplace_back(value));
  return {};
}

ListpackBuilder::ListpackBuilder() {
  bytes_.reserve(kListpackHeader);
  bytes_.commit(kListpackHeader);
}

void ListpackBuilder::text(std::string_view text) {
  const size_t start = size();
  if (text.size() < 1 << 6) {
    append_number(bytes_, static_cast<uint8_t>(kText6 | text.size()));
  } else if (text.size() < 1 << 12) {
    append_number(bytes_, __builtin_bswap16(kText12 << 8 | text.size()));
  } else {
    append_number(bytes_, kText32);
    append_number(bytes_, static_cast<uint32_t>(text.size()));
  }
  bytes_.append(text);
  end_element(start);
}

void ListpackBuilder::integer(int64_t value) {
  const size_t start = size();
  if (value >= 0 && value < kText6) {
    append_number(bytes_, static_cast<uint8_t>(value));
  } else if (value >= INT16_MIN && value <= INT16_MAX) {
    append_number(bytes_, kSigned16);
    append_number(bytes_, static_cast<int16_t>(value));
  } else {
    append_number(bytes_, kSigned64);
    append_number(bytes_, value);
  }
  end_element(start);
}

void ListpackBuilder::append(const ListpackBuilder& other) {
  bytes_.append(other.bytes_.view().substr(kListpackHeader));
  count_ += other.count_;
}

std::string_view ListpackBuilder::finish() {
  append_number(bytes_, kPackedEnd);
  const auto total = static_cast<uint32_t>(size());
  const auto count = static_cast<uint16_t>(std::min(count_, kUncounted));
  std::memcpy(bytes_.data(), &total, sizeof total);
  std::memcpy(bytes_.data() + sizeof total, &count, sizeof count);
  return bytes_.view();
}

void ListpackBuilder::end_element(size_t start) {
  const size_t element = size() - start;
  const size_t bytes = trailer_bytes(element);
  for (size_t i = 0; i < bytes; ++i) {
    const size_t bits = element >> (7 * (bytes - 1 - i)) & 0x7f;
    append_number(bytes_, static_cast<uint8_t>(i == 0 ? bits : bits | 0x80));
  }
  ++count_;
}

}  // namespace picket::node::rdb
