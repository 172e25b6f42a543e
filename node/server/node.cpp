#include "node/server/node.hpp"

#include <csignal>

#include "common/base/log.hpp"
#include "common/runtime/clock.hpp"
#include "node/commands/arguments.hpp"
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
  log::info("node {} is ready on port {}", PICKET_VERSION, settings_.port);
  loop_.run();
  log::info("node stopped");
  return {};
}

Status Node::start() {
  TRY(clients_.listen());
  engine_.registry().add("shutdown", *this, &Node::shutdown_command);
  loop_.on_signals({SIGINT, SIGTERM}, [this](int) { shut_down(); });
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
  loop_.poll();
  // Whatever found the engine busy gets another turn.
  request_turn();
}

void Node::end_turn() {
  turn_requested_ = false;
  clients_.issue_tickets();
  engine_.stream().take_pending();
  clients_.release();
  watch_wait_deadlines();
}

repl::Gate Node::gate() const { return repl::Gate::open(); }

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
  for (Options options{args.subspan(1)}; options.more();) {
    if (!options.take("nosave") && !options.take("save")) return syntax_error();
  }
  ctx.session.transport->close(true);
  shut_down();
  return {};
}

void Node::shut_down() { loop_.stop(); }

}  // namespace picket::node
