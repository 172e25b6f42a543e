#pragma once

#include <string>
#include <string_view>

#include "common/base/result.hpp"
#include "common/base/time.hpp"

namespace picket::io {

/// The process that a role runs in. The role's thread.
class Process {
 public:
  struct Facts {
    int64_t id = 0;
    std::string system;
    std::string executable;
    size_t system_bytes = 0;
  };
  struct CpuTime {
    Duration system{};
    Duration user{};
  };
  enum class CpuUser : uint8_t { Process, Children, Thread };

  [[nodiscard]] virtual Facts facts() const = 0;
  [[nodiscard]] virtual CpuTime cpu_time(CpuUser user) const = 0;
  /// What `maxmemory` limits.
  [[nodiscard]] virtual size_t used_bytes() const = 0;
  [[nodiscard]] virtual size_t resident_bytes() const = 0;
  /// What its container, or else its machine, allows.
  [[nodiscard]] virtual size_t memory_limit() const = 0;
  virtual void release_free_memory() = 0;

  /// The operator's files, such as the configuration, which are read and replaced whole.
  virtual Result<std::string> read_file(const std::string& path) = 0;
  virtual Status replace_file(const std::string& path, std::string_view text) = 0;

  /// Serves nobody meanwhile.
  virtual void sleep(Duration span) = 0;
  /// Ends the process when the running handler has returned.
  virtual void stop() = 0;
  /// Ends it as a crash does. Only a simulated one returns, cut off from its disk and its network.
  virtual void exit_at_once(bool succeeded) = 0;

 protected:
  ~Process() = default;
};

}  // namespace picket::io
