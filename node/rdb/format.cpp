#include "node/rdb/format.hpp"

#include <isa-l/crc64.h>

namespace picket::node::rdb {

uint64_t checksum(uint64_t crc, std::string_view bytes) {
  // ISA-L inverts the bits before and after, and Redis does neither.
  return ~crc64_jones_refl(~crc, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

}  // namespace picket::node::rdb
