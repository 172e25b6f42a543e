#include "cli/data/offline_node.hpp"

#include <filesystem>

#include "node/server/posix_disk.hpp"

namespace picket::cli {

Result<node::Recovery::Outcome> OfflineNode::read(
    const DataPath& data, const std::function<void(int db, std::string_view)>& on_replay) {
  node::Recovery recovery{loop_, node::posix_disk(), bare_.engine(),
                          [this](const node::SnapshotHeader& header) {
                            return bare_.libraries().load(header.libraries);
                          }};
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
