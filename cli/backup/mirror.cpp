// picket mirror

#include "node/mirror/mirror.hpp"

#include "cli/backup/commands.hpp"
#include "cli/backup/live_cluster.hpp"
#include "cli/backup/times.hpp"
#include "cli/remote/progress.hpp"
#include "common/base/plural.hpp"
#include "common/runtime/tls/keys.hpp"

namespace picket::cli {
namespace {

using node::mirror::Mirror;

/// A process has one set of certificates, so both sides get those of the cluster's flags.
Result<node::mirror::Destination> destination_of(const MirrorOptions& options) {
  const Endpoint to = TRY(Endpoint::parse(options.target, options.target_login, "--password"));
  Settings security = TRY(options.access.as_settings());
  node::mirror::Destination destination{{to.address}, {to.login.user, to.login.password}};
  if (to.tls == security.dials_with_tls()) return destination;
  security.tls_cluster = true;
  TRY(runtime::tls::configure(security));
  runtime::tls::dial_plainly_by_default(to.tls);
  destination.on_dial = to.tls ? runtime::tls::dial_with_tls : runtime::tls::dial_plainly;
  return destination;
}

node::feed::Time reached_by(const Mirror& mirror) {
  const node::mirror::Position& position = mirror.position();
  return position.phase == node::mirror::Position::Phase::Copying ? 0 : position.bookmark.time;
}

std::string omissions_of(const Mirror& mirror) {
  const node::mirror::Omissions& omissions = mirror.position().omissions;
  return fmt::format("the target could not hold {}; the first is {}",
                     counted(omissions.count, "write"), omissions.first);
}

std::string state_of(const Mirror& mirror, const LiveCluster& cluster) {
  const node::feed::Time time = reached_by(mirror);
  std::string state = time == 0 ? fmt::format("copying: {}", counted(mirror.keys_copied(), "key"))
                                : fmt::format("mirrored up to {}, {:.1f} s behind",
                                              format_time(time), cluster.seconds_since(time));
  if (mirror.position().omissions.count > 0) state += "; " + omissions_of(mirror);
  return mirror.problem().empty() ? state : state + "; " + mirror.problem();
}

}  // namespace

Status mirror(const MirrorOptions& options) {
  constexpr int kSecondsBetweenCalmLines = 10;
  node::mirror::Destination destination = TRY(destination_of(options));
  const auto cluster = TRY(LiveCluster::open(options.access));
  Mirror mirror{cluster->source(),
                std::move(destination),
                {.cuts_over = options.cut_over, .replaces = options.replace},
                Random::from_entropy(),
                cluster->on_done()};
  TRY(cluster->serve_lag(options.http_port, "mirror", [&mirror] { return reached_by(mirror); }));
  int calm_seconds = 0;
  const auto report = [&] {
    const bool is_calm = reached_by(mirror) != 0 && mirror.problem().empty() && !options.cut_over;
    if (!is_calm) calm_seconds = 0;
    if (!is_calm || calm_seconds++ % kSecondsBetweenCalmLines == 0)
      ProgressLine::print(state_of(mirror, *cluster));
    return Status{};
  };
  TRY(cluster->run({[&mirror] { mirror.stop(); }, report}));

  const std::string time = format_time(reached_by(mirror));
  if (mirror.has_lost_source())
    ProgressLine::print("warning: the source is out of reach; what it took after " + time +
                        " is missing");
  const bool lacks_some = mirror.position().omissions.count > 0;
  if (options.cut_over && lacks_some) return fail("cut over, but {}", omissions_of(mirror));
  if (lacks_some) ProgressLine::print("warning: " + omissions_of(mirror));
  ProgressLine::print(options.cut_over ? "done: the target takes writes now"
                                       : "stopped: the target is a standby as of " + time);
  return {};
}

}  // namespace picket::cli
