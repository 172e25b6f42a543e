#include "cli/data/live/live_import.hpp"

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <list>

#include <fmt/format.h>

#include "cli/data/live/final_check.hpp"
#include "cli/data/live/forwarder.hpp"
#include "cli/data/live/source_reader.hpp"
#include "cli/data/snapshot_file.hpp"
#include "common/base/plural.hpp"
#include "common/runtime/clock.hpp"

namespace picket::cli {
namespace {

/// After the cut-over, how long the source may take to come to rest, and for how long it must.
constexpr Duration kPatienceForRest = 30s;
constexpr Duration kRest = 1s;
/// Each has the source make a snapshot.
constexpr int kMostChecks = 3;

/// One server of the source.
struct FollowedServer {
  FollowedServer(runtime::EventLoop& loop, std::unique_ptr<RemoteServer> opened, std::string path,
                 ImportTarget& target, Forwarder::Share share)
      : server(std::move(opened)),
        forwarder(*server, target, share),
        reader(loop, server->endpoint(), std::move(path)) {}

  std::unique_ptr<RemoteServer> server;
  Forwarder forwarder;
  SourceReader reader;
};

/// Its steps block, and run the readers' loop while they wait.
class LiveImport {
 public:
  LiveImport(Endpoint source, ImportTarget& target, std::string folder)
      : source_(std::move(source)), target_(target), folder_(std::move(folder)) {}

  Status run(Duration idle) {
    loop_.on_signals({SIGINT, SIGTERM}, [this](int) { on_signal(); });
    TRY(connect());
    TRY(copy());
    while (!signalled_ && (idle == 0s || runtime::now() - changed_at_ < idle)) TRY(turn());
    for (int checks = 1; !TRY(check()); ++checks) {
      if (checks == kMostChecks) return fail("the source is still being written");
      ProgressLine::print("the source is still changing; waiting for it to stop");
      TRY(await_rest());
    }
    std::vector<uint64_t> offsets;
    for (const FollowedServer& each : followed_) offsets.push_back(each.reader.offset());
    const std::string of_what = keeps_to_one_node() ? " of " + source_.address.text() : "";
    ProgressLine::print(fmt::format("done: the target has everything{} up to offset {}", of_what,
                                    fmt::join(offsets, ", ")));
    return {};
  }

 private:
  [[nodiscard]] bool keeps_to_one_node() const {
    return layout_.is_cluster() && target_.is_merging();
  }

  Result<Layout> look_at_source() {
    const auto server = TRY(RemoteServer::open(source_));
    return target_.is_merging() ? Layout::as_seen_by(*server) : Layout::discover(*server);
  }

  Status connect() {
    // A login that cannot read the target should fail now, not at the check.
    TRY(RemoteStore::open(target_.endpoint()));
    layout_ = TRY(look_at_source());
    std::vector<Address> servers = layout_.servers;
    if (keeps_to_one_node()) {
      if (!layout_.half_moved.empty()) return Forwarder::resharded_under_merge();
      ProgressLine::print(fmt::format(
          "{} is one node of a Redis Cluster with {} primaries. With --merge, only that node's "
          "keys are imported",
          source_.address.text(), servers.size()));
      servers = {source_.address};
    } else if (layout_.is_cluster()) {
      ProgressLine::print(fmt::format("the source is a cluster of {} primaries", servers.size()));
    }
    const auto share = layout_.is_cluster() ? Forwarder::Share::Slots : Forwarder::Share::All;
    for (const Address& address : servers) {
      followed_.emplace_back(loop_, TRY(RemoteServer::open(source_.at(address))), new_path(),
                             target_, share);
    }
    return {};
  }

  Status copy() {
    for (const FollowedServer& each : followed_) TRY(await_snapshot(each.reader));
    for (FollowedServer& each : followed_) {
      const auto wanted = [&](int db, const node::Entry& entry) -> Result<bool> {
        TRY(keep_alive());
        return each.forwarder.note_copied(db, entry);
      };
      const node::SnapshotFacts facts = TRY(survey_snapshot(each.reader.path(), target_, wanted));
      TRY(copy_snapshot(each.reader.path(), facts, target_, wanted));
      TRY(each.forwarder.start_from(facts.header));
    }
    for (FollowedServer& each : followed_) {
      each.reader.follow(
          [this, &forwarder = each.forwarder](std::string_view unit, uint64_t offset) {
            const uint64_t before = forwarder.commands();
            Status forwarded = forwarder.forward(unit, offset);
            if (forwarder.commands() > before) changed_at_ = runtime::now();
            return forwarded;
          });
    }
    TRY(pass_on_libraries());
    following_ = true;
    changed_at_ = runtime::now();
    ProgressLine::print(
        fmt::format("copied {}. To cut over, stop the writers of the source and press Ctrl-C once",
                    counted(target_.keys_copied(), "key")));
    return {};
  }

