#pragma once

#include "cli/backup/live_cluster.hpp"
#include "node/archive/archiver.hpp"
#include "node/archive/cut.hpp"

/// What the commands that work on archives share.
namespace picket::cli {

/// An archive's series, and a time that it covers.
struct Moment {
  /// Without a time, the archive's end. The Error lists the times that are covered.
  static Result<Moment> find(const node::archive::Folder& folder, std::optional<node::feed::Time>);
  static Result<Moment> find(const node::archive::Folder& folder, const std::string& time);

  node::archive::Series series;
  node::feed::Time time = 0;
};

/// The stretches of time that an archive covers without a gap, each as "FROM to UNTIL".
std::vector<std::string> covered_times(const node::archive::Manifest& manifest);
/// Prints a line at most once a second.
node::archive::OnProgress print_progress();
/// Says what an archiver is doing.
std::string state_of(const node::archive::Archiver& archiver, const LiveCluster& cluster);

}  // namespace picket::cli
