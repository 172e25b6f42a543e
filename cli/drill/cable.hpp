#pragma once

#include <functional>
#include <list>
#include <optional>
#include <vector>

#include "cli/drill/caller.hpp"
#include "common/runtime/listener.hpp"

namespace picket::cli {

/// Carries the connections of a local cluster, so that a part of it can be cut off without root. Of
/// a connection that is cut it passes on nothing, not even the closing, and afterwards it delivers
/// what it held: to both ends, that is a network that dropped every packet.
class Cable {
 public:
  /// Parts of the cluster are numbered from 0.
  using Part = int;
  static constexpr Part kNoPart = -1;
  /// Tells where a connection comes from. It is called on the cable's thread.
  using FindCaller = std::function<Part(const runtime::Socket& accepted)>;

  explicit Cable(FindCaller find_caller);
  ~Cable();

  /// Connections to the loopback port `from` lead to the loopback port `to`, in `part`.
  Status forward(uint16_t from, uint16_t to, Part part);
  /// Cuts the connections between `part` and the others. Without a part, mends them.
  void isolate(std::optional<Part> part);

 private:
  class Wire;

  FindCaller find_caller_;
  std::optional<Part> isolated_;
  std::list<runtime::Listener> listeners_;
  std::list<Wire> wires_;
  LoopThread thread_;
};

}  // namespace picket::cli
