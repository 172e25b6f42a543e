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
      return family == "function" ? libraries_.apply(args) : Status{};
    });
  }
}

size_t OfflineNode::used_memory() const { return memory::used(); }

Result<node::Recovery::Outcome> OfflineNode::read(
    const DataPath& data, const std::function<void(int db, std::string_view)>& on_replay) {
  node::Recovery recovery{
      loop_, node::posix_disk(), engine_,
      [this](const node::SnapshotHeader& header) { return libraries_.load(header.libraries); }};
  recovery.on_replay = on_replay;
  std::error_code not_a_folder;
  if (!std::filesystem::is_directory(data.path, not_a_folder)) return recovery.read_file(data.path);

  node::Recovery::Outcome found = TRY(recovery.read_folder(layout_of(data), true));
  if (found.snapshot.bytes == 0 && found.log.segments.empty() && !found.from_redis_log) {
    return fail("{} holds neither {} nor a log in {}", data.path, data.dbfilename,
                data.appenddirname);
  }
  return found;
}

Status OfflineNode::for_each_key(FunctionRef<Status(int db, const node::Entry&)> visit) {
  for (int db = 0; db < kDatabaseCount; ++db) {
    const node::Dataset& data = keyspace().db(db).all();
    node::Cursor cursor = 0;
    do {
      std::vector<const node::Entry*> entries;
      cursor = data.scan(cursor, [&](const node::Entry& entry) { entries.push_back(&entry); });
      for (const node::Entry* entry : entries) TRY(visit(db, *entry));
    } while (cursor != 0);
  }
  return {};
}

node::FolderLayout layout_of(const DataPath& folder) {
  Settings settings;
  settings.dir = folder.path;
  settings.dbfilename = folder.dbfilename;
  settings.appenddirname = folder.appenddirname;
  settings.appendfilename = folder.appendfilename;
  return node::FolderLayout{settings};
}

std::string what_else_belongs_to(const DataPath& data) {
  const std::filesystem::path path{data.path};
  std::error_code ignored;
  if (exists(path / "nodes.conf", ignored)) {
    return fmt::format("{} holds the keys of only one node of a Redis Cluster", data.path);
  }
  const bool is_folder = is_directory(path, ignored);
  const std::filesystem::path log =
      is_folder ? path / data.appenddirname : path.parent_path() / ".";
  for (const auto& file : std::filesystem::directory_iterator{log, ignored}) {
    if (file.path().extension() != ".manifest" || path.extension() == ".manifest") continue;
    const std::string name = file.path().stem();
    if (is_folder && name != data.appendfilename) {
      return fmt::format("{} is not read without --appendfilename", file.path().string());
    }
    if (!is_folder && path.filename().string().starts_with(name + ".")) {
      return fmt::format("{} is only one part of {}", data.path, file.path().string());
    }
  }
  return "";
}

}  // namespace picket::cli
