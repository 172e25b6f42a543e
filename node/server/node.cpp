#include "node/server/node.hpp"

#include <csignal>
#include <cstdlib>

#include "common/base/log.hpp"
#include "common/runtime/clock.hpp"
#include "common/runtime/fault.hpp"
#include "common/runtime/scheduling.hpp"
#include "common/runtime/tls/keys.hpp"
#include "node/commands/arguments.hpp"
#include "node/server/debug_command.hpp"
#include "node/server/metrics.hpp"
#include "node/server/run.hpp"

namespace picket::node {

Status run(Settings settings) {
  // Never destroyed once it has served: freeing every key would only delay the exit.
  static Node* const node = new Node{std::move(settings)};
  return node->run();
}

Node::Node(Settings settings) : settings_(std::move(settings)) {}
Node::~Node() = default;

Status Node::run() {
  TRY(start());
  log::info("node {} is ready on port {}", PICKET_VERSION, settings_.main_port());
  loop_.run();
  log::info("node stopped");
  return {};
}

Status Node::start() {
  reclaimer_.submit(runtime::give_way_to_loops);
  TRY(admin_.start());
  admin_timer_.every(Admin::kTickPeriod, [this] { admin_.tick(); });
  persistence_ = TRY(Persistence::open(loop_, engine_, settings_));
  persistence_->on_progress([this] { request_turn(); });
  add_debug_command(engine_, *persistence_);
  persistence_->add_extra({"links", [this] { return links_.table().save(); },
                           [this](std::string_view saved) { return links_.table().load(saved); }});
  persistence_->add_extra(
      {"scripts", [this] { return scripting_.scripts.save(); },
       [this](std::string_view saved) { return scripting_.scripts.load(saved); }});
  persistence_->set_libraries(
      {[this] { return scripting_.libraries.save(); },
       [this](const auto& sources) { return scripting_.libraries.load(sources); }});
  cluster_.emplace(loop_, engine_, *persistence_, clients_, scripting_);
  TRY(monitor_.listen(settings_));
  TRY(persistence_->recover());

  TRY(clients_.listen());
  cluster_->commands_per_second = [this] { return admin_.commands_per_second(); };
  TRY(cluster_->start());
  monitor_.watch({[this] { return cluster_->readiness(); },
                  [this](monitor::Metrics& metrics) { measure(engine_, metrics); }});
  engine_.on_settings_changed.emplace_back(
      [this](const Settings&) { return runtime::tls::configure(settings_); });
  engine_.registry().add("shutdown", *this, &Node::shutdown_command);
  engine_.registry().add("picket|drill", [this](Context& ctx, Args args) -> Status {
    TRY(runtime::schedule_fault(args, settings_.allow_drills));
    ctx.reply.ok();
    return {};
  });
  loop_.on_signals({SIGINT, SIGTERM}, [this](int) { on_stop_signal(); });
  expire_keys();
  evict_keys();
  return {};
}

Instant Node::now() const { return runtime::now(); }
Duration Node::unix_time() const { return runtime::unix_time(); }

void Node::discard(Garbage garbage) {
  reclaimer_.submit([garbage = std::move(garbage)]() mutable { garbage.reset(); });
}

void Node::request_turn() {
  if (!std::exchange(turn_requested_, true)) loop_.post([this] { end_turn(); });
}

void Node::poll() {
  polling_ = true;
  loop_.poll();
  polling_ = false;
  // Whatever found the engine busy gets another turn.
  request_turn();
}

void Node::end_turn() {
  turn_requested_ = false;
  clients_.issue_tickets();
  hand_on_stream();
  cluster_->end_turn();
  // Subscribers may just have been told that their slot has moved.
  clients_.issue_tickets();
  clients_.release();
  watch_wait_deadlines();
  expiry_.end_turn();
}

void Node::hand_on_stream() {
  persistence_->append(engine_.stream().pending());
  cluster_->on_stream(engine_.stream().pending());
  engine_.stream().take_pending();
}

repl::Gate Node::gate() const {
  repl::Gate gate = cluster_->gate();
  if (persistence_->logging()) gate.released = std::min(gate.released, persistence_->committed());
  return gate;
}

void Node::expire_keys() {
  const bool unfinished = expiry_.run_slice();
  // Resting as long as it works leaves clients half of the thread, however much is due.
  expiry_timer_.after(unfinished ? ExpiryCycle::kSlice : ExpiryCycle::kPeriod,
                      [this] { expire_keys(); });
}

void Node::evict_keys() {
  const bool unfinished = eviction_.run_slice();
  eviction_timer_.after(unfinished ? Eviction::kSlice : Eviction::kPeriod,
                        [this] { evict_keys(); });
}

void Node::watch_wait_deadlines() {
  const Instant due = engine_.waiters().next_deadline();
  if (due >= wait_timer_due_ || engine_.busy()) return;
  wait_timer_due_ = due;
  wait_timer_.after(due - now(), [this] {
    wait_timer_due_ = Instant::max();
    engine_.time_out_waits();
    request_turn();
  });
}

Status Node::shutdown_command(Context& ctx, Args args) {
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
  if (polling_ && save != Never) return fail("BUSY A script is running; use SHUTDOWN NOSAVE.");
  if (cluster_->has_sentinels() && !now && !polling_) {
    leave_and_shut_down(save);
  } else if (!shut_down(save, force)) {
    return fail("ERR Errors trying to SHUTDOWN. Check logs.");
  }
  ctx.session.transport->close(true);
  return {};
}

void Node::on_stop_signal() {
  // A snapshot taken now would hold half of what the script does.
  if (polling_) return stop_timer_.after(10ms, [this] { on_stop_signal(); });
  if (cluster_->has_sentinels()) return leave_and_shut_down(Persistence::FinalSave::IfConfigured);
  (void)shut_down(Persistence::FinalSave::IfConfigured, false);
}

void Node::leave_and_shut_down(Persistence::FinalSave save) {
  // Having left, it cannot serve on, whatever the disk says.
  cluster_->leave(
      [this, save] { (void)shut_down(polling_ ? Persistence::FinalSave::Never : save, true); });
}

Status Node::shut_down(Persistence::FinalSave save, bool force) {
  hand_on_stream();
  if (Status saved = persistence_->prepare_shutdown(save)) {
    cluster_->record_clean_shutdown();
  } else if (!force) {
    log::error("not stopping, since that would lose data: {}", saved.message());
    return saved;
  }
  // The script might never return to the loop.
  if (polling_) std::_Exit(EXIT_SUCCESS);
  loop_.stop();
  return {};
}

}  // namespace picket::node
