#include "node/archive/rdb_file.hpp"

#include "node/persist/rdb/value_writer.hpp"
#include "node/persist/snapshot_header.hpp"

namespace picket::node::archive {

Result<RdbFacts> write_rdb(Cut& cut, const io::File& file, UnixMillis now, bool with_module_keys) {
  constexpr size_t kPieceBytes = 1 << 20;
  RdbFacts facts;
  Buffer piece;
  rdb::Output out{piece, /*compress=*/true};
  uint64_t checksum = 0;
  const auto pass_on = [&]() -> Status {
    checksum = rdb::checksum(checksum, piece.view());
    TRY(file.write_at(facts.bytes, piece.view()));
    facts.bytes += piece.size();
    piece.clear();
    return {};
  };

  SnapshotHeader header;
  for (const auto& [name, code] : cut.libraries().code_by_name) header.libraries.push_back(code);
  header.write(out, cut.rdb_version(), now);
  int selected = -1;
  TRY(cut.for_each_key([&](int db, const Entry& entry, bool /*is_from_base*/) -> Status {
    rdb::ValueWriter value{entry, /*active_times=*/false};
    if (value.tag() == rdb::Tag::Module) {
      ++facts.module_keys[traits_of(entry.type()).name];
      if (!with_module_keys) return {};
    }
    ++facts.keys;
    rdb::write_key(out, selected, db, entry, value.tag());
    value.finish(out);
    return piece.size() >= kPieceBytes ? pass_on() : Status{};
  }));
  out.tag(rdb::Tag::End);
  TRY(pass_on());
  out.fixed(checksum);
  TRY(pass_on());
  TRY(file.sync());
  return facts;
}

}  // namespace picket::node::archive
