#include "node/archive/cut.hpp"

#include "common/base/hash.hpp"
#include "common/topology/holdings.hpp"
#include "node/feed/standby.hpp"
#include "node/persist/rdb/value_writer.hpp"

namespace picket::node::archive {
namespace {

void erase_holdings(Keyspace& keyspace, const topology::Holdings& flushed) {
  for (const uint32_t db : flushed.databases) keyspace.db(static_cast<int>(db)).flush(false);
  Database& sharded = keyspace.db(0);
  if (sharded.dataset() == nullptr) return;
  for (const auto [first, last] : flushed.slots) {
    for (size_t slot = first; slot <= last; ++slot) {
      std::vector<std::string> keys;
      TableCursor cursor = 0;
      do {
        cursor =
            sharded.dataset()->slot(static_cast<Slot>(slot)).scan(cursor, [&](const Entry* entry) {
              keys.emplace_back(entry->key());
            });
      } while (cursor != 0);
      for (const std::string& key : keys) sharded.erase(key);
    }
  }
}

}  // namespace

Status for_each_change(const Folder& folder, const Series& series, Time until,
                       const OnProgress& on_progress,
                       FunctionRef<Status(const feed::Change&)> visit) {
  Time reached = 0;
  for (uint64_t number = 1; number <= series.change_parcels && reached <= until; ++number) {
    TRY(on_progress("reading changes", number - 1, series.change_parcels));
    const std::string name = series.changes_name(number);
    const ChangeParcel parcel = TRY(folder.read_changes(name));
    const bool is_last = number == series.change_parcels;
    if (parcel.after != reached || (is_last && parcel.until != series.last_parcel_ends))
      return fail("{}/{} does not fit the files around it", folder.path(), name);
    reached = parcel.until;
    const Status read = feed::for_each_change(parcel.changes, [&](const feed::Change& change) {
      return change.time <= until ? visit(change) : Status{};
    });
    if (!read) return fail("{}/{}: {}", folder.path(), name, read.message());
  }
  return {};
}

Cut::Cut(const io::Clock& clock, const Folder& folder, const Series& series, Time time,
         OnProgress on_progress)
    : folder_(folder),
      series_(series),
      time_(time),
      on_progress_(std::move(on_progress)),
      touched_(clock, Random{time}) {}

Status Cut::load() {
  TRY(for_each_change(folder_, series_, time_, on_progress_, [this](const feed::Change& change) {
    note(change);
    return Status{};
  }));
  const bool needs_keys = touches_any_key_ || !names_.empty();
  TRY(read_bases("reading bases", needs_keys, [this](int db, EntryPtr entry) {
    if (is_touched(entry->key())) touched_.keyspace().db(db).put(std::move(entry));
    return Status{};
  }));
  TRY(touched_.libraries().load(base_libraries_));
  TRY(for_each_change(folder_, series_, time_, on_progress_,
                      [this](const feed::Change& change) { return replay(change); }));
  return touched_.for_each_key([this](int /*db*/, const Entry& entry) {
    rdb_version_ = std::max(rdb_version_, rdb::version_for(rdb::ValueWriter{entry, false}.tag()));
    return Status{};
  });
}

void Cut::note(const feed::Change& change) {
  if (change.flushed) flushed_ = flushed_ + *change.flushed;
  touches_any_key_ |=
      change.command.has(catalog::Flag::UnnamedKeys) || change.command.name == "swapdb";
  catalog::for_each_key(change.command, change.words, [&](size_t index, catalog::KeyAccess) {
    names_.insert(xxh3(change.words[index]));
  });
}

bool Cut::is_touched(std::string_view key) const {
  return touches_any_key_ || (!names_.empty() && names_.contains(xxh3(key)));
}

Status Cut::replay(const feed::Change& change) {
  if (change.flushed) {
    erase_holdings(touched_.keyspace(), *change.flushed);
    return {};
  }
  const Status outcome = touched_.run(change.db, change.command, change.words);
  if (outcome) return {};
  return fail("a {} cannot be repeated: {}", change.command.name, printable(outcome.message()));
}

Status Cut::read_bases(std::string_view stage, bool reads_keys, feed::BaseReader::TakeKey take) {
  uint64_t total = 0;
  uint64_t done = 0;
  for (const StoredBase& base : series_.bases) total += base.parcels;
  base_libraries_.clear();
  for (size_t index = 0; index < series_.bases.size(); ++index) {
    const StoredBase& base = series_.bases[index];
    feed::BaseReader reader{TRY(topology::parse_holdings(base.owned))};
    bool has_met_key = false;
    for (uint64_t number = 1; number <= base.parcels; ++number) {
      TRY(on_progress_(stage, done++, total));
      const std::string name = series_.base_name(index, number);
      if (has_met_key && !reads_keys) {
        TRY(folder_.verify(name));
        continue;
      }
      Status taken;
      const Status read =
          reader.add(TRY(folder_.read(name)), number == base.parcels, [&](int db, EntryPtr entry) {
            has_met_key = true;
            taken = take(db, std::move(entry));
            return taken ? Status{} : fail("");
          });
      TRY(std::move(taken));
      if (!read) return fail("{}/{}: {}", folder_.path(), name, read.message());
    }
    rdb_version_ = std::max(rdb_version_, reader.rdb_version());
    std::ranges::copy(reader.libraries(), std::back_inserter(base_libraries_));
  }
  return {};
}

Status Cut::for_each_key(Visit visit) {
  const auto pass_on = [visit](int db, const Entry& entry, bool is_from_base) {
    if (feed::is_mirrors_own(db, entry.key())) return Status{};
    const EntryPtr own = feed::unparked(entry);
    return visit(db, own ? *own : entry, is_from_base);
  };
  if (!touches_any_key_) {
    TRY(read_bases("writing", true, [&](int db, EntryPtr entry) {
      const std::string_view key = entry->key();
      const bool stands =
          !is_touched(key) && (flushed_.empty() || !contains(flushed_, db, slot_of(key)));
      return stands ? pass_on(db, *entry, true) : Status{};
    }));
  }
  return touched_.for_each_key(
      [&](int db, const Entry& entry) { return pass_on(db, entry, false); });
}

}  // namespace picket::node::archive
