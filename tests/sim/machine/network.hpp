#pragma once

#include <memory>
#include <optional>

#include "common/io/socket.hpp"
#include "tests/sim/machine/world.hpp"

namespace picket::sim {

/// TCP between simulated machines. Bytes arrive in order, late and in any pieces; a cut holds them
/// up; a full window holds their sender up; and a machine that lost its power says nothing until it
/// is back and is sent something.
class Network {
 public:
  using Accept = std::function<void(io::Socket)>;

  /// A connection that was made.
  struct Call {
    io::Socket socket;
    /// Expires when the process that was called has closed its end, or has died.
    std::weak_ptr<const void> callee;
  };

  /// At most `window` bytes are on their way in each direction of a connection.
  Network(World& world, size_t window) : world_(world), window_(window) {}
  ~Network();

  /// Makes every socket inert, so that the processes can be destroyed in any order.
  void dismantle();

  /// For the present life of `process`.
  void listen(Process& process, Accept accept);
  void stop_listening(const Process& process);
  /// Tries until it is refused, or `wanted` expires. Then `done` is not called.
  void dial(Process& from, uint16_t port, const std::weak_ptr<const void>& wanted,
            const std::function<void(std::optional<Call>)>& done);
  /// Breaks each of the process's connections with this probability.
  void reset_connections(const Process& process, double probability);

 private:
  struct End;
  struct Listener {
    Process* process = nullptr;
    uint64_t life = 0;
    Accept accept;
  };

  Call connect(Process& from, const Listener& listener);

  World& world_;
  const size_t window_;
  std::map<uint16_t, Listener> listeners_;
  /// Owns both ends of each connection, until both are closed.
  std::vector<std::shared_ptr<End>> ends_;
};

}  // namespace picket::sim
