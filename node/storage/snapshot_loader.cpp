#include "node/storage/snapshot_loader.hpp"

#include <algorithm>

#include "common/base/log.hpp"
#include "node/persist/rdb/file_reader.hpp"

namespace picket::node {
namespace {

Status read_items(const io::MappedFile& file, const ContainerLimits& limits, TakeEntry take,
                  SnapshotFacts& facts) {
  // What has been read counts as this process's memory until it is released.
  const size_t release_step = std::max<size_t>(1 << 20, file.bytes().size() / 64);
  rdb::FileReader reader{file.bytes(), facts.version, limits};
  for (size_t released = 0;;) {
    rdb::Item item = TRY(reader.next());
    facts.bytes = reader.position();
    switch (item.kind) {
      case rdb::Item::Kind::Key:
        ++facts.keys;
        TRY(take(item.db, std::move(item.entry), facts.bytes));
        break;
      case rdb::Item::Kind::Aux:
        TRY(facts.header.read_aux(item.name, item.text));
        break;
      case rdb::Item::Kind::Library:
        facts.header.libraries.emplace_back(item.text);
        break;
      case rdb::Item::Kind::ModuleState:
        log::warning("leaving out the settings and indexes of the module {}", item.name);
        break;
      case rdb::Item::Kind::End:
        return {};
    }
    if (facts.bytes >= released + release_step) file.release(released = facts.bytes);
  }
}

Result<SnapshotFacts> read_mapped(io::Loop& loop, const io::File& file,
                                  const io::MappedFile& mapped, const ContainerLimits& limits,
                                  TakeEntry take) {
  SnapshotFacts facts{.version = TRY(rdb::version_of(mapped.bytes()))};
  std::optional<Result<uint64_t>> checksum;
  const auto checker = loop.make_worker("picket-check", io::Worker::Priority::Normal);
  checker->submit([&] { checksum = verify_checksum(file, mapped.bytes().size()); });
  TRY(read_items(mapped, limits, take, facts));
  checker->drain();
  if (facts.bytes != mapped.bytes().size()) checksum = verify_checksum(file, facts.bytes);
  const LogPosition as_foreign{.lineage = TRY(std::move(*checksum)), .offset = 1};
  facts.position = facts.header.position.value_or(as_foreign);
  return facts;
}

}  // namespace

Result<uint64_t> verify_checksum(const io::File& file, uint64_t size) {
  std::string part;
  return rdb::verify_checksum(size, [&](uint64_t at, size_t length) -> Result<std::string_view> {
    part = TRY(file.read_at(at, length));
    if (part.size() < length) return fail("the file ends at offset {}", at + part.size());
    return std::string_view{part};
  });
}

std::optional<uint64_t> stated_memory(const io::File& file) {
  constexpr size_t kFirstFieldsBytes = 256;
  const Result<std::string> start = file.read_at(0, kFirstFieldsBytes);
  const Result<int> version = rdb::version_of(start ? *start : "");
  if (!version) return std::nullopt;
  const ContainerLimits limits;
  rdb::FileReader reader{*start, *version, limits};
  SnapshotHeader header;
  while (!header.used_memory) {
    const Result<rdb::Item> item = reader.next();
    if (!item || item->kind != rdb::Item::Kind::Aux || !header.read_aux(item->name, item->text))
      break;
  }
  return header.used_memory;
}

Result<SnapshotFacts> read_snapshot(io::Loop& loop, io::Disk& disk, const std::string& path,
                                    const ContainerLimits& limits, TakeEntry take) {
  const io::FilePtr file = TRY(disk.open(path));
  Result<SnapshotFacts> facts = read_mapped(loop, *file, *TRY(disk.map(path)), limits, take);
  if (!facts) return fail("{}: {}", path, facts.message());
  return facts;
}

Result<LoadedSnapshot> load_snapshot(io::Loop& loop, io::Disk& disk, const std::string& path,
                                     const LoadOptions& options,
                                     const std::atomic<bool>* cancelled) {
  auto keyspace = std::make_shared<Keyspace>();
  keyspace->expiry = Expiry::Ignore;
  keyspace->usage = options.usage;
  keyspace->set_time(loop.unix_millis());
  const auto put = [&](int index, EntryPtr entry, uint64_t read_bytes) -> Status {
    if (cancelled != nullptr && *cancelled) return fail("loading was cancelled");
    Database& db = keyspace->db(index);
    const size_t before = db.dataset() != nullptr ? db.dataset()->size() : 0;
    const Entry& stored = *entry;
    db.put(std::move(entry));
    if (db.dataset()->size() > before) return {};
    return fail("at offset {}: the key {} appears twice", read_bytes, quote(stored.key()));
  };
  SnapshotFacts facts = TRY(read_snapshot(loop, disk, path, options.limits, put));
  return LoadedSnapshot{std::move(facts), std::move(keyspace)};
}

}  // namespace picket::node