  /// Returns false if the source did not hold still for it.
  Result<bool> check() {
    TRY(catch_up());
    const uint64_t writes = total(&Forwarder::writes);
    const Layout layout = TRY(look_at_source());
    if (keeps_to_one_node() && (layout.slots != layout_.slots || !layout.half_moved.empty())) {
      return Forwarder::resharded_under_merge();
    }
    if (!layout.half_moved.empty()) return false;
    const node::SlotMask unsure = TRY(unsure_slots(layout));
    const auto held_still = [&]() -> Result<bool> {
      TRY(catch_up());
      return total(&Forwarder::writes) == writes && TRY(look_at_source()) == layout;
    };

    ProgressLine::print("checking the target against a new snapshot of the source");
    std::list<SourceReader> snapshots;
    for (const FollowedServer& each : followed_) {
      snapshots.emplace_back(loop_, each.server->endpoint(), new_path());
    }
    for (SourceReader& snapshot : snapshots) {
      TRY(await_snapshot(snapshot));
      snapshot.stop();
    }
    if (!TRY(held_still())) return false;
    Status compared = compare(snapshots, layout, unsure);
    if (!TRY(held_still())) return false;
    TRY(std::move(compared));
    return true;
  }

  Status compare(const std::list<SourceReader>& snapshots, const Layout& layout,
                 const node::SlotMask& unsure) {
    RemoteStore source = TRY(
        RemoteStore::open(source_, keeps_to_one_node() ? Layout::lone(source_.address) : layout));
    RemoteStore copy = TRY(RemoteStore::open(target_.endpoint()));
    FinalCheck check{source, copy, target_, {unsure, [this] { return keep_alive(); }}};
    auto snapshot = snapshots.begin();
    for (const FollowedServer& each : followed_) {
      TRY(check.compare_snapshot((snapshot++)->path(), [&](int db, Slot slot) {
        return source.layout().is_owner(each.server->endpoint().address, db, slot);
      }));
    }
    if (!target_.is_merging()) TRY(check.find_extra_keys());
    return check.conclude();
  }

  /// Nothing orders one primary's stream against another's, so a key that has moved may have had
  /// its arrival forwarded before its deletion.
  Result<node::SlotMask> unsure_slots(const Layout& layout) const {
    node::SlotMask unsure;
    for (const FollowedServer& each : followed_) unsure |= each.forwarder.unsure_slots();
    if (!layout.is_cluster() || keeps_to_one_node()) return unsure;
    for (const Address& primary : layout.servers) {
      if (std::ranges::count(layout_.servers, primary) > 0) continue;
      return fail("{} became a primary of the source meanwhile: empty the target, and import again",
                  primary.text());
    }
    for (const FollowedServer& each : followed_) {
      const Address& server = each.server->endpoint().address;
      for (Slot slot = 0; slot < kSlotCount; ++slot) {
        const bool had = each.forwarder.seen_slots()[slot] || layout_.is_owner(server, 0, slot);
        if (had && !layout.is_owner(server, 0, slot)) unsure.set(slot);
      }
    }
    return unsure;
  }

  Status await_snapshot(const SourceReader& reader) {
    while (!reader.has_snapshot()) {
      TRY(turn());
      TRY(reader.health());
      if (!receiving_.due()) continue;
      ProgressLine::print(fmt::format("receiving a snapshot: {} bytes", reader.snapshot_bytes()));
    }
    return {};
  }

  Status catch_up() {
    // The stream itself may never pause: keys expire, and those that are not taken may change.
    for (bool busy = true; busy;) {
      const uint64_t writes = total(&Forwarder::writes);
      for (FollowedServer& each : followed_) {
        const uint64_t end = TRY(each.forwarder.source_offset());
        while (!each.reader.is_streaming() || each.reader.offset() < end) TRY(turn());
      }
      TRY(turn());
      busy = total(&Forwarder::writes) != writes || total(&Forwarder::doubtful_keys) > 0;
    }
    for (const FollowedServer& each : followed_) {
      if (TRY(each.server->info("replication"))["master_link_status"] != "down") continue;
      return fail("{} is a replica that has lost its primary, so it may lack writes",
                  each.server->name());
    }
    return {};
  }

