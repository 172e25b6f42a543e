#include "tests/sim/processes/node.hpp"

#include "common/base/log.hpp"
#include "node/core/shard_core.hpp"
#include "tests/sim/processes/watcher.hpp"

namespace picket::sim {

class Node::System final : public io::Process {
 public:
  explicit System(Node& node) : node_(node) {}

  [[nodiscard]] Facts facts() const override { return {.id = node_.port, .system = "simulated"}; }
  [[nodiscard]] CpuTime cpu_time(CpuUser /*user*/) const override { return {}; }
  [[nodiscard]] size_t used_bytes() const override { return node_.used_memory(); }
  [[nodiscard]] size_t resident_bytes() const override { return used_bytes(); }
  [[nodiscard]] size_t memory_limit() const override { return node_.site_.config.container_bytes; }
  void release_free_memory() override {}

  Result<std::string> read_file(const std::string& path) override { return missing(path); }
  Status replace_file(const std::string& path, std::string_view /*text*/) override {
    return missing(path);
  }

  void sleep(Duration span) override { node_.world_.spend(span); }
  void stop() override { node_.crash(); }
  void exit_at_once(bool /*succeeded*/) override { node_.crash(); }

 private:
  static Error missing(const std::string& path) { return fail("there is no file {}", path); }

  Node& node_;
};

Node::Node(Site& site, uint16_t own_port, size_t shard)
    : Server(site, own_port, ProcessRole::Node),
      shard_(shard),
      loop_(world_, site.network, *this,
            {[this] { return disk.delay(); }, [this] { return runs_a_script(); }}),
      system_(std::make_unique<System>(*this)) {
  settings.dir = "/data";
  settings.shard = shard_name(shard);
}

Node::~Node() { bury(); }

void Node::wipe() {
  crash();
  bury();
  disk.wipe();
  stored_version_ = 0;
}

void Node::boot() {
  core_ = std::make_unique<node::ShardCore>(
      settings, node::Surroundings{loop_, disk, *system_, *this, Random{world_.random.next()}});
  core_->engine().expires_actively = site_.config.expiry_cycle;
  const Status started = [this]() -> Status {
    TRY(core_->open());
    TRY(core_->recover());
    return core_->start();
  }();
  start_failure_ = started || !up ? "" : started.message();
  if (!started) {
    log::error("{}", started.message());
    return crash();
  }
  site_.network.listen(*this, [this](io::Socket socket) { core_->accept(std::move(socket)); });
}

void Node::on_stop_signal() { core_->stop(); }

void Node::clear_away() {
  if (report_) checked_report();
  report_ = nullptr;
  core_.reset();
  if (!powered) disk.lose_power();
}

Result<std::unique_ptr<io::Sentinels>> Node::join(Applicant applicant) {
  report_ = std::exchange(applicant.report, [this] { return checked_report(); });
  return std::make_unique<Watcher>(world_, site_.quorum, *this, loop_, std::move(applicant));
}

topology::Report Node::checked_report() {
  topology::Report report = report_();
  if (report.differences > 0 && !tampered) {
    world_.report(fmt::format("node {} found its copy wrong: {}", port, report.last_difference));
  }
  if (up && report.adoption.version < stored_version_)
    world_.report(fmt::format("node {} has gone back to older settings", port));
  if (up && report.adoption.failure.empty()) stored_version_ = report.adoption.version;
  return report;
}

bool Node::runs_a_script() const {
  return core_ && core_->engine().dispatcher().resumable().can_suspend();
}

const node::repl::Replicator& Node::replicator() const { return core_->cluster().replicator(); }
const topology::Member& Node::member() const { return core_->cluster().view().self; }

topology::Position Node::position() const {
  return {replicator().position().epoch, core_->engine().stream().offset()};
}

uint64_t Node::logged() const { return core_->persistence().committed(); }
uint64_t Node::synced() const { return core_->persistence().synced(); }

uint64_t Node::released_in(uint64_t epoch) const {
  const node::repl::Gate& gate = replicator().gate();
  return gate.epoch == epoch ? gate.released : 0;
}

bool Node::thinks_it_is_primary() const { return up && !core_->engine().is_replica(); }

bool Node::thinks_its_shard_owns(int db, uint16_t slot) const {
  const node::ClusterView& view = core_->cluster().view();
  return view.topology && view.owns(db, slot);
}

size_t Node::used_memory() const {
  size_t bytes = 0;
  for (int db = 0; core_ && db < core_->engine().keyspace().databases_in_use(); ++db) {
    const node::Dataset* data = core_->engine().keyspace().db(db).dataset();
    if (data == nullptr) continue;
    node::Cursor cursor = 0;
    do {
      cursor = data->scan(cursor, [&](const node::Entry& entry) { bytes += entry.memory_usage(); });
    } while (cursor != 0);
  }
  return bytes;
}

uint64_t Node::figure(std::string_view section, std::string_view name) {
  Figures figures;
  with_engine([&](node::Engine& engine) {
    const auto [first, last] = engine.info_sections.equal_range(section);
    std::for_each(first, last, [&](const auto& part) { part.second(figures); });
  });
  const std::string text = '\n' + figures.text();
  const size_t line = text.find(fmt::format("\n{}:", name));
  INVARIANT(line != std::string::npos);
  return std::stoull(text.substr(line + name.size() + 2));
}

size_t Node::session_count() const { return core_->engine().sessions().all().size(); }

bool Node::is_comparable() {
  return up && !tampered && !core_->engine().busy() && figure("persistence", "loading") == 0;
}

topology::Report Node::report() {
  topology::Report fresh;
  world_.inside(*this, [&] { fresh = checked_report(); });
  return fresh;
}

void Node::with_engine(FunctionRef<void(node::Engine&)> visit) {
  world_.inside(*this, [&] { visit(core_->engine()); });
}

}  // namespace picket::sim
