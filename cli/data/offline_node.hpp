#pragma once

#include <functional>
#include <string>

#include "cli/data/commands.hpp"
#include "common/runtime/event_loop.hpp"
#include "node/feed/bare_engine.hpp"
#include "node/storage/recovery.hpp"

namespace picket::cli {

/// A node's engine without its server, to rebuild in memory the data that files hold.
class OfflineNode {
 public:
  /// Once. `on_replay` hears of the logged commands, with the database that they start in.
  Result<node::Recovery::Outcome> read(
      const DataPath& data, const std::function<void(int db, std::string_view)>& on_replay = {});

  node::Keyspace& keyspace() { return bare_.keyspace(); }
  /// Expired ones too.
  Status for_each_key(FunctionRef<Status(int db, const node::Entry&)> visit) {
    return bare_.for_each_key(visit);
  }
  [[nodiscard]] const node::feed::Libraries& libraries() { return bare_.libraries(); }

 private:
  runtime::EventLoop loop_;
  node::feed::BareEngine bare_{loop_, Random::from_entropy()};
};

node::FolderLayout layout_of(const DataPath& folder);
/// If the path is plainly only a part of some data, a sentence that says so.
std::string what_else_belongs_to(const DataPath& data);

}  // namespace picket::cli
