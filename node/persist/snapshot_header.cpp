#include "node/persist/snapshot_header.hpp"

#include <fmt/format.h>

#include "common/base/numbers.hpp"
#include "common/base/text.hpp"
#include "common/catalog/slot.hpp"

namespace picket::node {
namespace {

constexpr std::string_view kVersionAux = "picket-format";
constexpr std::string_view kLineageAux = "picket-lineage";
constexpr std::string_view kOffsetAux = "picket-offset";
constexpr std::string_view kExtraAuxPrefix = "picket-extra-";
/// Redis's own fields, with the same meaning.
constexpr std::string_view kUsedMemoryAux = "used-mem";
constexpr std::string_view kStreamDbAux = "repl-stream-db";

}  // namespace

void SnapshotHeader::write(rdb::Output& out, int rdb_version, UnixMillis now) const {
  out.raw(fmt::format("REDIS{:04}", rdb_version));
  out.aux(kFirstField, PICKET_VERSION);
  out.aux("ctime", NumberText{now / 1000});
  if (used_memory) out.aux(kUsedMemoryAux, NumberText{*used_memory});
  out.aux(kVersionAux, NumberText{kVersion});
  if (position) {
    out.aux(kLineageAux, NumberText{position->lineage});
    out.aux(kOffsetAux, NumberText{position->offset});
  }
  out.aux(kStreamDbAux, NumberText{stream_db});
  for (const auto& [name, text] : extras) out.aux(std::string{kExtraAuxPrefix} + name, text);
  for (const std::string& source : libraries) {
    out.tag(rdb::Tag::Library);
    out.string(source);
  }
}

Status SnapshotHeader::read_aux(std::string_view name, std::string_view text) {
  if (name.starts_with(kExtraAuxPrefix)) {
    extras.emplace(name.substr(kExtraAuxPrefix.size()), text);
  } else if (name == kVersionAux && to_integer(text) != kVersion) {
    return fail("the snapshot has version {}, and this Picket reads version {}", printable(text),
                kVersion);
  } else if (name == kUsedMemoryAux) {
    used_memory = to_unsigned(text);
  } else if (name == kStreamDbAux) {
    // Redis writes -1 when its next command will be a SELECT.
    const int64_t db = to_integer(text).value_or(0);
    stream_db = db >= 0 && db < kDatabaseCount ? static_cast<int>(db) : 0;
  } else if (name == kLineageAux || name == kOffsetAux) {
    const std::optional<uint64_t> number = to_unsigned(text);
    if (!number) return fail("the field {} is not a number", name);
    if (!position) position.emplace();
    (name == kLineageAux ? position->lineage : position->offset) = *number;
  }
  return {};
}

}  // namespace picket::node
