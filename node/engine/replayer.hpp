#pragma once

#include <string>
#include <string_view>

#include "node/engine/engine.hpp"

namespace picket::node {

/// Applies a stream that another node made, or this one before a restart, a whole unit at a time.
/// The same bytes go onto the engine's own stream, so the offsets of both agree.
class Replayer {
 public:
  explicit Replayer(Engine& engine) : engine_(engine) {}

  /// Applies the whole units at the front of `bytes` and returns their length; 0 while the engine
  /// is busy. Pass the rest again, with more after it, or call rewind(). An Error means that the
  /// bytes are no stream; the units before it were applied.
  Result<size_t> apply(std::string_view bytes);
  /// The same, but a command that fails is an Error too: this data is not what the stream's author
  /// had. All whole units have been applied even so.
  Result<size_t> apply_faithfully(std::string_view bytes);
  /// Forgets the part of a unit that it has seen.
  void rewind();

  /// Commands that failed here although they had worked where they came from.
  [[nodiscard]] uint64_t failures() const { return failures_; }
  /// Names the latest of them, its key and its error.
  [[nodiscard]] const std::string& last_failure() const { return last_failure_; }

 private:
  Status read(RequestBatch& batch, std::string_view bytes);
  void run(const Request& request);
  void run_transaction(std::string_view unit, std::span<const Request> parsed);

  Engine& engine_;
  Buffer discarded_replies_;
  Session session_{nullptr, discarded_replies_};
  RequestBatch batch_;
  RequestBatch long_unit_batch_;
  /// The length so far of a unit whose EXEC has not arrived; 0 between units.
  size_t open_bytes_ = 0;
  uint64_t failures_ = 0;
  std::string last_failure_;
};

}  // namespace picket::node
