#include "cli/data/live/source_reader.hpp"

#include "cli/remote/progress.hpp"
#include "node/server/posix_disk.hpp"

namespace picket::cli {

using Phase = node::PsyncClient::Phase;

SourceReader::SourceReader(io::Loop& loop, const Endpoint& source, std::string snapshot_path)
    : name_(source.address.text()),
      path_(std::move(snapshot_path)),
      client_(loop, node::posix_disk(), {source.address, source.login.user, source.login.password},
              *this) {}

SourceReader::~SourceReader() { remove_snapshot(); }

Status SourceReader::health() const {
  if (!failure_.empty()) return fail(failure_);
  const bool starts_over = on_unit_ && client_.phase() > Phase::Greeting && !is_streaming();
  if (!starts_over) return {};
  return fail(
      "{} no longer has the changes that were missed. Raise its repl-backlog-size and "
      "client-output-buffer-limit for replicas, empty the target, and import again",
      name_);
}

void SourceReader::follow(OnUnit on_unit) {
  remove_snapshot();
  on_unit_ = std::move(on_unit);
  client_.snapshot_loaded();
}

bool SourceReader::is_streaming() const { return client_.phase() == Phase::Streaming; }

void SourceReader::on_snapshot(const std::string& /*path*/) { has_snapshot_ = true; }

bool SourceReader::on_unit(std::string_view commands) {
  if (const Status taken = on_unit_(commands, client_.offset()); !taken) {
    failure_ = taken.message();
    client_.stop();
  }
  return true;
}

void SourceReader::on_broken(std::string_view cause) {
  if (has_snapshot_) {
    return ProgressLine::print(fmt::format("the link to {} broke, trying again: {}", name_, cause));
  }
  failure_ = fmt::format("no snapshot from {}: {}", name_, cause);
  client_.stop();
}

void SourceReader::remove_snapshot() const { (void)node::posix_disk().remove(path_); }

}  // namespace picket::cli
