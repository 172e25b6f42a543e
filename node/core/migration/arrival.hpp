#pragma once

#include <optional>

#include "node/migration/importer.hpp"
#include "node/migration/protocol.hpp"

namespace picket::node {

/// The target's part in one attempt, from the source's PICKET IMPORT BEGIN until the topology shows
/// that the batch was handed off or that the attempt has ended. Keyspace thread only.
///
/// Invariant: END is answered only when the whole in-sync set has the whole batch.
class Arrival {
 public:
  Arrival(Engine& engine, const topology::Attempt& attempt, const Session& source)
      : engine_(engine), attempt_(attempt), source_(source.id), importer_(engine, attempt.batch) {}
  Arrival(const Arrival&) = delete;
  /// The engine must be idle.
  ~Arrival();

  /// `bytes` is the source's estimate of all that the move has yet to bring.
  Status take_forecast(Context& ctx, size_t bytes);
  Status take_data(Context& ctx, std::string_view frame);
  Status take_end(Context& ctx, std::optional<uint64_t> source_time);
  /// The end of a turn in which the engine is idle. `replicated` tells what the in-sync set has.
  void step(const repl::Gate& replicated);
  /// Part of what has arrived may be gone, so the source must start again.
  void spoil() { spoiled_ = true; }

  [[nodiscard]] const topology::Attempt& attempt() const { return attempt_; }
  [[nodiscard]] bool is_sealed() const { return receiving_.is_sealed(); }

 private:
  Status check_open(const Context& ctx) const;
  Status check_room(size_t bytes) const;

  Engine& engine_;
  const topology::Attempt attempt_;
  const uint64_t source_;  ///< The id of the session that began it.
  migration::Importer importer_;
  bool spoiled_ = false;
  migration::Receiving receiving_;
  std::optional<WaitId> end_wait_;
};

/// The reply to a source whose attempt is over, or not yet known here.
Error no_such_import();

}  // namespace picket::node
