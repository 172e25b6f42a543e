#include "cli/data/offline_node.hpp"

#include <filesystem>

#include "common/base/memory.hpp"
#include "node/commands/families.hpp"
#include "node/commands/transfer_commands.hpp"
#include "node/server/posix_disk.hpp"

namespace picket::cli {

OfflineNode::OfflineNode() : Host(member) {
  node::Registry& registry = engine_.registry();
  node::add_data_commands(registry);
  node::add_transfer_commands(registry);
  // A server's own records and its scripts change no key.
  for (const catalog::Command& command : catalog::all()) {
    const std::string_view family = command.root().name;
    if (registry.handler(command.id)) continue;
    if (family != "picket" && family != "script" && family != "function") continue;
    registry.add(command.name, [this, family](node::Context& /*ctx*/, Args args) {
      if (family == "function") functions_.emplace_back(args);
      return Status{};
    });
  }
}

size_t OfflineNode::used_memory() const { return memory::used(); }

Result<node::Recovery::Outcome> OfflineNode::read(
    const DataPath& data, const std::function<void(int db, std::string_view)>& on_replay) {
  node::Recovery recovery{
      loop_, node::posix_disk(), engine_, [this](const node::SnapshotHeader& header) {
        for (const std::string_view source : header.libraries) {
          functions_.emplace_back(
              std::array<std::string_view, 4>{"FUNCTION", "LOAD", "REPLACE", source});
        }
        return Status{};
      }};
  recovery.on_replay = on_replay;
  std::error_code not_a_folder;
  if (!std::filesystem::is_directory(data.path, not_a_folder)) return recovery.read_file(data.path);

  settings_.dir = data.path;
  settings_.dbfilename = data.dbfilename;
  settings_.appenddirname = data.appenddirname;
  settings_.appendfilename = data.appendfilename;
  node::Recovery::Outcome found = TRY(recovery.read_folder(node::FolderLayout{settings_}, true));
  if (found.snapshot.bytes == 0 && found.log.segments.empty() && !found.from_redis_log) {
    return fail("{} holds neither {} nor a log in {}", data.path, data.dbfilename,
                data.appenddirname);
  }
  return found;
}

}  // namespace picket::cli
