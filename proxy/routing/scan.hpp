#pragma once

#include <cstdint>
#include <string>

#include "proxy/routing/encode.hpp"
#include "proxy/routing/routes.hpp"

namespace picket::proxy {

/// One SCAN call. The proxy walks the slots in order, asking the owner of each.
///
/// A node's cursor is a slot (14 bits) and a position in that slot's table (32 bits), which means
/// nothing to another process. So the client's cursor adds 7 bits of Routes::era(), and a change
/// there starts the slot again. The 53 bits also fit a JavaScript number.
class ScanStep {
 public:
  ScanStep(const Routes& routes, uint8_t database, uint64_t client_cursor);

  [[nodiscard]] Place place() const { return place_; }
  [[nodiscard]] uint64_t node_cursor() const { return node_cursor_; }

  /// Turns the node's reply into the client's.
  Status finish(const Routes& routes, std::string_view reply, resp::Writer& out) const;

 private:
  Place place_;
  Slot last_slot_;
  uint64_t era_;
  uint64_t generation_;
  uint64_t node_cursor_;
};

}  // namespace picket::proxy
