#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/data/commands.hpp"
#include "node/server/persistence/recovery.hpp"

namespace picket::cli {

/// A node's engine without its server, to rebuild in memory the data that files hold.
class OfflineNode final : private node::Host {
 public:
  OfflineNode();

  /// Once. `on_replay` hears of the logged commands, with the database that they start in.
  Result<node::Recovery::Outcome> read(
      const DataPath& data, const std::function<void(int db, std::string_view)>& on_replay = {});

  node::Keyspace& keyspace() { return engine_.keyspace(); }
  /// The FUNCTION commands that, in this order, make the data's libraries.
  [[nodiscard]] const std::vector<OwnedArgs>& function_commands() const { return functions_; }

 private:
  [[nodiscard]] Instant now() const override;
  [[nodiscard]] Duration unix_time() const override;
  void discard(node::Garbage /*garbage*/) override {}
  void request_turn() override {}
  void poll() override {}

  Settings settings_;
  node::Engine engine_{settings_, *this};
  std::vector<OwnedArgs> functions_;
};

}  // namespace picket::cli
