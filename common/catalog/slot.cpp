#include "common/catalog/slot.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <boost/crc.hpp>

namespace picket {
namespace {

constexpr size_t kStride = 8;

/// The CRC of each byte followed by 0 to 7 zeros. A CRC is linear, so eight bytes can be looked up
/// side by side; one after the other, they take a tenth of a pipelined GET.
const auto kCrcOfByte = [] {
  std::array<std::array<uint16_t, 256>, kStride> tables;
  for (size_t byte = 0; byte < 256; ++byte) {
    boost::crc_xmodem_t crc;
    for (size_t zeros = 0; zeros < kStride; ++zeros) {
      crc.process_byte(zeros == 0 ? byte : 0);
      tables[zeros][byte] = crc.checksum();
    }
  }
  return tables;
}();

uint16_t crc16(std::string_view bytes) {
  uint16_t crc = 0;
  for (; bytes.size() >= kStride; bytes.remove_prefix(kStride)) {
    const auto* at = reinterpret_cast<const uint8_t*>(bytes.data());
    crc = kCrcOfByte[7][at[0] ^ (crc >> 8)] ^ kCrcOfByte[6][at[1] ^ (crc & 0xff)] ^
          kCrcOfByte[5][at[2]] ^ kCrcOfByte[4][at[3]] ^ kCrcOfByte[3][at[4]] ^
          kCrcOfByte[2][at[5]] ^ kCrcOfByte[1][at[6]] ^ kCrcOfByte[0][at[7]];
  }
  for (const uint8_t byte : bytes) crc = (crc << 8) ^ kCrcOfByte[0][byte ^ (crc >> 8)];
  return crc;
}

}  // namespace

Slot slot_of(std::string_view key) {
  if (const size_t open = key.find('{'); open != std::string_view::npos) {
    const size_t close = key.find('}', open);
    if (close != std::string_view::npos && close > open + 1) {
      key = key.substr(open + 1, close - open - 1);
    }
  }
  return crc16(key) % kSlotCount;
}

uint32_t tag_in_slot(Slot slot) {
  static const auto kTags = [] {
    std::vector<uint32_t> tags(kSlotCount, UINT32_MAX);
    for (uint32_t number = 0, found = 0; found < kSlotCount; ++number) {
      uint32_t& tag = tags[slot_of(std::to_string(number))];
      found += tag == UINT32_MAX ? 1 : 0;
      tag = std::min(tag, number);
    }
    return tags;
  }();
  return kTags[slot];
}

}  // namespace picket
