#pragma once

#include <string>
#include <utility>

#include "common/base/result.hpp"
#include "common/topology/messages.hpp"

namespace picket::sentinel {

/// A sentinel's one file: the line "picket-sentinel VERSION CRC32", then a SentinelState in
/// Protobuf. The folder is locked while the object lives. Any thread, one at a time.
class StateFile {
 public:
  static Result<StateFile> lock(const std::string& folder);
  StateFile(StateFile&& other) noexcept
      : path_(std::move(other.path_)), lock_(std::exchange(other.lock_, -1)) {}
  ~StateFile();

  /// On a blank disk, draws an id and saves it.
  [[nodiscard]] Result<topology::SentinelState> load() const;
  /// Replaces the file atomically and durably.
  Status save(const topology::SentinelState& state) const;

 private:
  StateFile(std::string path, int lock) : path_(std::move(path)), lock_(lock) {}

  std::string path_;
  int lock_;
};

}  // namespace picket::sentinel
