#pragma once

#include <string_view>

#include "common/base/time.hpp"
#include "common/catalog/command.hpp"
#include "node/store/dataset.hpp"

namespace picket::node {

struct Session;

enum class Origin : uint8_t {
  Client,
  Transaction,
  Script,
  Stream,  ///< Replayed from the log or sent by the primary. It passes no guard.
};

/// One command on its way through the engine.
struct Call {
  Session& session;
  const catalog::Command& command;
  Args args;
  Origin origin = Origin::Client;
  KnownKeys keys;
  /// The request as it arrived, if in RESP form, so that replicating it is one copy.
  std::string_view bytes;
  /// What guards and holds go by: the command's flags, amended by what a script declares.
  catalog::Flags flags = command.flags;
};

inline bool is_exec(const catalog::Command& command) { return command.name == "exec"; }

/// EVAL, FCALL and their kin.
inline bool runs_script(const catalog::Command& command) {
  return command.has(catalog::Category::Scripting) && command.has_keys();
}

/// Watches every call, for statistics, the slow log, MONITOR and client-side caching.
class CallObserver {
 public:
  virtual void on_starting(const Call& call) = 0;
  /// Not called for an attempt that ended by blocking on keys.
  virtual void on_finished(const Call& call, Duration took, size_t reply_bytes,
                           const Status& outcome) = 0;
  /// A request that never ran. `command` is null if it names none.
  virtual void on_refused(Session& session, const catalog::Command* command,
                          std::string_view error) = 0;
  /// `by` is null for expiry and eviction.
  virtual void on_key_changed(const Session* by, int db, std::string_view key) = 0;
  virtual void on_flushed() = 0;
  virtual void on_closed(Session& session) = 0;

 protected:
  ~CallObserver() = default;
};

}  // namespace picket::node
