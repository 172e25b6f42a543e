#include "node/storage/recovery.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "node/commands/containers/common.hpp"
#include "node/persist/rdb/file_reader.hpp"
#include "node/persist/unit_splitter.hpp"

namespace picket::node {
namespace {

/// Whether the file is a snapshot that Picket wrote, going by its first field.
bool is_own_snapshot(io::Disk& disk, const std::string& path) {
  constexpr size_t kFirstFieldEnd = 32;
  const Result<io::FilePtr> file = disk.open(path);
  if (!file) return false;
  const Result<std::string> start = (*file)->read_at(0, kFirstFieldEnd);
  return start && start->find(SnapshotHeader::kFirstField) != std::string::npos;
}

/// The files that a manifest lists, in the order in which they are loaded. Its lines are like
/// "file appendonly.aof.1.base.rdb seq 1 type b".
Result<std::vector<std::string>> parse_manifest(std::string_view text) {
  std::vector<std::string> names;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.empty() || line.starts_with('#')) continue;

    const std::vector<std::string> words = TRY(split_words(line));
    std::string name;
    std::string type;
    for (size_t i = 0; i + 1 < words.size(); i += 2) {
      if (words[i] == "file") name = words[i + 1];
      if (words[i] == "type") type = words[i + 1];
    }
    const bool plain_name = !name.empty() && name.find('/') == std::string::npos;
    if (!plain_name || (type != "b" && type != "i" && type != "h")) {
      return fail("line {} does not name a file and its type", number);
    }
    if (type != "h") names.insert(type == "b" ? names.begin() : names.end(), name);
  }
  return names;
}

}  // namespace

LoadOptions load_options(Engine& engine) {
  return {container_limits(engine.settings()), engine.keyspace().usage};
}

void replace_data(Engine& engine, LoadedSnapshot& loaded) {
  engine.changes().replace_databases([&] { engine.keyspace().swap_contents(*loaded.keyspace); });
  engine.host().discard(std::move(loaded.keyspace));
}

Status apply_foreign_unit(Replayer& replayer, std::string_view commands) {
  constexpr size_t kShown = 100;
  const uint64_t failures = replayer.failures();
  if (TRY(replayer.apply(commands)) == commands.size() && replayer.failures() == failures)
    return {};
  return fail("Picket cannot run {}", quote(commands.substr(0, kShown)));
}

Result<std::string> find_redis_log(io::Disk& disk, const FolderLayout& paths) {
  for (const std::string& log : {paths.redis_manifest, paths.redis_single_file}) {
    if (!disk.exists(log)) continue;
    const bool taken_over = disk.exists(paths.incoming) || is_own_snapshot(disk, paths.snapshot) ||
                            !TRY(list_segments(disk, paths.log)).empty();
    return taken_over ? "" : log;
  }
  return "";
}

Result<Recovery::Outcome> Recovery::read_folder(const FolderLayout& paths, bool prefer_redis_log) {
  if (disk_.exists(paths.incoming)) {
    TRY(load(paths.incoming));
    outcome_.log.end = outcome_.snapshot.position;
    return std::move(outcome_);
  }
  const bool has_snapshot = disk_.exists(paths.snapshot);
  if (prefer_redis_log || !has_snapshot) {
    const std::string log = TRY(find_redis_log(disk_, paths));
    if (!log.empty()) return read_file(log);
  }

  TRY(has_snapshot ? load(paths.snapshot) : on_header_({}));
  const auto start = has_snapshot ? std::optional{outcome_.snapshot.position} : std::nullopt;
  outcome_.log = TRY(scan_log(disk_, paths.log, start, [&](auto units) { return replay(units); }));
  engine_.stream().take_pending();
  return std::move(outcome_);
}

Result<Recovery::Outcome> Recovery::read_file(const std::string& path) {
  outcome_.from_redis_log = true;
  TRY(path.ends_with(".manifest") ? read_manifest(path) : read_redis_part(path, true));
  engine_.stream().take_pending();
  return std::move(outcome_);
}

Status Recovery::load(const std::string& path) {
  LoadedSnapshot loaded = TRY(load_snapshot(loop_, disk_, path, load_options(engine_)));
  replace_data(engine_, loaded);
  outcome_.snapshot = std::move(loaded.facts);
  engine_.stream().reset({outcome_.snapshot.position.offset, outcome_.snapshot.header.stream_db});
  const Status taken = on_header_(outcome_.snapshot.header);
  if (!taken) return fail("{}: {}", path, taken.message());
  return {};
}

Status Recovery::replay(std::string_view units) {
  note_replaying(units);
  if (TRY(replayer_.apply(units)) != units.size()) return fail("it ends inside a command");
  outcome_.failed_commands = replayer_.failures();
  outcome_.last_failure = replayer_.last_failure();
  return {};
}

void Recovery::note_replaying(std::string_view units) {
  engine_.stream().take_pending();
  outcome_.replayed_bytes += units.size();
  if (on_replay) on_replay(engine_.stream().position().db, units);
}

Status Recovery::read_manifest(const std::string& path) {
  const Result<std::vector<std::string>> names = parse_manifest(TRY(disk_.map(path))->bytes());
  if (!names) return fail("{}: {}", path, names.message());
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  for (const std::string& name : *names) {
    if (!outcome_.log.torn_tail.empty()) {
      return fail("{}, yet another part follows", outcome_.log.torn_tail);
    }
    TRY(read_redis_part(folder + name, &name == &names->front()));
  }
  return {};
}

Status Recovery::read_redis_part(const std::string& path, bool first) {
  const auto file = TRY(disk_.map(path));
  size_t position = 0;
  if (first) {
    TRY(rdb::has_magic(file->bytes()) ? load(path) : on_header_({}));
    position = outcome_.snapshot.bytes;
  }
  engine_.stream().reset({.offset = engine_.stream().offset(), .db = 0});
  UnitSplitter splitter{engine_.dispatcher().names().renames()};
  while (position < file->bytes().size()) {
    Result<UnitSplitter::Unit> unit = splitter.next(file->bytes().substr(position));
    if (unit) note_replaying(unit->commands);
    const Status applied = unit ? apply_foreign_unit(replayer_, unit->commands) : unit.take_error();
    if (!applied) return fail("{}: at offset {}: {}", path, position, applied.message());
    if (unit->length == 0) {
      outcome_.log.torn_tail = fmt::format("{}: incomplete command at offset {}", path, position);
      break;
    }
    position += unit->length;
  }
  return {};
}

}  // namespace picket::node
