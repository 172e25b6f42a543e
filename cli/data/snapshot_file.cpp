#include "cli/data/snapshot_file.hpp"

#include "cli/remote/progress.hpp"
#include "common/base/plural.hpp"
#include "node/persist/rdb/file_reader.hpp"
#include "node/server/posix_disk.hpp"

namespace picket::cli {

Result<node::SnapshotFacts> read_snapshot_file(const std::string& path, node::TakeEntry take) {
  runtime::EventLoop loop;
  return node::read_snapshot(loop, node::posix_disk(), path, {}, take);
}

Status read_leading_fields(
    const std::string& path,
    FunctionRef<Status(std::string_view name, std::string_view text)> visit) {
  const auto file = TRY(node::posix_disk().map(path));
  const auto read = [&]() -> Status {
    const node::ContainerLimits limits;
    node::rdb::FileReader reader{file->bytes(), TRY(node::rdb::version_of(file->bytes())), limits};
    while (true) {
      const node::rdb::Item item = TRY(reader.next());
      if (item.kind != node::rdb::Item::Kind::Aux) return {};
      TRY(visit(item.name, item.text));
    }
  };
  const Status outcome = read();
  if (!outcome) return fail("{}: {}", path, outcome.message());
  return {};
}

Result<node::SnapshotFacts> survey_snapshot(const std::string& path, ImportTarget& target,
                                            KeyFilter wanted) {
  uint64_t keys = 0;
  const auto look = [&](int db, node::EntryPtr entry, uint64_t /*read_bytes*/) -> Status {
    if (!TRY(wanted(db, *entry))) return {};
    ++keys;
    TRY(target.claim(db));
    return {};
  };
  node::SnapshotFacts facts = TRY(read_snapshot_file(path, look));
  facts.keys = keys;
  return facts;
}

Status copy_snapshot(const std::string& path, const node::SnapshotFacts& surveyed,
                     ImportTarget& target, KeyFilter wanted) {
  ProgressLine progress;
  const uint64_t before = target.keys_copied();
  const auto copy = [&](int db, node::EntryPtr entry, uint64_t read_bytes) -> Status {
    if (TRY(wanted(db, *entry))) TRY(target.copy(db, *entry));
    if (!progress.due()) return {};
    ProgressLine::print(fmt::format("copying: {}%, {} of {}", 100 * read_bytes / surveyed.bytes,
                                    target.keys_copied() - before, counted(surveyed.keys, "key")));
    return {};
  };
  TRY(read_snapshot_file(path, copy));
  return target.settle();
}

}  // namespace picket::cli
