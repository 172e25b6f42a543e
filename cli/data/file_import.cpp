#include "cli/data/file_import.hpp"

#include <filesystem>

#include "cli/data/offline_node.hpp"
#include "cli/data/rival_files.hpp"
#include "cli/data/snapshot_file.hpp"
#include "cli/remote/progress.hpp"
#include "common/base/plural.hpp"
#include "common/topology/holdings.hpp"
#include "node/core/cluster/holdings_record.hpp"
#include "node/server/posix_disk.hpp"

namespace picket::cli {
namespace {

/// Tells the keys to import from those that were not asked for, and from those that a move has left
/// in the files of a node whose shard does not own them.
class FileKeys {
 public:
  FileKeys(const Selection& selection, std::optional<topology::Holdings> owned)
      : selection_(selection), owned_(std::move(owned)) {}

  [[nodiscard]] bool takes(int db, std::string_view key) const {
    return selection_.takes(key) && is_owned(db, key);
  }
  /// Call once for each key.
  void count(int db, std::string_view key) { strangers_ += is_owned(db, key) ? 0 : 1; }
  void report() const {
    if (strangers_ == 0) return;
    ProgressLine::print(fmt::format(
        "left out {} that {} to other shards; this one had {}", counted(strangers_, "key"),
        strangers_ == 1 ? "belongs" : "belong", owned_->empty() ? "none" : describe(*owned_)));
  }

 private:
  [[nodiscard]] bool is_owned(int db, std::string_view key) const {
    return !owned_ || contains(*owned_, db, slot_of(key));
  }

  const Selection& selection_;
  std::optional<topology::Holdings> owned_;
  uint64_t strangers_ = 0;
};

Result<std::optional<topology::Holdings>> holdings_at(const DataPath& source,
                                                      const node::SnapshotHeader& header) {
  if (std::error_code ignored; !std::filesystem::is_directory(source.path, ignored)) {
    return node::HoldingsRecord::in_snapshot(header);
  }
  const node::FolderLayout paths = layout_of(source);
  auto owned = TRY(node::HoldingsRecord::in_folder(node::posix_disk(), paths));
  if (!owned && node::posix_disk().exists(paths.state)) {
    ProgressLine::print(
        "warning: the folder does not record its shard's slots. If it is from the middle of a "
        "move, it has stale keys of another shard");
  }
  return owned;
}

/// A log is replayed here first, because its commands may span the target's shards.
Status import_through_memory(const DataPath& source, ImportTarget& target) {
  TRY(check_rival_files(source));
  OfflineNode offline;
  const node::Recovery::Outcome found = TRY(offline.read(source));
  if (found.failed_commands > 0) return fail("{} logged commands failed", found.failed_commands);
  if (!found.log.torn_tail.empty()) ProgressLine::print("leaving out " + found.log.torn_tail);

  FileKeys keys{target.selection(), TRY(holdings_at(source, found.snapshot.header))};
  TRY(offline.for_each_key([&](int db, const node::Entry& entry) -> Status {
    keys.count(db, entry.key());
    if (keys.takes(db, entry.key())) TRY(target.claim(db));
    return {};
  }));
  ProgressLine progress;
  TRY(offline.for_each_key([&](int db, const node::Entry& entry) {
    if (progress.due())
      ProgressLine::print(fmt::format("copying: {}", counted(target.keys_copied(), "key")));
    return keys.takes(db, entry.key()) ? target.copy(db, entry) : Status{};
  }));
  keys.report();
  return target.set_libraries(offline.libraries());
}

Status import_snapshot(const DataPath& source, ImportTarget& target) {
  node::SnapshotHeader header;
  TRY(read_leading_fields(source.path,
                          [&](auto name, auto text) { return header.read_aux(name, text); }));
  FileKeys keys{target.selection(), TRY(holdings_at(source, header))};
  const auto wanted = [&](int db, const node::Entry& entry) -> Result<bool> {
    return keys.takes(db, entry.key());
  };
  const node::SnapshotFacts facts =
      TRY(survey_snapshot(source.path, target, [&](int db, const node::Entry& entry) {
        keys.count(db, entry.key());
        return wanted(db, entry);
      }));
  std::error_code ignored;
  const bool commands_follow = facts.bytes < std::filesystem::file_size(source.path, ignored);
  if (commands_follow) return import_through_memory(source, target);

  TRY(copy_snapshot(source.path, facts, target, wanted));
  keys.report();
  node::feed::Libraries libraries;
  TRY(libraries.load(facts.header.libraries));
  return target.set_libraries(libraries);
}

}  // namespace

Status import_files(const DataPath& source, ImportTarget& target) {
  if (const std::string rest = what_else_belongs_to(source); !rest.empty()) {
    ProgressLine::print("warning: " + rest);
  }
  TRY(source.path.ends_with(".rdb") ? import_snapshot(source, target)
                                    : import_through_memory(source, target));
  TRY(target.check_room());
  ProgressLine::print(fmt::format("done: copied {}", counted(target.keys_copied(), "key")));
  return {};
}

}  // namespace picket::cli
