#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/base/result.hpp"
#include "common/runtime/socket.hpp"
#include "common/runtime/unix_socket.hpp"

namespace picket::runtime {

/// Accepts connections until it is destroyed.
class Listener {
 public:
  using OnAccept = std::function<void(Socket)>;
  static constexpr int kUsualBacklog = 4096;

  /// Listens on each of `hosts`, as in Redis's `bind`: "*" and "::*" are every IPv4 and IPv6
  /// address, and a leading "-" marks one that this machine may lack.
  static Result<Listener> open(EventLoop& loop, const std::vector<std::string>& hosts,
                               uint16_t port, const OnAccept& on_accept,
                               int backlog = kUsualBacklog);
  /// The file goes when the listener does.
  static Result<Listener> open(EventLoop& loop, const UnixSocketFile& file,
                               const OnAccept& on_accept, int backlog);
  Listener(Listener&&) noexcept = default;
  ~Listener();

 private:
  struct Acceptor;
  Listener() = default;
  std::vector<std::shared_ptr<Acceptor>> acceptors_;
};

}  // namespace picket::runtime
