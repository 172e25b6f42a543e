// picket check, for an archive

#include "cli/backup/archives.hpp"
#include "cli/backup/commands.hpp"
#include "cli/backup/times.hpp"
#include "common/base/plural.hpp"
#include "common/topology/holdings.hpp"
#include "node/server/posix_disk.hpp"

namespace picket::cli {
namespace {

using node::archive::Folder;
using node::feed::Change;

bool writes_key(const Change& change, std::string_view key) {
  if (change.flushed) {
    return !change.flushed->databases.empty() || contains(*change.flushed, 0, slot_of(key));
  }
  bool writes = false;
  catalog::for_each_key(change.command, change.words, [&](size_t index, catalog::KeyAccess access) {
    writes |= change.words[index] == key && !access.flags.has(catalog::KeyFlag::ReadOnly);
  });
  return writes;
}

std::string line_for(const Change& change) {
  constexpr size_t kWordsShown = 8;
  constexpr size_t kBytesShown = 60;
  std::string line =
      fmt::format("{}  db {}  {}", format_time(change.time), change.db, to_upper(change.words[0]));
  const Args shown = change.words.first(std::min(change.words.size(), kWordsShown)).subspan(1);
  for (const std::string_view word : shown)
    line += fmt::format(" {}{}", quote(word.substr(0, kBytesShown)),
                        word.size() > kBytesShown ? "..." : "");
  return change.words.size() > kWordsShown ? line + " ..." : line;
}

Status list_writes(const Folder& folder, const node::archive::Manifest& manifest,
                   const CheckOptions& options) {
  const std::string command = to_lower(options.command);
  if (!command.empty() && catalog::find(command) == nullptr)
    return fail("there is no command {}", quote(options.command));
  node::feed::Time listed_until = 0;
  node::feed::Time last = 0;
  std::string last_flush;
  for (const node::archive::Series& series : manifest.series) {
    const auto list = [&](const Change& change) {
      if (change.time <= listed_until || (options.key && !writes_key(change, *options.key)) ||
          (!command.empty() && change.command.root().name != command)) {
        return Status{};
      }
      const std::string line = line_for(change);
      // Each shard has its part of one flush.
      if (!change.flushed || std::exchange(last_flush, line) != line) fmt::print("{}\n", line);
      last = change.time;
      return Status{};
    };
    TRY(for_each_change(folder, series, series.until, print_progress(), list));
    listed_until = series.until;
  }
  if (last == 0) fmt::print("no such write is in the archive\n");
  if (last != 0) fmt::print("to go back to before the last: --until {}\n", format_time(last - 1));
  return {};
}

Status verify_series(const Folder& folder, const node::archive::Series& series) {
  const runtime::EventLoop clock;
  node::archive::Cut cut{clock, folder, series, series.until, print_progress()};
  TRY(cut.load());
  uint64_t keys = 0;
  TRY(cut.for_each_key([&keys](int /*db*/, const node::Entry& /*entry*/, bool /*is_from_base*/) {
    ++keys;
    return Status{};
  }));
  fmt::print("series {}: {} of {} bytes, {} bytes of changes, {} at its end\n", series.id,
             counted(series.bases.size(), "base"), series.base_bytes(), series.change_bytes,
             counted(keys, "key"));
  return {};
}

}  // namespace

Status check_any(const CheckOptions& options) {
  const Folder folder{node::posix_disk(), options.data.path};
  const Result<std::vector<std::string>> parcels = folder.parcel_names();
  const bool searches = options.key || !options.command.empty();
  const bool is_archive = parcels && (!parcels->empty() || folder.has_manifest());
  if (!is_archive && !searches) return check(options);

  TRY(Moment::find(folder, std::nullopt));
  const node::archive::Manifest manifest = TRY(folder.read_manifest());
  if (searches) return list_writes(folder, manifest, options);
  for (const node::archive::Series& series : manifest.series) TRY(verify_series(folder, series));
  for (const std::string& span : covered_times(manifest)) fmt::print("covers {}\n", span);
  fmt::print("{} is sound\n", folder.path());
  return {};
}

}  // namespace picket::cli
