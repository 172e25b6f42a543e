// picket export, and SYNC at a proxy

#include <filesystem>

#include "cli/backup/archives.hpp"
#include "cli/backup/commands.hpp"
#include "cli/backup/times.hpp"
#include "cli/remote/progress.hpp"
#include "common/base/plural.hpp"
#include "node/archive/rdb_file.hpp"
#include "node/server/posix_disk.hpp"

namespace picket::cli {
namespace {

namespace fs = std::filesystem;
using node::archive::Folder;

/// A folder that goes with the object. One that a crash has left is emptied by the next.
class Scratch {
 public:
  static Result<std::unique_ptr<Scratch>> make(const std::string& path) {
    io::Disk& disk = node::posix_disk();
    TRY(disk.make_folder(path));
    io::FilePtr lock = TRY(disk.lock_folder(path));
    if (!lock) return fail("another export is using {}", path);
    std::error_code problem;
    fs::permissions(path, fs::perms::owner_all, problem);
    if (!problem) fs::remove_all(path + "/archive", problem);
    if (problem) return fail("cannot use {}: {}", path, problem.message());
    return std::make_unique<Scratch>(path, std::move(lock));
  }
  Scratch(std::string path, io::FilePtr lock) : path_(std::move(path)), lock_(std::move(lock)) {}
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] Folder archive() const { return {node::posix_disk(), path_ + "/archive"}; }
  [[nodiscard]] std::string file() const { return path_ + "/dump.rdb"; }

 private:
  const std::string path_;
  const io::FilePtr lock_;
};

Status take_backup(LiveCluster& cluster, const Folder& folder,
                   FunctionRef<Status(const std::string& state)> report) {
  node::archive::Archiver archiver{cluster.source(), folder, {}, Random::from_entropy()};
  TRY(archiver.start(cluster.on_done()));
  return cluster.run({nullptr, [&] { return report(state_of(archiver, cluster)); }, true});
}

Result<node::archive::RdbFacts> write_file(const Folder& folder, const Moment& moment,
                                           const io::File& file, bool core_only,
                                           node::archive::OnProgress on_progress) {
  const runtime::EventLoop clock;
  node::archive::Cut cut{clock, folder, moment.series, moment.time, std::move(on_progress)};
  TRY(cut.load());
  return write_rdb(cut, file, clock.unix_millis(), !core_only);
}

}  // namespace

Status export_rdb(const ExportOptions& options) {
  const auto scratch = TRY(Scratch::make(options.file + ".parts"));
  const Folder folder =
      options.folder.empty() ? scratch->archive() : Folder{node::posix_disk(), options.folder};
  if (options.folder.empty()) {
    TRY(take_backup(*TRY(LiveCluster::open(options.access)), folder, [](const std::string& state) {
      ProgressLine::print(state);
      return Status{};
    }));
  }
  const Moment moment = TRY(Moment::find(folder, options.until));
  const io::FilePtr file = TRY(node::posix_disk().create(scratch->file()));
  const auto facts = TRY(write_file(folder, moment, *file, options.core_only, print_progress()));
  TRY(node::posix_disk().rename_durably(scratch->file(), fs::absolute(options.file)));

  for (const auto& [type, keys] : facts.module_keys) {
    ProgressLine::print(fmt::format(
        options.core_only ? fmt::runtime("left out {} of the type {}")
                          : fmt::runtime("warning: {} of the type {} load only where that type's "
                                         "module is; --core-only leaves them out"),
        counted(keys, "key"), type));
  }
  ProgressLine::print(fmt::format("done: {} has {} as of {}, in {} bytes", options.file,
                                  counted(facts.keys, "key"), format_time(moment.time),
                                  facts.bytes));
  return {};
}

Result<std::shared_ptr<const io::File>> export_for_proxy(const Settings& settings,
                                                         const std::atomic<bool>& abandoned) {
  std::error_code problem;
  const fs::path temporary = fs::temp_directory_path(problem);
  if (problem) return fail("there is no folder for temporary files: {}", problem.message());
  const auto scratch =
      TRY(Scratch::make(temporary / fmt::format("picket-export-{}", Random::from_entropy().id())));
  const auto go_on = [&abandoned](const auto&...) {
    return abandoned ? Status{fail("the proxy is stopping")} : Status{};
  };
  LiveCluster cluster{settings.sentinels, settings.control_secret()};
  TRY(take_backup(cluster, scratch->archive(), go_on));
  const Moment moment = TRY(Moment::find(scratch->archive(), std::nullopt));
  const io::FilePtr file = TRY(node::posix_disk().create(scratch->file()));
  TRY(write_file(scratch->archive(), moment, *file, false, go_on));
  return std::shared_ptr<const io::File>{file};
}

}  // namespace picket::cli
