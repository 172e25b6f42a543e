#include "node/core/clients/connection.hpp"

#include "common/base/log.hpp"
#include "node/core/clients/admission.hpp"
#include "node/core/clients/clients.hpp"

namespace picket::node {
namespace {

/// With this much unsent, a client's further requests wait until it reads. They are still received,
/// since many clients write a whole pipeline before they read anything.
constexpr size_t kUnsentOutputLimit = 256 << 20;
/// A proxy always reads, so more would only delay the other clients of its link.
constexpr size_t kUnsentOutputOfLink = 4 << 20;
/// What one link may do before the other connections have a turn.
constexpr size_t kOutputInTurn = 256 << 10;
constexpr Duration kTimeInTurn = 500us;
constexpr resp::RequestLimits kRequestOfLink{.max_bulk = INT64_MAX};
constexpr Duration kLongestProbation = 1s;

}  // namespace

using State = Session::State;

Connection::Connection(Clients& clients, io::Socket socket)
    : clients_(clients),
      socket_(std::move(socket)),
      session_(this, socket_.output()),
      limits_(ProcessRole::Node, clients.settings(), session_.identity),
      account_(clients.memory_) {
  clients_.engine().sessions().open(session_);
  socket_.start(*this);
}

Connection::~Connection() {
  end_probation();
  clients_.count_held(-static_cast<int64_t>(held_.held_bytes()));
  clients_.engine().close(session_);
  if (new_owner_ && !peer_closed_) new_owner_(std::move(socket_));
}

void Connection::serve() {
  ++clients_.traffic.cycles;
  Share share{socket_.output_end() + kOutputInTurn};
  while (can_execute() && execute_batch(share)) continue;

  if (!is_link()) enforce(limits_.check_input(socket_.input().size()));
  throttled_ = session_.state == State::Ready && (share.is_spent || !can_execute());
  const bool held_back = throttled_ && (is_waiting() || is_link());
  held_back || session_.state == State::Closing ? socket_.pause_reading()
                                                : socket_.resume_reading();

  // Most reads, and everything on a node without a log or a replica, can leave at once.
  take_ticket();
  if (sends_before_closing_) send_passed(clients_.gate());
  update_account();
  // Under another client's script a reply gets no ticket yet, so is_waiting() would miss it.
  if (has_unreleased_output() || socket_.backlog() > 0 || throttled_ ||
      clients_.stream_has_news() || clients_.is_over_budget()) {
    clients_.list(*this);
  }
}

bool Connection::can_execute() const {
  const size_t unsent = socket_.output().size();
  return session_.state == State::Ready &&
         (unsent < frontend::Limits::kBufferBeforeAuth || unsent < unsent_output_limit()) &&
         !(is_waiting() && clients_.holds_too_much());
}

size_t Connection::unsent_output_limit() const {
  if (!session_.identity.authenticated) return frontend::Limits::kBufferBeforeAuth;
  if (is_link()) return kUnsentOutputOfLink;
  // Slowing a client down comes before closing it.
  const size_t budget = frontend::client_budget(clients_.settings());
  return budget == 0 ? kUnsentOutputLimit : std::min(kUnsentOutputLimit, budget / 4);
}

bool Connection::execute_batch(Share& share) {
  if (socket_.input().empty()) return false;
  Engine& engine = clients_.engine();
  const Dataset* data = engine.keyspace().db(session_.db).dataset();
  const resp::RequestLimits limits = is_link() ? kRequestOfLink : limits_.request();
  if (const Status read = batch_.read(socket_.input(), limits, data); !read) {
    session_.reply.error(read.message());
    close(true);
    return false;
  }

  engine.units().refresh_time();
  share.ends = std::min(share.ends, engine.units().now() + kTimeInTurn);
  for (const Request& request : batch_.requests()) {
    on_probation_ ? execute_on_probation(request) : engine.dispatcher().execute(session_, request);
    if (session_.state != State::Postponed) {
      socket_.consume(request.bytes.size());
      clients_.traffic.input_bytes += request.bytes.size();
    }
    share.is_spent = is_link() && !socket_.input().empty() &&
                     (socket_.output_end() > share.output_end || engine.units().now() > share.ends);
    if (share.is_spent || !can_execute()) [[unlikely]] {
      batch_.rewind();
      return false;
    }
  }
  return !batch_.requests().empty();
}

void Connection::execute_on_probation(const Request& request) {
  const Errand errand = errand_of(request);
  if (errand == Errand::Other) return turn_away();
  const size_t start = session_.reply.mark();
  clients_.engine().dispatcher().execute(session_, request);
  if (errand == Errand::Greeting || session_.state == State::Postponed ||
      socket_.output().view().substr(start).starts_with('-')) {
    return;
  }
  end_probation();
  ++clients_.traffic.accepted;
}

void Connection::end_probation() {
  if (std::exchange(on_probation_, false)) clients_.on_probation_.erase(id());
}

void Connection::turn_away() {
  end_probation();
  ++clients_.traffic.rejected;
  session_.reply.error(frontend::too_many_clients().message());
  close(true);
}

void Connection::update_account() {
  size_t bytes = socket_.input().size() + socket_.output().size() + session_.transaction.bytes;
  if (bytes > 0 && (!sends_before_closing_ || is_spared())) bytes = 0;
  account_.set(bytes);
}

bool Connection::is_spared() const {
  const catalog::Command* last = session_.last_command;
  return is_link() || session_.no_evict || session_.identity.knows_secret ||
         (last != nullptr && last->name.starts_with("picket|") && session_.identity.unrestricted());
}

void Connection::take_ticket() {
  const uint64_t end = socket_.output_end();
  // While a command runs, a message that it pushed here may tell of a unit that has no offset yet.
  if (clients_.engine().busy() && session_.dependency > 0) return;
  const uint64_t mark = std::exchange(session_.dependency, 0);
  const uint64_t epoch = std::exchange(session_.epoch, 0);
  if (end == held_.end()) return;
  clients_.count_held(end - held_.end());
  // Output that tells nothing of the data needs no lease: its ticket passes any gate.
  held_.hold(end, mark == 0 ? repl::Ticket{0, Instant::min()} : clients_.ticket_for(mark, epoch));
}

void Connection::send_passed(const repl::Gate& gate) {
  const uint64_t bytes = held_.release(gate);
  clients_.traffic.output_bytes += bytes;
  clients_.count_held(-static_cast<int64_t>(bytes));
  socket_.flush_to(held_.released());
}

bool Connection::release(const repl::Gate& gate) {
  // Its script runs to the end, even if the client has gone.
  if (clients_.engine().dispatcher().resumable().holds(session_)) return true;
  if (!is_link()) enforce(limits_.check_output(socket_.output().size(), session_.is_subscriber()));
  if (!sends_before_closing_) return false;
  send_passed(gate);
  update_account();
  if (held_.is_stranded(gate)) return false;
  if (throttled_ && can_execute()) {
    throttled_ = false;
    is_link() ? clients_.next_links_.push_back(id()) : clients_.serve_soon(*this);
  }
  if (session_.state != State::Closing) return true;
  clients_.engine().sessions().reset(session_);
  return is_waiting() || (socket_.backlog() > 0 && !peer_closed_ && !new_owner_);
}

void Connection::check_timeouts(Instant now) {
  if (is_link()) return;
  if (on_probation_ && now - session_.opened_at > kLongestProbation) return turn_away();
  const bool subscribed = session_.is_subscriber();
  if (limits_.has_timed_out(now - session_.active_at, subscribed) &&
      session_.state == State::Ready && !is_waiting()) {
    return close(false);
  }
  enforce(limits_.check_lasting_output(socket_.output().size(), subscribed, now));
}

void Connection::enforce(const Status& within_limit) {
  if (within_limit || !sends_before_closing_) return;
  log::warning("closing client {} at {}: {}", session_.id, socket_.remote().text(),
               within_limit.message());
  close(false);
}

void Connection::close(bool after_output) {
  session_.state = State::Closing;
  sends_before_closing_ &= after_output;
  update_account();
  socket_.pause_reading();
  clients_.list(*this);
}

void Connection::give_away(NewOwner owner) {
  new_owner_ = std::move(owner);
  close(true);
}

void Connection::on_drained() { clients_.list(*this); }

void Connection::on_closed(std::string_view) {
  // A client that has only closed its sending half, as netcat does, still gets its replies.
  peer_closed_ = true;
  close(true);
}

void Connection::on_output() { clients_.list(*this); }

void Connection::on_resumed() {
  throttled_ = false;
  clients_.serve_soon(*this);
}

Transport::Facts Connection::facts() const {
  return {.remote = socket_.remote(),
          .local = socket_.local(),
          .descriptor = socket_.descriptor(),
          .loopback = socket_.is_loopback(),
          .input_bytes = socket_.input().size(),
          .output_bytes = socket_.output().size()};
}

}  // namespace picket::node
