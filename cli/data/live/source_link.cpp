#include "cli/data/live/source_link.hpp"

#include "cli/remote/progress.hpp"
#include "node/server/posix_disk.hpp"

namespace picket::cli {

using Phase = node::RedisLink::Phase;

SourceLink::SourceLink(io::Loop& loop, const Endpoint& source, std::string snapshot_path)
    : name_(source.address.text()),
      path_(std::move(snapshot_path)),
      link_(loop, node::posix_disk(), {source.address, source.login.user, source.login.password},
            *this) {}

SourceLink::~SourceLink() { remove_snapshot(); }

Status SourceLink::health() const {
  if (!failure_.empty()) return fail(failure_);
  const bool starts_over = on_unit_ && link_.phase() > Phase::Greeting && !is_streaming();
  if (!starts_over) return {};
  return fail(
      "{} no longer has the changes that were missed. Raise its repl-backlog-size and "
      "client-output-buffer-limit for replicas, empty the target, and import again",
      name_);
}

void SourceLink::follow(OnUnit on_unit) {
  remove_snapshot();
  on_unit_ = std::move(on_unit);
  link_.snapshot_loaded();
}

bool SourceLink::is_streaming() const { return link_.phase() == Phase::Streaming; }

void SourceLink::on_snapshot(const std::string& /*path*/) { has_snapshot_ = true; }

bool SourceLink::on_unit(std::string_view commands) {
  if (const Status taken = on_unit_(commands, link_.offset()); !taken) {
    failure_ = taken.message();
    link_.stop();
  }
  return true;
}

void SourceLink::on_broken(std::string_view cause) {
  if (has_snapshot_) {
    return ProgressLine::print(fmt::format("the link to {} broke, trying again: {}", name_, cause));
  }
  failure_ = fmt::format("no snapshot from {}: {}", name_, cause);
  link_.stop();
}

void SourceLink::remove_snapshot() const { (void)node::posix_disk().remove(path_); }

}  // namespace picket::cli
