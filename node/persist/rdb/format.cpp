#include "node/persist/rdb/format.hpp"

#include <boost/crc.hpp>

namespace picket::node::rdb {

uint64_t checksum(uint64_t crc, std::string_view bytes) {
  // Boost takes its starting value with the bits in the opposite order to its result's.
  uint64_t start = 0;
  for (int bit = 0; bit < 64; ++bit) start = start << 1 | (crc >> bit & 1);
  boost::crc_optimal<64, 0xad93d23594c935a9, 0, 0, true, true> jones{start};
  jones.process_bytes(bytes.data(), bytes.size());
  return jones.checksum();
}

}  // namespace picket::node::rdb
