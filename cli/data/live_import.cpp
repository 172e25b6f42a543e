#include "cli/data/live_import.hpp"

#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "cli/data/forwarder.hpp"
#include "common/runtime/clock.hpp"
#include "node/server/posix_disk.hpp"
#include "node/storage/redis_link.hpp"

namespace picket::cli {
namespace {

class LiveImport final : private node::RedisLink::Listener {
 public:
  LiveImport(const Address& source, const ImportOptions& options, ImportTarget& target,
             std::string folder)
      : address_(source),
        options_(options),
        target_(target),
        folder_(std::move(folder)),
        forwarder_(source_, target, options.merge) {}

  Status run() {
    TRY(connect_as(source_, address_, options_.source_login));
    loop_.on_signals({SIGINT, SIGTERM}, [this](int) { on_signal(); });
    const Login& login = options_.source_login;
    Listener& listener = *this;
    link_.emplace(loop_, node::posix_disk(),
                  node::RedisLink::Options{address_, login.user, login.password}, listener);
    ticker_.every(20ms, [this] { end_on_error(tick()); });
    loop_.run();
    return std::move(outcome_);
  }

 private:
  enum class Stage : uint8_t { Receiving, Copying, Following, Ended };

  std::string snapshot_path() override { return folder_ + "/source.rdb"; }

  void on_snapshot(const std::string& path) override {
    if (stage_ != Stage::Receiving) return;
    stage_ = Stage::Copying;
    loop_.post([this, path] { end_on_error(copy(path)); });
  }

  Status copy(const std::string& path) {
    ProgressLine keep_alive;
    const auto after_key = [&](int db, const node::Entry& entry) -> Status {
      forwarder_.note_deadline(db, entry.key(), entry.deadline());
      if (keep_alive.due()) loop_.poll();
      if (stage_ == Stage::Ended) return fail("interrupted");
      return {};
    };
    forwarder_.select(TRY(copy_snapshot(path, target_, after_key)));
    TRY(node::posix_disk().remove(path));
    ProgressLine::print(fmt::format(
        "copied {} keys. To cut over, stop the writers of the source and press Ctrl-C once",
        target_.keys_copied()));
    stage_ = Stage::Following;
    changed_at_ = runtime::now();
    link_->snapshot_loaded();
    return {};
  }

  bool on_unit(std::string_view commands) override {
    const uint64_t before = forwarder_.commands();
    end_on_error(forwarder_.forward(commands, link_->offset()));
    if (forwarder_.commands() > before) changed_at_ = runtime::now();
    return true;
  }

  void on_broken(std::string_view cause) override {
    if (stage_ == Stage::Receiving)
      return end_on_error(fail("no snapshot from the source: {}", cause));
    ProgressLine::print(fmt::format("the link to the source broke, trying again: {}", cause));
  }

  void on_signal() {
    if (stage_ == Stage::Following && !std::exchange(cutting_over_, true)) return;
    end_on_error(fail("interrupted: the target has only part of the data"));
  }

  Status tick() {
    if (stage_ == Stage::Receiving && progress_.due()) {
      ProgressLine::print(fmt::format("receiving a snapshot: {} bytes", link_->snapshot_bytes()));
    }
    if (stage_ != Stage::Following) return {};
    if (link_->phase() > node::RedisLink::Phase::Greeting &&
        link_->phase() != node::RedisLink::Phase::Streaming) {
      return fail(
          "the source no longer has the changes that were missed. Raise its repl-backlog-size and "
          "client-output-buffer-limit for replicas, empty the target, and import again");
    }
    TRY(forwarder_.settle(link_->offset()));

    const bool idle = options_.until_idle_seconds > 0 &&
                      runtime::now() - changed_at_ >= options_.until_idle_seconds * 1s;
    const bool show = progress_.due();
    if (!show && !idle && !cutting_over_) return {};
    const Result<uint64_t> end = forwarder_.source_offset();
    if (!end) return fail("lost the source: {}", end.message());
    const uint64_t lag = *end - std::min(*end, link_->offset());
    if (show) {
      ProgressLine::print(fmt::format("following: {} commands, lag {} bytes, {} keys to recopy",
                                      forwarder_.commands(), lag, forwarder_.doubtful_keys()));
    }
    if ((idle || cutting_over_) && lag == 0 && forwarder_.doubtful_keys() == 0) {
      ProgressLine::print(fmt::format("done: the target has everything up to offset {}", *end));
      finish();
    }
    return {};
  }

  void end_on_error(Status status) {
    if (status || stage_ == Stage::Ended) return;
    outcome_ = std::move(status);
    finish();
  }

  void finish() {
    stage_ = Stage::Ended;
    link_->stop();
    loop_.stop();
  }

  const Address address_;
  const ImportOptions& options_;
  ImportTarget& target_;
  const std::string folder_;
  runtime::EventLoop loop_;
  node::BlockingClient source_{60s};
  Forwarder forwarder_;
  std::optional<node::RedisLink> link_;
  runtime::Timer ticker_{loop_};
  ProgressLine progress_;
  Stage stage_ = Stage::Receiving;
  bool cutting_over_ = false;
  Instant changed_at_;
  Status outcome_;
};

}  // namespace

Status import_live(const Address& source, const ImportOptions& options, ImportTarget& target) {
  std::error_code ignored;
  std::string folder = std::filesystem::temp_directory_path(ignored) / "picket-import-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) return fail("cannot create {}; set TMPDIR", folder);
  Status outcome = LiveImport{source, options, target, folder}.run();
  std::filesystem::remove_all(folder, ignored);
  return outcome;
}

}  // namespace picket::cli
