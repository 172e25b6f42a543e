// An RDB file, or a DUMP payload without its checksum. A value that loads must survive being saved
// and loaded again, and must bear every command of its type.
#include "node/persist/dump.hpp"
#include "node/persist/rdb/file_reader.hpp"
#include "node/persist/snapshot_header.hpp"
#include "tests/fuzz/rig.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/unit/persist/values.hpp"

namespace picket::fuzz {
namespace {

using node::Type;

std::vector<std::string_view> commands_for(Type type) {
  switch (type) {
    case Type::String:
      return {"APPEND k x", "INCR k"};
    case Type::List:
      return {"LINSERT k BEFORE a b", "LSET k -1 c", "LREM k 0 a", "RPOP k 2", "LRANGE k 0 -1"};
    case Type::Set:
      return {"SADD k 1 a", "SRANDMEMBER k -3", "SPOP k 2", "SSCAN k 0"};
    case Type::SortedSet:
      return {"ZINCRBY k 1 a", "ZRANK k a", "ZPOPMAX k", "ZRANGE k - + BYLEX", "GEOPOS k a b"};
    case Type::Hash:
      return {"HGETALL k", "HTTL k FIELDS 1 f", "HINCRBY k f 1", "HRANDFIELD k -3", "HDEL k f g"};
    case Type::Stream:
      return {"XINFO STREAM k FULL",
              "XINFO GROUPS k",
              "XINFO CONSUMERS k g1",
              "XPENDING k g1 - + 9",
              "XADD k * f v",
              "XREADGROUP GROUP g1 ann STREAMS k 0",
              "XREADGROUP GROUP g1 ann STREAMS k >",
              "XREADGROUP GROUP g1 bob CLAIM 0 STREAMS k >",
              "XNACK k g1 FAIL IDS 1 1-0 FORCE",
              "XADD k ACKED IDMP p r MAXLEN 2 * f v",
              "XAUTOCLAIM k g1 bob 0 0",
              "XDEL k 1-0 1-1",
              "XTRIM k MAXLEN 1",
              "XREVRANGE k + -",
              "XGROUP DELCONSUMER k g1 ann"};
    case Type::Array:
      return {"ARINFO k FULL", "ARLASTITEMS k 9", "AROP k 0 99 SUM", "ARGREP k - + MATCH 1",
              "ARINSERT k a",  "ARRING k 3 b",    "ARDELRANGE k 1 2"};
    case Type::Bloom:
      return {"BF.INFO k", "BF.MADD k a b c", "BF.EXISTS k a", "BF.CARD k"};
    case Type::Json:
      return {"JSON.RESP k", "JSON.NUMINCRBY k $..* 1", "JSON.ARRPOP k $..*", "JSON.DEL k $.*"};
    case Type::Cuckoo:
      return {"CF.INFO k", "CF.INSERT k ITEMS a b", "CF.DEL k a", "CF.COMPACT k",
              "CF.SCANDUMP k 1"};
    case Type::CountMin:
      return {"CMS.INCRBY k a 5", "CMS.QUERY k a", "CMS.MERGE k 2 k k", "CMS.INFO k"};
    case Type::TopK:
      return {"TOPK.INCRBY k a 5 b 9", "TOPK.LIST k", "TOPK.COUNT k a", "TOPK.QUERY k a"};
    case Type::TDigest:
      return {"TDIGEST.RANK k 1", "TDIGEST.ADD k 1 2", "TDIGEST.MERGE k 1 k",
              "TDIGEST.QUANTILE k 0.5", "TDIGEST.TRIMMED_MEAN k 0.1 0.9"};
  }
  return {};
}

void exercise(const node::Entry& entry) {
  static Rig rig;
  static Client client{rig};
  shrink_limits(rig.settings);
  auto copy = node::restore_value(dump_value(entry), "k", entry.deadline(), {});
  INVARIANT(copy && describe(**copy) == describe(entry));
  rig.engine.in_unit([&] { rig.engine.keyspace().db(0).put(copy.take()); });
  for (const std::string_view line : commands_for(entry.type())) run_checked(client, line);
  run_checked(client, "DEL k");
  rig.take_stream();
}

void read_file(std::string_view file) {
  const Result<int> version = node::rdb::version_of(file);
  if (!version) return;
  (void)node::rdb::verify_checksum(file);
  node::rdb::FileReader reader{file, *version, {}};
  node::SnapshotHeader header;
  using enum node::rdb::Item::Kind;
  for (auto item = reader.next(); item && item->kind != End; item = reader.next()) {
    if (item->kind == Key) exercise(*item->entry);
    if (item->kind == Aux) (void)header.read_aux(item->name, item->text);
  }
}

}  // namespace

void rdb(std::string_view input) {
  if (node::rdb::has_magic(input)) return read_file(input);
  Buffer sealed;
  sealed.append(input);
  node::append_number(sealed, node::rdb::checksum(0, input));
  (void)node::restore_libraries(sealed.view());
  if (const auto entry = node::restore_value(sealed.view(), "k", node::kNever, {}))
    exercise(**entry);
}

}  // namespace picket::fuzz
