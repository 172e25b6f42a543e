// picket backup

#include <filesystem>

#include "cli/backup/archives.hpp"
#include "cli/backup/commands.hpp"
#include "cli/backup/times.hpp"
#include "cli/remote/progress.hpp"
#include "node/server/posix_disk.hpp"

namespace picket::cli {

Status backup(const BackupOptions& options) {
  constexpr int kSecondsBetweenCalmLines = 10;
  const Duration keep = options.keep.empty() ? Duration{} : TRY(parse_duration(options.keep));
  std::error_code shown_by_the_archiver;
  std::filesystem::create_directories(options.folder, shown_by_the_archiver);
  const auto cluster = TRY(LiveCluster::open(options.access));
  node::archive::Archiver archiver{cluster->source(),
                                   {node::posix_disk(), options.folder},
                                   {.follows = options.follow, .keep = keep},
                                   Random::from_entropy()};
  const auto reached = [&all = archiver.manifest().series] {
    return all.empty() ? 0 : all.back().until;
  };
  TRY(cluster->serve_lag(options.http_port, "backup", reached));
  TRY(archiver.start(cluster->on_done()));

  int calm_seconds = 0;
  const auto report = [&] {
    const bool is_calm =
        reached() != 0 && archiver.problem().empty() && archiver.base_progress().second == 0;
    if (!is_calm) calm_seconds = 0;
    if (!is_calm || calm_seconds++ % kSecondsBetweenCalmLines == 0)
      ProgressLine::print(state_of(archiver, *cluster));
    return Status{};
  };
  const std::function<void()> stop = [&archiver] { archiver.stop(); };
  TRY(cluster->run({options.follow ? stop : nullptr, report, !options.follow}));
  ProgressLine::print(
      fmt::format("done: {} covers {}", options.folder, covered_times(archiver.manifest()).back()));
  return {};
}

}  // namespace picket::cli