  Status await_rest() {
    for (const Instant deadline = runtime::now() + kPatienceForRest;;) {
      const uint64_t writes = total(&Forwarder::writes);
      for (const Instant end = runtime::now() + kRest; runtime::now() < end;) TRY(turn());
      const std::vector<Slot> half_moved = TRY(look_at_source()).half_moved;
      if (half_moved.empty() && total(&Forwarder::writes) == writes) return {};
      if (runtime::now() < deadline) continue;
      if (half_moved.empty()) return fail("the source is still being written");
      return fail("slot {} of the source is half moved", half_moved[0]);
    }
  }

  /// In bytes.
  Result<uint64_t> lag() {
    uint64_t bytes = 0;
    for (FollowedServer& each : followed_) {
      const uint64_t end = TRY(each.forwarder.source_offset());
      bytes += end - std::min(end, each.reader.offset());
    }
    return bytes;
  }

  /// Runs the readers for a moment, and waits for the target to take what they brought.
  Status turn() {
    serve_for(20ms);
    TRY(health());
    if (!following_) return {};
    for (FollowedServer& each : followed_) TRY(each.forwarder.settle(each.reader.offset()));
    TRY(pass_on_libraries());
    if (!progress_.due()) return {};
    const uint64_t behind = TRY(lag());
    ProgressLine::print(fmt::format("following: {}, lag {} bytes, {} to recopy",
                                    counted(total(&Forwarder::commands), "command"), behind,
                                    counted(total(&Forwarder::doubtful_keys), "key")));
    return {};
  }

  void serve_for(Duration span) {
    pause_.after(span, [this] { loop_.stop(); });
    loop_.run();
  }

  /// For long steps: lets signals in, and shows the source signs of life.
  Status keep_alive() {
    if (!polling_.due()) return {};
    serve_for(1ms);
    return health();
  }

  [[nodiscard]] Status health() const {
    if (interrupted_) return fail("interrupted: the target may have only part of the data");
    for (const FollowedServer& each : followed_) TRY(each.reader.health());
    return {};
  }

  Status pass_on_libraries() {
    bool changed = false;
    for (FollowedServer& each : followed_) changed |= each.forwarder.take_library_news();
    if (!changed) return {};
    node::feed::Libraries all;
    for (const FollowedServer& each : followed_) {
      const auto& own = each.forwarder.libraries().code_by_name;
      all.code_by_name.insert(own.begin(), own.end());
    }
    return target_.set_libraries(all);
  }

  void on_signal() {
    if (!following_ || std::exchange(signalled_, true)) interrupted_ = true;
  }

  [[nodiscard]] uint64_t total(uint64_t (Forwarder::*count)() const) const {
    uint64_t sum = 0;
    for (const FollowedServer& each : followed_) sum += (each.forwarder.*count)();
    return sum;
  }

  std::string new_path() { return fmt::format("{}/{}.rdb", folder_, ++files_); }

  const Endpoint source_;
  ImportTarget& target_;
  const std::string folder_;
  int files_ = 0;
  /// As it was at the start.
  Layout layout_;
  runtime::EventLoop loop_;
  runtime::Timer pause_{loop_};
  std::list<FollowedServer> followed_;
  ProgressLine progress_;
  ProgressLine receiving_;
  ProgressLine polling_;
  Instant changed_at_;
  bool following_ = false;
  bool signalled_ = false;
  bool interrupted_ = false;
};

}  // namespace

Status import_live(const Endpoint& source, double idle_seconds, ImportTarget& target) {
  std::error_code ignored;
  std::string folder = std::filesystem::temp_directory_path(ignored) / "picket-import-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) return fail("cannot create {}; set TMPDIR", folder);
  const auto idle = std::chrono::duration_cast<Duration>(idle_seconds * 1s);
  Status outcome = LiveImport{source, target, folder}.run(idle);
  std::filesystem::remove_all(folder, ignored);
  return outcome;
}

}  // namespace picket::cli
