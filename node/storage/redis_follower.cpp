#include "node/storage/redis_follower.hpp"

#include "common/base/log.hpp"
#include "node/storage/persistence.hpp"
#include "node/storage/psync_client.hpp"
#include "node/storage/recovery.hpp"

namespace picket::node {

class RedisFollower::State final : private PsyncClient::Listener {
 public:
  State(io::Loop& loop, Engine& engine, Persistence& persistence,
        const PsyncClient::Options& options, std::function<void()> on_replaced)
      : engine_(engine),
        persistence_(persistence),
        source_(options.source.text()),
        on_replaced_(std::move(on_replaced)),
        replayer_(engine),
        client_(loop, persistence.disk(), options, *this) {}

  ~State() {
    if (client_.phase() == PsyncClient::Phase::Loading) persistence_.cancel_install();
  }

  [[nodiscard]] const PsyncClient& client() const { return client_; }

 private:
  std::string snapshot_path() override { return persistence_.temporary_path(); }

  void on_snapshot(const std::string& path) override {
    persistence_.install(path, [this](const Status& installed) {
      if (!installed) return give_up(installed.message());
      log::info("loaded the data of {}, and following its changes", source_);
      last_complaint_.clear();
      client_.snapshot_loaded();
      on_replaced_();
    });
  }

  bool on_unit(std::string_view commands) override {
    if (engine_.busy() || !persistence_.takes_stream()) return false;
    const Status applied = apply_foreign_unit(replayer_, commands);
    if (!applied) give_up(applied.message());
    return true;
  }

  void on_broken(std::string_view cause) override {
    if (cause != last_complaint_) log::warning("no link to {}: {}", source_, cause);
    last_complaint_ = cause;
  }

  /// Trying again would only make the source take snapshot after snapshot.
  void give_up(std::string_view cause) {
    log::error("no longer following {}: {}", source_, cause);
    client_.stop();
  }

  Engine& engine_;
  Persistence& persistence_;
  const std::string source_;
  std::function<void()> on_replaced_;
  std::string last_complaint_;
  Replayer replayer_;
  PsyncClient client_;
};

RedisFollower::RedisFollower(io::Loop& loop, Engine& engine, Persistence& persistence,
                             const Settings& settings, Address source,
                             std::function<void()> on_replaced) {
  // A Redis Sentinel takes over whatever the source lists as a replica: it could promote this node,
  // and after the cut-over would make it a replica again. Port 0 leads it nowhere.
  const PsyncClient::Options options{std::move(source),
                                     settings.masteruser,
                                     settings.masterauth,
                                     settings.announce_port,
                                     settings.repl_timeout,
                                     settings.announce_host,
                                     engine.dispatcher().names().renames()};
  state_ = std::make_unique<State>(loop, engine, persistence, options, std::move(on_replaced));
}

RedisFollower::~RedisFollower() = default;

bool RedisFollower::link_up() const {
  return state_->client().phase() == PsyncClient::Phase::Streaming;
}

bool RedisFollower::syncing() const {
  return state_->client().phase() >= PsyncClient::Phase::AwaitingSnapshot && !link_up();
}

uint64_t RedisFollower::offset() const { return state_->client().offset(); }

}  // namespace picket::node
