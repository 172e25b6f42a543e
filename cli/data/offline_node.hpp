#pragma once

#include <functional>
#include <string>

#include <boost/utility/base_from_member.hpp>

#include "cli/data/commands.hpp"
#include "cli/data/libraries.hpp"
#include "common/runtime/event_loop.hpp"
#include "node/storage/recovery.hpp"

namespace picket::cli {

/// A node's engine without its server, to rebuild in memory the data that files hold.
class OfflineNode final : private boost::base_from_member<runtime::EventLoop>, private node::Host {
 public:
  OfflineNode();

  /// Once. `on_replay` hears of the logged commands, with the database that they start in.
  Result<node::Recovery::Outcome> read(
      const DataPath& data, const std::function<void(int db, std::string_view)>& on_replay = {});

  node::Keyspace& keyspace() { return engine_.keyspace(); }
  /// Expired ones too.
  Status for_each_key(FunctionRef<Status(int db, const node::Entry&)> visit);
  [[nodiscard]] const Libraries& libraries() const { return libraries_; }

 private:
  [[nodiscard]] size_t used_memory() const override;
  void discard(node::Garbage /*garbage*/) override {}
  void request_turn() override {}

  runtime::EventLoop& loop_ = member;
  Settings settings_;
  node::Engine engine_{settings_, *this, Random::from_entropy()};
  Libraries libraries_;
};

node::FolderLayout layout_of(const DataPath& folder);
/// If the path is plainly only a part of some data, a sentence that says so.
std::string what_else_belongs_to(const DataPath& data);

}  // namespace picket::cli
