#include "cli/data/rival_files.hpp"

#include <filesystem>

#include "cli/data/offline_node.hpp"
#include "cli/data/snapshot_file.hpp"
#include "common/base/numbers.hpp"
#include "common/runtime/clock.hpp"
#include "node/server/posix_disk.hpp"
#include "node/store/comparison.hpp"

namespace picket::cli {
namespace {

using FileTime = std::chrono::system_clock::time_point;

FileTime written_at(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::chrono::file_clock::to_sys(last_write_time(path, ignored));
}

/// Of a single file, or of the parts beside a manifest.
FileTime log_written_at(const std::filesystem::path& log) {
  if (log.extension() != ".manifest") return written_at(log);
  FileTime latest;
  std::error_code ignored;
  for (const auto& part : std::filesystem::directory_iterator{log.parent_path(), ignored}) {
    if (!part.path().filename().string().starts_with(log.stem().string())) continue;
    latest = std::max(latest, written_at(part.path()));
  }
  return latest;
}

/// A copy may have given the file a later time than its snapshot can have taken.
bool has_its_own_time(const std::string& snapshot) {
  constexpr int64_t kLongestSaveSeconds = 600;
  const int64_t written = std::chrono::system_clock::to_time_t(written_at(snapshot));
  int64_t begun = written;
  // Damage is no concern here: it shows if the file comes to be read.
  (void)read_leading_fields(snapshot, [&](std::string_view name, std::string_view text) {
    if (name == "ctime") begun = to_integer(text).value_or(written);
    return Status{};
  });
  return written - kLongestSaveSeconds <= begun;
}

Status require_same_data(const std::string& log, const std::string& snapshot) {
  OfflineNode offline;
  TRY(offline.read({.path = log}));
  offline.keyspace().expiry = node::Expiry::Ignore;
  const node::Tolerance tolerance{.horizon = runtime::unix_millis()};
  const auto require_same = [&](const node::Entry* saved, const node::Entry* logged) -> Status {
    const node::Difference difference = node::compare_keys(saved, logged, tolerance);
    if (difference == node::Difference::None || difference == node::Difference::Bookkeeping) {
      return {};
    }
    const std::string_view key = (saved != nullptr ? saved : logged)->key();
    return fail("they differ in the key {}", quote(key.substr(0, 200)));
  };
  const auto strike_off = [&](int db, node::EntryPtr saved, uint64_t /*read_bytes*/) {
    return require_same(saved.get(), offline.keyspace().db(db).take(saved->key()).get());
  };
  const node::SnapshotHeader header = TRY(read_snapshot_file(snapshot, strike_off)).header;
  TRY(offline.for_each_key([&](int, auto& logged) { return require_same(nullptr, &logged); }));
  node::feed::Libraries libraries;
  TRY(libraries.load(header.libraries));
  if (libraries.code_by_name == offline.libraries().code_by_name) return {};
  return fail("their functions differ");
}

}  // namespace

Status check_rival_files(const DataPath& folder) {
  if (std::error_code ignored; !std::filesystem::is_directory(folder.path, ignored)) return {};
  const node::FolderLayout paths = layout_of(folder);
  const std::string log = TRY(node::find_redis_log(node::posix_disk(), paths));
  if (log.empty() || !node::posix_disk().exists(paths.snapshot)) return {};
  if (log_written_at(log) > written_at(paths.snapshot) && has_its_own_time(paths.snapshot))
    return {};
  const Status same = require_same_data(log, paths.snapshot);
  if (same) return {};
  return fail(
      "{} may be newer than {}: {}. Say which to load: give a node `appendonly no` for the first "
      "or `appendonly yes` for the second, and give an import or a check the file's path",
      paths.snapshot, log, same.message());
}

}  // namespace picket::cli
