#pragma once

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "common/base/result.hpp"
#include "common/base/time.hpp"
#include "common/settings/settings.hpp"

namespace picket::cli {

/// One run after another of this same program in one role. A run never outlives this object, nor
/// the thread that started it.
class Child {
 public:
  /// Its data is in `folder`/`name`, and its log in `folder`/`name`.log.
  Child(ProcessRole role, std::string name, uint16_t port, const std::filesystem::path& folder);
  Child(const Child&) = delete;
  ~Child() { kill(); }

  const ProcessRole role;
  const std::string name;
  const uint16_t port;
  const std::filesystem::path dir;
  const std::filesystem::path log;
  std::vector<std::string> flags;  ///< For the next start; a later one overrides an earlier one.

  Status start();
  [[nodiscard]] bool running() const { return pid_ != 0; }
  [[nodiscard]] pid_t pid() const { return pid_; }
  void signal(int number) const;
  /// Returns when the process is gone.
  void kill();

  struct End {
    bool by_signal;
    std::string text;  ///< Such as "exited with status 1".
  };
  /// Says, once, how a run ended.
  std::optional<End> reap();
  [[nodiscard]] std::string last_log_line() const;

 private:
  pid_t pid_ = 0;
};

/// Keeps SIGINT, SIGTERM and SIGHUP from ending the process, so that it can stop its children. It
/// must be made before any other thread.
class Interrupts {
 public:
  Interrupts();

  /// Sleeps for `span`, and fails early if a signal has come since the last failure.
  Status sleep(Duration span) const;

 private:
  sigset_t signals_{};
};

}  // namespace picket::cli
