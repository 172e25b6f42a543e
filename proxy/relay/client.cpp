#include "proxy/relay/client.hpp"

#include <utility>

#include "common/base/log.hpp"
#include "common/base/numbers.hpp"
#include "common/resp/error_code.hpp"
#include "proxy/relay/commands/plan.hpp"
#include "proxy/relay/subscriber.hpp"
#include "proxy/relay/transaction.hpp"

namespace picket::proxy {
namespace {

using catalog::Flag;

/// A client that waits for a shard is not read beyond this.
constexpr size_t kMaxWaitingInput = 1 << 20;

/// A script is taken at its word if it declares keys, and all are in one slot.
bool may_span_shards(const catalog::Command& command, Footprint footprint) {
  return footprint.has_several() ||
         (command.has(Flag::UnnamedKeys) &&
          (footprint.empty() || !command.has(catalog::Category::Scripting)));
}

bool needs_topology(const catalog::Command& command, Args args) {
  return command.routing.needs_topology ||
         (command.name == "select" && to_integer(args[1]) >= kUsualDatabaseCount);
}

}  // namespace

Client::Client(Relay& relay, std::unique_ptr<Wire> wire, Peer peer)
    : identity(peer.id, relay.acl()),
      relay_(relay),
      backend_(relay.backend()),
      peer_(std::move(peer)),
      wire_(std::move(wire)),
      outbox_(backend_, identity, peer_.remote, wire_->output()),
      limits_(ProcessRole::Proxy, relay.settings(), identity),
      account_(relay.client_memory()),
      connected_(backend_.now()),
      last_active_(connected_) {
  wire_->start(*this);
}

Client::~Client() = default;

void Client::on_input() {
  last_active_ = backend_.now();
  serve();
  if (is_open()) enforce(limits_.check_input(wire_->input().size()));
  update_account();
  if (relay_.holds_too_much()) attend_later();
}

void Client::update_account() {
  if (!is_open() || no_evict) return account_.set(0);
  account_.set(wire_->input().size() + outbox_.request_bytes() + outbox_.reply_bytes() +
               (transaction_ ? transaction_->bytes() : 0));
}

void Client::on_closed(std::string_view /*cause*/) {
  input_ended_ = true;
  attend_later();
}

void Client::serve() {
  if (!is_open()) return;
  const std::string_view input = wire_->input();
  const bool is_ordered = relay_.settings().proxy_ordered_pipelines;
  size_t taken = 0;
  held_up_ = false;
  while (taken < input.size() && !quitting_) {
    if (must_drain_ && outbox_.empty()) must_drain_ = false;
    held_up_ = must_drain_ || !outbox_.has_room() || (is_ordered && !outbox_.empty());
    if (held_up_) break;

    words_.clear();
    const Result<size_t> size = parser_.parse(input.substr(taken), words_, limits_.request());
    if (!size) [[unlikely]] {
      outbox_.append(encode_error(size.message()));
      return quit();
    }
    if (*size == 0) break;
    held_up_ = !words_.empty() && !start(words_, input.substr(taken, *size));
    if (!is_open()) return;
    if (held_up_) break;
    taken += *size;
  }
  wire_->consume(taken);
  if (held_up_ && input.size() - taken > kMaxWaitingInput && !paused_) attend_later();
}

bool Client::start(Args args, std::string_view bytes) {
  request_size_ = bytes.size();
  if (relay_.renames().empty()) [[likely]]
    return start_by_own_name(args, bytes);
  std::vector<std::string_view> room;
  const Result<Args> own = relay_.renames().translate(args, room);
  if (own) return start_by_own_name(*own, room.empty() ? bytes : std::string_view{});
  turn_down(nullptr, own.message());
  replies.next_request();
  return true;
}

bool Client::start_by_own_name(Args args, std::string_view bytes) {
  Result<const catalog::Command*> command = catalog::resolve(args);
  const Status admitted = command ? admit(**command, args) : command.take_error();
  if (!admitted) [[unlikely]] {
    turn_down(catalog::identify(args), admitted.message());
  } else {
    last_command_ = *command;
    if (relay_.is_paused() && is_paused(**command)) [[unlikely]]
      return false;
    if (!start_admitted(**command, args, bytes)) return false;
    ++relay_.stats().commands;
    show(**command, args);
  }
  replies.next_request();
  return true;
}

bool Client::is_paused(const catalog::Command& command) const {
  if (command.root().name == "picket") return false;
  const bool writes = command.name == "exec" ? in_transaction() && transaction_->writes()
                                             : plan_for(command).writes;
  return relay_.pauses_reads() || writes;
}

void Client::show(const catalog::Command& command, Args args) {
  if (tracks) [[unlikely]]
    relay_.tracker().on_request(*this, &command, args);
  if (relay_.monitors().is_watched()) [[unlikely]]
    relay_.monitors().show(*this, command, args);
  frontend::Sampler& sampler = relay_.sampler();
  const uint64_t weight = sampler.is_on() ? sampler.draw() : 0;
  if (weight != 0 && command.root().name != "picket") [[unlikely]]
    sampler.add_client(id(), weight);
}

void Client::turn_down(const catalog::Command* command, std::string_view error) {
  relay_.own_commands().on_refused(command, error);
  if (tracks) relay_.tracker().on_request(*this, nullptr, {});
  if (command == nullptr || command->name != "exec") {
    if (in_transaction()) transaction_->spoil();
    return refuse(error);
  }
  if (transaction_) transaction_->discard();
  refuse(resp::exec_aborted(error));
}

Status Client::admit(const catalog::Command& command, Args args) {
  if (!identity.unrestricted()) [[unlikely]] {
    Buffer unused;
    resp::Writer reply{unused};
    TRY(as_caller(reply, [&](const access::Caller& caller) {
      return access::authorize(caller, command, args);
    }));
  }
  if (frontend::is_confined(identity, is_subscribed()) && !command.has(Flag::WhileSubscribed))
      [[unlikely]] {
    return frontend::refuse_while_confined(command.name);
  }
  return {};
}

bool Client::start_admitted(const catalog::Command& command, Args args, std::string_view bytes) {
  const Plan& plan = plan_for(command);
  if (!backend_.routes().ready() && needs_topology(command, args)) [[unlikely]] {
    if (backend_.now() < relay_.started() + backend_.hold_time()) return false;
    // Whatever its reply, an EXEC ends the transaction.
    if (in_transaction()) command.name == "exec" ? transaction_->discard() : transaction_->spoil();
    refuse("CLUSTERDOWN the proxy has not learnt the topology from any sentinel yet");
    return true;
  }
  if (transaction_ && transaction_->is_open() && !command.has(Flag::NeverQueued)) {
    const Status queued = transaction_->queue(command, args);
    if (backend_.is_large(transaction_->bytes())) lane_.on_large_message();
    queued ? respond("+QUEUED\r\n") : refuse(queued.message());
    return true;
  }

  if (subscriber_ && subscriber_->would_hear(command, args)) [[unlikely]] {
    if (!outbox_.empty()) return false;
    subscriber_->publish(command, args);
    must_drain_ = true;
    return true;
  }

  Footprint footprint;
  if (plan.forwards) [[likely]] {
    footprint = Footprint::of(command, args);
    const bool is_sharded = backend_.routes().is_sharded(database);
    const bool blocks = command.has(Flag::Blocking) && catalog::BlockTimeout::find(command, args);
    if (is_sharded && !blocks && may_span_shards(command, footprint) && is_atomic(command))
        [[unlikely]]
      return start_across_slots(command, args);
    if (!(is_sharded && footprint.has_several()) && !blocks) [[likely]]
      return forward(command, footprint, args, bytes);
  }
  if (command.routing.alone && !outbox_.empty()) return false;
  if (plan.forwards && !may_send(Footprint::several(), plan.writes)) return false;
  if (plan.forwards && outbox_.is_spread_over(Footprint::several())) return false;
  run(plan, command, args);
  return true;
}

bool Client::is_atomic(const catalog::Command& command) const {
  return backend_.routes().has_transactions() && !(command.routing.route == catalog::Route::Split &&
                                                   relay_.settings().proxy_split_commands);
}

bool Client::start_across_slots(const catalog::Command& command, Args args) {
  const Plan& plan = plan_for(command);
  std::vector<Slot> slots;
  if (!command.has(Flag::UnnamedKeys)) slots = slots_of(command, args);
  if (!may_send({}, false) || outbox_.is_touching(slots)) return false;
  const Pending pending{*this};
  outbox_.spread(*deferred_, std::move(slots));
  command.routing.route == catalog::Route::Split && !plan.writes
      ? read_in_one_round(pending, command, args)
      : void(must_drain_ = !send_whole(pending, command, args));
  return true;
}

bool Client::may_send(Footprint footprint, bool writes) {
  // A request on an old route may yet be redirected, and would then arrive after this one.
  if (generation_ != backend_.routes().generation()) [[unlikely]] {
    if (!outbox_.empty()) return false;
    generation_ = backend_.routes().generation();
  }
  // A read whose reply is lost runs again, and must not then see a write that came after it.
  return !writes || !outbox_.is_reading(footprint);
}

bool Client::forward(const catalog::Command& command, Footprint footprint, Args args,
                     std::string_view bytes) {
  const Plan& plan = plan_for(command);
  const Footprint touched = command.has(Flag::UnnamedKeys) ? Footprint::several() : footprint;
  if (!may_send(touched, plan.writes) || outbox_.is_spread_over(touched)) return false;

  Request& request = defer(plan.writes ? Footprint{} : touched);
  request.touches = touched;
  request.envelope = envelope(footprint.slot(), plan.writes);
  if (bytes.starts_with('*')) [[likely]] {
    request.bytes.assign(bytes);
  } else {
    request.bytes = encode_request(args);
  }
  if (plan.prepare != nullptr) [[unlikely]] {
    plan.prepare(*this, args, request);
  } else if (plan.replica_can_serve && !tracks &&
             (accepts_stale_reads || relay_.settings().proxy_replica_reads)) {
    request.envelope.kind = LinkKind::Replica;
  }
  if (plan.writes) written.add(backend_.routes(), request.envelope.place);
  must_drain_ = !backend_.submit(request);
  return true;
}

void Client::run(const Plan& plan, const catalog::Command& command, Args args) {
  Buffer buffer;
  Call call{*this, command, resp::Writer{buffer, identity.protocol}};
  deferred_ = nullptr;
  const Status status = plan.handler(call, args);
  if (deferred_ != nullptr) {
    INVARIANT(status.ok());
    must_drain_ = command.routing.alone;
  } else {
    relay_.own_commands().on_finished(command, {}, true);
    if (!status) relay_.own_commands().on_failed(command, status.message());
    status ? respond(buffer.view()) : refuse(status.message());
  }
}

Request& Client::defer(Footprint reads) {
  if (backend_.is_large(request_size_)) [[unlikely]]
    lane_.on_large_message();
  if (outbox_.empty()) lane_.choose();
  Request& request = backend_.make_request(envelope(0, false));
  request.waiter = this;
  request.reads = reads;
  if (last_command_->has_keys()) request.touches = Footprint::several();
  request.size = request_size_;
  request.started = relay_.turn_time();
  if (!plan_for(*last_command_).forwards) [[unlikely]]
    request.own_command = last_command_;
  request.muted = replies.mutes(last_command_);
  outbox_.add(request);
  deferred_ = &request;
  return request;
}

void Client::respond(std::string_view reply) {
  if (is_error(reply)) ++relay_.stats().errors;
  if (!replies.mutes(last_command_, reply)) outbox_.append(reply);
  attend_later();
}

void Client::on_reply(Request& request, std::string_view reply) {
  if (is_error(reply)) [[unlikely]] {
    ++relay_.stats().errors;
    // A node's count of these is of no use, since most of them never reach a client.
    if (resp::ErrorCode::of(reply).invites_resend)
      relay_.own_commands().on_refused(nullptr, line_of(reply));
  }
  const Duration took = relay_.turn_time() - request.started;
  if (request.own_command != nullptr) [[unlikely]]
    relay_.own_commands().on_finished(*request.own_command, took, true);
  lane_.on_reply(backend_.is_large(reply.size()));
  outbox_.answer(request, reply);
  if (cancel_) [[unlikely]] {
    cancel_ = nullptr;
    last_active_ = backend_.now();
    return attend_later(Relay::Urgency::Woken);
  }
  relay_.stats().latencies.add(took);
  attend_later();
}

void Client::push(std::string_view message) {
  outbox_.append(message);
  attend_later();
}

void Client::push_even_if_blocked(std::string_view message) {
  if (is_blocked()) wire_->output().append(message);
  // What a read returns afterwards must be followed by the message too.
  if (!is_blocked() || last_command_->has(catalog::Category::Read)) outbox_.append(message);
  attend_later();
}

bool Client::unblock(std::string_view error) {
  if (!is_blocked()) return false;
  const Cancel cancel = cancel_;
  cancel(error);
  return true;
}

void Client::send_file(std::shared_ptr<const io::File> file) {
  file_ = std::move(file);
  quit();
}

void Client::send_more_of_file() {
  constexpr size_t kPartBytes = 256 << 10;
  if (!outbox_.empty() || !wire_->output().empty()) return;
  const Result<std::string> part = file_->read_at(file_sent_, kPartBytes);
  if (!part || part->empty()) return file_.reset();
  file_sent_ += part->size();
  wire_->output().append(*part);
}

void Client::attend_later(Relay::Urgency urgency) {
  if (!std::exchange(attention_due_, true)) relay_.attend_later(*this, urgency);
}

bool Client::attend() {
  if (held_up_) serve();
  if (is_open()) {
    if (file_) send_more_of_file();
    wire_->flush();
    const size_t unsent = outbox_.reply_bytes();
    enforce(limits_.check_output(unsent, is_subscribed()));
    enforce(limits_.check_lasting_output(unsent, is_subscribed(), backend_.now()));
  }
  if (is_open()) {
    const bool unread = !wire_->output().empty();
    const bool finished =
        outbox_.empty() && (quitting_ ? !unread && !file_ : input_ended_ && !held_up_);
    const bool abandoned =
        (input_ended_ && unread) || ((input_ended_ || quitting_) && is_blocked());
    if (finished || abandoned) close();
  }
  update_account();
  if (!is_open() && outbox_.empty()) return false;

  attention_due_ = false;
  if (!is_open()) return true;
  // Many clients send a whole pipeline before they read, so one that lets replies pile up is still
  // read, up to client-query-buffer-limit. Otherwise both sides would wait for ever.
  const bool pause =
      held_up_ && wire_->output().empty() && wire_->input().size() > kMaxWaitingInput;
  if (std::exchange(paused_, pause) != pause) wire_->set_reading(!pause);
  // Room that the flush made, or replies that came at once, bring no event of their own.
  const bool may_go_on = outbox_.has_room() && backend_.routes().ready() && !relay_.is_paused();
  if ((held_up_ && outbox_.empty() && may_go_on) || (file_ && wire_->output().empty()))
    attend_later();
  return true;
}

void Client::enforce(const Status& within_limit) {
  if (within_limit || !is_open()) return;
  log::warning("closing client {}: {}", peer_.remote.text(), within_limit.message());
  close();
}

void Client::tick() {
  if (!is_open()) return;
  if (subscriber_) subscriber_->sync();
  if (held_up_ || limits_.is_over_soft_limit()) attend_later();
  if (outbox_.empty() && limits_.has_timed_out(backend_.now() - last_active_, is_subscribed()) &&
      !held_up_ && !file_ && !relay_.monitors().includes(id())) {
    close();
  }
}

void Client::quit() {
  quitting_ = true;
  held_up_ = false;
  attend_later();
}

void Client::close() {
  outbox_.disconnect();
  wire_.reset();
  update_account();
  held_up_ = false;
  if (const auto cancel = std::exchange(cancel_, nullptr)) cancel({});
  file_.reset();
  stop_listening();
  attend_later();
}

void Client::stop_listening() {
  if (transaction_) transaction_->discard();
  if (subscriber_) subscriber_->stop();
  if (std::exchange(tracks, false)) relay_.tracker().stop(id());
  relay_.monitors().remove(id());
}

void Client::reset() {
  stop_listening();
  no_touch = ignores_own_changes = false;
  database = 0;
  replies = {};
  accepts_stale_reads = false;
  no_evict = false;
}

Transaction& Client::transaction() {
  if (!transaction_) transaction_ = std::make_unique<Transaction>(*this);
  return *transaction_;
}

Subscriber& Client::subscriber() {
  if (!subscriber_) subscriber_ = std::make_unique<Subscriber>(*this);
  return *subscriber_;
}

bool Client::is_subscribed() const { return subscriber_ && !subscriber_->empty(); }
bool Client::in_transaction() const { return transaction_ && transaction_->is_open(); }

bool Client::has_lost_access() const {
  if (!subscriber_) return frontend::has_lost_access(identity, {}, {});
  const Subscriber& held = *subscriber_;
  return frontend::has_lost_access(identity, held.names(Topic::Channel), held.names(Topic::Pattern),
                                   held.names(Topic::ShardChannel));
}

std::string Client::acl_preamble() const {
  if (identity.user->unrestricted()) return {};
  return encode_request({"PICKET", "AS", identity.user->line()});
}

Status Client::as_caller(resp::Writer& reply, FunctionRef<Status(const access::Caller&)> action) {
  const auto line = [this] { return describe(); };
  return action({relay_.acl(), identity, reply, relay_.host().unix_millis(), line,
                 in_transaction() ? access::Scope::Multi : access::Scope::TopLevel,
                 in_transaction() ? transaction_->database() : database});
}

frontend::ClientFacts Client::facts() const {
  std::string flags = relay_.monitors().includes(id()) ? "O" : "";
  if (is_subscribed()) flags += 'P';
  if (in_transaction()) flags += 'x';
  if (is_blocked()) flags += 'b';
  flags += relay_.tracker().table().flags_of(id());
  if (accepts_stale_reads) flags += 'r';
  if (no_evict) flags += 'e';
  if (no_touch) flags += 'T';
  return {identity,    peer_.remote,
          peer_.local, flags.empty() ? "N" : flags,
          age(),       backend_.now() - last_active_,
          database};
}

std::string Client::describe() const {
  const auto count = [this](Topic topic) { return subscriber_ ? subscriber_->count(topic) : 0; };
  const auto seconds = [](Duration span) { return to_millis(span) / 1000; };
  return fmt::format(
      "id={} addr={} laddr={} name={} age={} idle={} flags={} db={} sub={} psub={} ssub={} "
      "multi={} qbuf={} omem={} cmd={} user={} redir={} resp={} lib-name={} lib-ver={}",
      id(), peer_.remote.text(), peer_.local.text(), identity.name, seconds(age()),
      seconds(backend_.now() - last_active_), facts().flags, database, count(Topic::Channel),
      count(Topic::Pattern), count(Topic::ShardChannel),
      in_transaction() ? static_cast<int64_t>(transaction_->size()) : -1,
      is_open() ? wire_->input().size() : 0, outbox_.reply_bytes(),
      last_command_ != nullptr ? last_command_->name : "NULL", identity.user->name(),
      relay_.tracker().table().redirect_of(id()), static_cast<int>(identity.protocol),
      identity.lib_name, identity.lib_version);
}

}  // namespace picket::proxy
