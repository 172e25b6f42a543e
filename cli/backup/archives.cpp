#include "cli/backup/archives.hpp"

#include <fmt/format.h>

#include "cli/backup/times.hpp"
#include "cli/remote/progress.hpp"

namespace picket::cli {

using node::archive::Series;

Result<Moment> Moment::find(const node::archive::Folder& folder,
                            std::optional<node::feed::Time> time) {
  const node::archive::Manifest manifest = TRY(folder.read_manifest());
  if (manifest.series.empty()) return fail("{} holds no whole backup yet", folder.path());
  if (!time) return Moment{manifest.series.back(), manifest.series.back().until};
  for (auto series = manifest.series.rbegin(); series != manifest.series.rend(); ++series) {
    if (series->from <= *time && *time <= series->until) return Moment{*series, *time};
  }
  return fail("{} does not cover {}, but only {}", folder.path(), format_time(*time),
              fmt::to_string(fmt::join(covered_times(manifest), ", and ")));
}

Result<Moment> Moment::find(const node::archive::Folder& folder, const std::string& time) {
  return find(folder, time.empty() ? std::nullopt : std::optional{TRY(parse_time(time))});
}

std::vector<std::string> covered_times(const node::archive::Manifest& manifest) {
  std::vector<std::pair<node::feed::Time, node::feed::Time>> spans;
  for (const Series& series : manifest.series) {
    if (spans.empty() || series.from > spans.back().second) spans.emplace_back(series.from, 0);
    spans.back().second = std::max(spans.back().second, series.until);
  }
  std::vector<std::string> texts;
  texts.reserve(spans.size());
  for (const auto& [from, until] : spans)
    texts.push_back(fmt::format("{} to {}", format_time(from), format_time(until)));
  return texts;
}

node::archive::OnProgress print_progress() {
  ProgressLine line;
  // Quick work prints nothing.
  (void)line.due();
  return [line](std::string_view stage, uint64_t done, uint64_t total) mutable {
    if (line.due()) ProgressLine::print(fmt::format("{}: {}%", stage, 100 * done / total));
    return Status{};
  };
}

std::string state_of(const node::archive::Archiver& archiver, const LiveCluster& cluster) {
  std::vector<std::string> parts;
  if (const auto& all = archiver.manifest().series; !all.empty()) {
    parts.push_back(fmt::format("archived up to {}, {:.1f} s behind", format_time(all.back().until),
                                cluster.seconds_since(all.back().until)));
  }
  if (const auto [done, total] = archiver.base_progress(); total > 0)
    parts.push_back(fmt::format("taking bases: {}% of {} bytes", 100 * done / total, total));
  if (const std::string problem = archiver.problem(); !problem.empty()) parts.push_back(problem);
  return parts.empty() ? "waiting for bases" : fmt::to_string(fmt::join(parts, "; "));
}

}  // namespace picket::cli
