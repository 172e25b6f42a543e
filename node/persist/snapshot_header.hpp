#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.hpp"
#include "common/base/time.hpp"
#include "node/persist/log_format.hpp"
#include "node/rdb/output.hpp"

namespace picket::node {

/// What a snapshot holds beside its keys. Picket's own part is in aux fields, which peers ignore.
struct SnapshotHeader {
  /// The version of those fields.
  static constexpr int kVersion = 1;
  /// The aux field that every snapshot of Picket's starts with.
  static constexpr std::string_view kFirstField = "picket-ver";

  /// Where in the stream it was taken. Absent from a peer's file.
  std::optional<LogPosition> position;
  /// The database that the stream had selected there.
  int stream_db = 0;
  /// The memory that its writer used, as Redis states it too.
  std::optional<uint64_t> used_memory;
  std::map<std::string, std::string, std::less<>> extras;
  std::vector<std::string> libraries;

  /// Starts a file of the given RDB version.
  void write(rdb::Output& out, int rdb_version, UnixMillis now) const;
  /// Takes note of an aux field of a file that is being read.
  Status read_aux(std::string_view name, std::string_view text);
};

}  // namespace picket::node
