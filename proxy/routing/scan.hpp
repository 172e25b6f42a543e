#pragma once

#include <cstdint>
#include <string>

#include "proxy/routing/encode.hpp"
#include "proxy/routing/routes.hpp"

namespace picket::proxy {

/// What one or more steps have found.
struct ScanPage {
  uint64_t cursor = 0;  ///< For the client, or for the next step.
  std::string keys;     ///< As bulk strings.
  size_t count = 0;
  /// The last step ended for a reason of the proxy's, not because the node had done enough work.
  bool cut_short = false;

  [[nodiscard]] std::string reply() const;
};

/// One SCAN at one node. The proxy walks the slots in order, asking the owner of each.
///
/// A node's cursor is a slot (14 bits) and a position in that slot's table (32 bits), which means
/// nothing to another process. A node notices a position that is not its own, unless it is of the
/// first release. So the client's cursor adds 7 bits of Routes::era(), and a change there starts
/// the slot again too. The 53 bits also fit a JavaScript number.
class ScanStep {
 public:
  ScanStep(const Routes& routes, uint8_t database, uint64_t client_cursor);

  [[nodiscard]] Place place() const { return place_; }
  [[nodiscard]] uint64_t node_cursor() const { return node_cursor_; }

  /// Adds the node's reply to `page`.
  Status finish(const Routes& routes, std::string_view reply, ScanPage& page) const;

 private:
  Place place_;
  Slot last_slot_;
  uint64_t era_;
  uint64_t generation_;
  uint64_t node_cursor_;
};

}  // namespace picket::proxy
