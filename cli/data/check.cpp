#include <cstdio>

#include "cli/data/commands.hpp"
#include "cli/data/offline_node.hpp"
#include "cli/data/rival_files.hpp"
#include "common/base/log.hpp"
#include "common/base/numbers.hpp"
#include "common/base/plural.hpp"
#include "common/resp/request_parser.hpp"
#include "node/server/posix_disk.hpp"

namespace picket::cli {
namespace {

/// Prints logged commands so that any Redis takes them.
class PlainPrinter {
 public:
  void print(int db, std::string_view units) {
    Buffer out;
    if (!std::exchange(started_, true) && db != 0)
      resp::Writer{out}.bulks({"SELECT", NumberText{db}});
    std::vector<std::string_view> words;
    while (!units.empty()) {
      words.clear();
      const Result<size_t> length = parser_.parse(units, words, {.max_bulk = INT64_MAX / 2});
      if (!length || words.empty()) break;
      if (!iequals(words[0], "picket")) out.append(units.substr(0, *length));
      units.remove_prefix(*length);
    }
    if (!out.empty()) std::fwrite(out.data(), 1, out.size(), stdout);
  }

 private:
  resp::RequestParser parser_;
  bool started_ = false;
};

/// A segment by itself cannot be replayed, but its checksums can be verified.
Status check_segment(const CheckOptions& options, std::FILE* report) {
  const auto file = TRY(node::posix_disk().map(options.data.path));
  const node::LogPosition start = TRY(node::parse_segment_header(file->bytes()));
  PlainPrinter printer;
  size_t records = 0;
  const auto on_batch = [&](uint64_t /*offset*/, std::string_view units) {
    if (options.resp) printer.print(0, units);
    return Status{};
  };
  const node::Landmark end = TRY(node::read_batches(
      file->bytes(), start, [&](node::Landmark) { ++records; }, on_batch));
  fmt::print(report, "log segment: {}, stream offsets {} to {}\n", counted(records, "record"),
             start.offset, end.offset);
  if (end.position < file->bytes().size()) {
    fmt::print(report, "warning: incomplete record at offset {}\n", end.position);
  }
  return {};
}

void describe(const node::Recovery::Outcome& found, OfflineNode& offline, std::FILE* report) {
  const node::SnapshotFacts& snapshot = found.snapshot;
  if (snapshot.bytes > 0) {
    fmt::print(report, "snapshot: RDB version {}, written by {}, {} bytes, {}, {}\n",
               snapshot.version, snapshot.header.position ? "Picket" : "Redis or Valkey",
               snapshot.bytes, counted(snapshot.keys, "key"),
               counted(snapshot.header.libraries.size(), "library", "libraries"));
  }
  if (!found.log.segments.empty()) {
    fmt::print(report, "log: {}, stream offsets {} to {}\n",
               counted(found.log.segments.size(), "segment"), found.log.segments.front().start,
               found.log.end.offset);
  }
  if (found.replayed_bytes > 0) fmt::print(report, "replayed: {} bytes\n", found.replayed_bytes);
  for (int db = 0; db < kDatabaseCount; ++db) {
    const node::Dataset& data = offline.keyspace().db(db).all();
    if (data.size() == 0) continue;
    fmt::print(report, "db{}: {}, {} with a deadline\n", db, counted(data.size(), "key"),
               data.expiring().size());
  }
  if (!found.log.shortfall.empty()) fmt::print(report, "warning: {}\n", found.log.shortfall);
  if (!found.log.torn_tail.empty()) {
    fmt::print(report, "warning: {}; a node cuts it off at start-up\n", found.log.torn_tail);
  }
}

}  // namespace

Status check(const CheckOptions& options) {
  const std::string& path = options.data.path;
  std::FILE* report = options.resp ? stderr : stdout;
  if (options.resp) log::set_level(log::Level::Off);

  if (path.ends_with(".log") || path.ends_with(".log.new")) {
    const Status checked = check_segment(options, report);
    if (!checked) return fail("{}: {}", path, checked.message());
  } else {
    TRY(check_rival_files(options.data));
    OfflineNode offline;
    PlainPrinter printer;
    const node::Recovery::Outcome found = TRY(offline.read(options.data, [&](int db, auto units) {
      if (options.resp) printer.print(db, units);
    }));
    describe(found, offline, report);
    if (const std::string rest = what_else_belongs_to(options.data); !rest.empty()) {
      fmt::print(report, "warning: {}\n", rest);
    }
    if (found.failed_commands > 0) return fail("{} logged commands failed", found.failed_commands);
  }
  fmt::print(report, "{} is sound\n", path);
  return {};
}

}  // namespace picket::cli
