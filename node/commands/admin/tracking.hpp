#pragma once

#include "common/frontend/trackers.hpp"
#include "node/engine/engine.hpp"

namespace picket::node {

/// A node's client-side caching: it tells frontend::Trackers what sessions read and change.
/// Keyspace thread only.
class Tracking {
 public:
  explicit Tracking(Engine& engine);

  [[nodiscard]] const frontend::Trackers& table() const { return table_; }
  void stop(const Session& session) { table_.stop(session.id); }

  void on_finished(const Call& call);
  void on_key_changed(const Session* by, std::string_view key);
  void on_flushed() { table_.on_flushed(); }

 private:
  Status tracking_command(Context& ctx, Args args);
  void tell(uint64_t id, frontend::Trackers::Mode& mode, frontend::Trackers::Key key);

  Engine& engine_;
  frontend::Trackers table_{std::bind_front(&Tracking::tell, this)};
  /// The proxy's client that makes the change which is being told, if it has been named.
  uint64_t author_ = 0;
};

}  // namespace picket::node
