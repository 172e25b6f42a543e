#pragma once

#include <memory>
#include <vector>

#include "common/runtime/shuttle.hpp"
#include "common/runtime/socket.hpp"

namespace picket::runtime {

/// Threads that read, write and encrypt for the connections of one loop, and trade whole batches
/// with it. They decide nothing: a byte reaches them only once it has been flushed. That loop's
/// thread.
///
/// Invariant: of one connection, less than two windows of input and at most one of output are
/// between the threads.
class IoThreads {
 public:
  static constexpr size_t kWindow = 256 * 1024;
  /// How long the output of a connection that was closed in good order may wait for its peer.
  static constexpr Duration kLinger = 2min;

  /// `preview` sees the input of several connections, just before their handlers do.
  IoThreads(EventLoop& loop, size_t count, const Shuttle::Preview& preview = {});
  /// After the sockets that adopt() returned.
  ~IoThreads();

  /// `socket` was never started. Without threads it is returned as it is.
  io::Socket adopt(Socket socket);
  /// Offers the kernel what has been flushed, and ends the threads.
  void stop();

 private:
  class Pair;
  std::vector<std::unique_ptr<Pair>> pairs_;
  uint64_t adopted_ = 0;
};

}  // namespace picket::runtime
