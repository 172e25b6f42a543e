#include "node/core/shard_core.hpp"

#include "common/base/log.hpp"
#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/commands/transfer_commands.hpp"
#include "node/core/debug_command.hpp"

namespace picket::node {

ShardCore::ShardCore(Settings settings, const Surroundings& world)
    : Host(world.loop),
      settings_(std::move(settings)),
      loop_(world.loop),
      disk_(world.disk),
      process_(world.process),
      control_(world.control),
      reclaimer_(loop_.make_worker("picket-free", io::Worker::Priority::Low)),
      engine_(settings_, *this, world.chance) {
  add_data_commands(engine_.registry());
  add_transfer_commands(engine_.registry());
  engine_.registry().add("shutdown", *this, &ShardCore::shutdown_command);
}

ShardCore::~ShardCore() = default;

Status ShardCore::open() {
  TRY(admin_.start());
  TRY(configuration_.recall(disk_));
  admin_timer_.every(Admin::kTickPeriod, [this] { admin_.tick(); });
  persistence_ = TRY(Persistence::open(loop_, disk_, process_, engine_));
  persistence_->on_progress([this] { request_turn(); });
  add_debug_command(engine_, *persistence_, process_);
  persistence_->add_extra({"links", [this] { return links_.table().save(); },
                           [this](std::string_view saved) { return links_.table().load(saved); }});
  persistence_->add_extra(
      {"scripts", [this] { return scripting_.scripts.save(); },
       [this](std::string_view saved) { return scripting_.scripts.load(saved); }});
  persistence_->set_libraries(
      {[this] { return scripting_.libraries.save(); },
       [this](const auto& sources) { return scripting_.libraries.load(sources); }});
  cluster_.emplace(loop_, control_, engine_, *persistence_, clients_, scripting_, configuration_,
                   links_.ages());
  return {};
}

Status ShardCore::recover() { return persistence_->recover(); }

Status ShardCore::start() {
  cluster_->commands_per_second = [this] { return admin_.commands_per_second(); };
  cluster_->is_out_of_memory = [this] { return eviction_.is_full(); };
  TRY(cluster_->start());
  expire_keys();
  evict_keys();
  defragment();
  return {};
}

void ShardCore::discard(Garbage garbage) {
  reclaimer_->submit([garbage = std::move(garbage)]() mutable { garbage.reset(); });
}

void ShardCore::expect(std::span<const std::string_view> inputs) {
  const Dataset* data = engine_.keyspace().db(0).dataset();
  if (data != nullptr && inputs.size() > 1) fetch_keys(*data, forecast_.keys_in(inputs));
}

void ShardCore::request_turn() {
  if (!std::exchange(turn_requested_, true)) tasks_.post([this] { end_turn(); });
}

void ShardCore::end_turn() {
  // These two do all that they can, so the turn that they ask for is this one.
  links_.tidy();
  cluster_->proceed();
  turn_requested_ = false;
  clients_.issue_tickets();
  hand_on_stream();
  cluster_->end_turn();
  // Subscribers may just have been told that their slot has moved.
  clients_.issue_tickets();
  clients_.release();
  links_.tidy();
  watch_wait_deadlines();
  expiry_.end_turn();
  engine_.dispatcher().resumable().proceed();
  clients_.serve_next_shares();
}

void ShardCore::hand_on_stream() {
  engine_.stream().stamp(loop_);
  persistence_->append(engine_.stream().pending());
  cluster_->on_stream(engine_.stream().pending());
  engine_.stream().take_pending();
}

repl::Gate ShardCore::gate() const {
  repl::Gate gate = cluster_->gate();
  if (persistence_->logging()) gate.released = std::min(gate.released, persistence_->committed());
  return gate;
}

void ShardCore::expire_keys() {
  const bool unfinished = expiry_.run_slice();
  // Resting as long as it works leaves clients half of the thread, however much is due.
  expiry_timer_.after(unfinished ? ExpiryCycle::kSlice : ExpiryCycle::kPeriod,
                      [this] { expire_keys(); });
}

void ShardCore::evict_keys() {
  const bool unfinished = eviction_.run_slice();
  eviction_timer_.after(unfinished ? Eviction::kSlice : Eviction::kPeriod,
                        [this] { evict_keys(); });
}

void ShardCore::defragment() {
  defragment_timer_.after(defragmenter_.run_slice(), [this] { defragment(); });
}

void ShardCore::watch_wait_deadlines() {
  const Instant due = engine_.waiters().next_deadline();
  if (due >= wait_timer_due_ || engine_.busy()) return;
  wait_timer_due_ = due;
  wait_timer_.after(due - now(), [this] {
    wait_timer_due_ = Instant::max();
    engine_.blocking().time_out_waits();
    request_turn();
  });
}

Status ShardCore::shutdown_command(Context& ctx, Args args) {
  using enum Persistence::FinalSave;
  Persistence::FinalSave save = IfConfigured;
  bool force = false;
  bool now = false;
  for (Options options{args.subspan(1)}; options.more();) {
    if (save != Always && options.take("nosave")) {
      save = Never;
    } else if (save != Never && options.take("save")) {
      save = Always;
    } else if (options.take("force")) {
      force = true;
    } else if (options.take("now")) {
      now = true;
    } else if (args.size() == 2 && options.take("abort")) {
      return fail("ERR No shutdown in progress.");
    } else {
      return syntax_error();
    }
  }
  if (in_script() && save != Never) {
    return fail(engine_.dispatcher().busy_error.empty() ? "BUSY A script is running"
                                                        : engine_.dispatcher().busy_error);
  }
  if (cluster_->has_sentinels() && !now && !in_script()) {
    leave_and_shut_down(save);
  } else if (!shut_down(save, force)) {
    return fail("ERR Errors trying to SHUTDOWN. Check logs.");
  }
  ctx.session.transport->close(true);
  return {};
}

void ShardCore::stop(const std::vector<std::string>& options) {
  using enum Persistence::FinalSave;
  // A snapshot taken now would hold half of what the script does.
  if (in_script()) return stop_timer_.after(10ms, [this, options] { stop(options); });
  const auto has = [&options](std::string_view option) {
    return std::ranges::any_of(options, [option](auto& word) { return iequals(word, option); });
  };
  const Persistence::FinalSave save = has("save") ? Always : has("nosave") ? Never : IfConfigured;
  if (cluster_->has_sentinels() && !has("now")) return leave_and_shut_down(save);
  (void)shut_down(save, has("force"));
}

void ShardCore::leave_and_shut_down(Persistence::FinalSave save) {
  // Having left, it cannot serve on, whatever the disk says.
  cluster_->leave(
      [this, save] { (void)shut_down(in_script() ? Persistence::FinalSave::Never : save, true); });
}

Status ShardCore::shut_down(Persistence::FinalSave save, bool force) {
  hand_on_stream();
  if (Status saved = persistence_->prepare_shutdown(save)) {
    cluster_->record_clean_shutdown();
  } else if (!force) {
    log::error("not stopping, since that would lose data: {}", saved.message());
    return saved;
  }
  // A script must not go on to write, or to answer, after the files have been closed.
  engine_.dispatcher().abandon_script();
  process_.stop();
  return {};
}

}  // namespace picket::node
