#pragma once

#include "cli/data/import_target.hpp"
#include "node/storage/snapshot_loader.hpp"

namespace picket::cli {

Result<node::SnapshotFacts> read_snapshot_file(const std::string& path, node::TakeEntry take);
/// Visits only the aux fields at the start of an RDB file.
Status read_leading_fields(const std::string& path,
                           FunctionRef<Status(std::string_view name, std::string_view text)> visit);

/// Returns whether a key is to be copied. An Error ends the copy.
using KeyFilter = FunctionRef<Result<bool>(int db, const node::Entry&)>;

/// Reads an RDB file without writing anything, so that damage, a type that Picket lacks or a
/// database that is taken shows first. Its `keys` are those that would be copied.
Result<node::SnapshotFacts> survey_snapshot(const std::string& path, ImportTarget& target,
                                            KeyFilter wanted);

/// Then copies its keys, without holding them in memory.
Status copy_snapshot(const std::string& path, const node::SnapshotFacts& surveyed,
                     ImportTarget& target, KeyFilter wanted);

}  // namespace picket::cli
