#pragma once

#include <list>
#include <vector>

#include "cli/drill/caller.hpp"
#include "common/runtime/listener.hpp"

namespace picket::cli {

/// Carries one process's connections to the rest of a local cluster, so that it can be cut off
/// without root. While cut it passes on nothing, not even the closing of a connection, and
/// afterwards it delivers what it held: to both ends, that is a network that dropped every packet.
class Cable {
 public:
  Cable();
  ~Cable();

  /// Connections to the loopback port `from` lead to the loopback port `to`.
  Status forward(uint16_t from, uint16_t to);
  void set_cut(bool cut);

 private:
  class Wire;

  bool cut_ = false;
  std::list<runtime::Listener> listeners_;
  std::list<Wire> wires_;
  LoopThread thread_;
};

}  // namespace picket::cli
