#include "proxy/relay/link.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "common/base/numbers.hpp"
#include "common/resp/error_code.hpp"
#include "proxy/relay/backend.hpp"
#include "proxy/relay/scripts.hpp"

namespace picket::proxy {
namespace {

/// The shard's copy of the replies is trimmed when it has grown by about this much.
constexpr size_t kAcknowledgeAfterBytes = 16 * 1024;
constexpr size_t kStoredReplyOverhead = 64;
constexpr size_t kMaxLoadedScripts = 4096;
// Fractions of proxy-buffer-limit: 4 MB and 16 MB by default. A client is paced after a burst of
// large replies, if the rest of its requests would bring a flood.
constexpr size_t kBurstsInLimit = 16;
constexpr size_t kFloodsInLimit = 4;

/// There may be very many requests that block, so their deadlines are looked at no more often.
constexpr Duration kSeatReviewPeriod = 500ms;

bool is_refusal(std::string_view reply) {
  return is_error(reply) && resp::ErrorCode::of(reply) == resp::codes::kRefused;
}

bool is_in_doubt(const Request& request) {
  return request.sequence != 0 && request.envelope.writes;
}

}  // namespace

Link::Link(Backend& backend, LinkKey key, Use use)
    : NodeConnection(backend.host(), backend.settings(), key.protocol),
      backend_(backend),
      key_(key),
      use_(use),
      last_busy_(backend.now()) {}

void Link::send(Request& request) {
  if (request.extras) [[unlikely]]
    request.extras->link = this;
  if (pacer_.empty() || !pacer_.holds_back(request)) [[likely]]
    return enqueue(request);
  backend_.host().wake();
}

bool Link::pace() {
  for (Queue due = pacer_.take_due(); !due.empty();) enqueue(due.pop());
  // Until then, the requests to be paced are still in the queue.
  if (ready_) pacer_.forget_idle_senders();
  return !pacer_.empty();
}

void Link::enqueue(Request& request) {
  if (request.extras && ready_) [[unlikely]]
    prepare(request);
  queue_.push(request);
  queued_bytes_ += request.bytes.size();
  last_busy_ = backend_.now();
  ready_ ? transmit(request) : connect_if_needed();
}

void Link::transmit(Request& request) {
  output().append(request.bytes);
  request.sequence = last_sent_ += request.envelope.commands;
  flush_soon();
}

void Link::flush_soon() {
  if (!std::exchange(flush_due_, true)) backend_.flush_later(*this);
}

void Link::prepare(Request& request) {
  const RequestExtras& extras = *request.extras;
  if (extras.script) {
    if (loaded_scripts_.size() == kMaxLoadedScripts) loaded_scripts_.clear();
    if (loaded_scripts_.insert(extras.script->serial).second) {
      send_aside({"SCRIPT", "LOAD", extras.script->body});
    }
  }
  if (extras.timeout && extras.blocks_until != Instant::max()) {
    // The command waits only for what is left of its time, once a failover has used some.
    const Duration left = extras.blocks_until - backend_.host().now();
    if (left + 10ms > extras.timeout->length) return;
    const std::string text = extras.timeout->text_for(left);
    std::vector<std::string_view> words{extras.words.args().begin(), extras.words.args().end()};
    words[extras.timeout->index] = text;
    request.bytes = encode_request(words);
  }
}

Request& Link::send_aside(std::initializer_list<std::string_view> words) {
  Request& request = backend_.make_request({});
  request.bytes = encode_request(words);
  request.extra().connection = connection();
  send(request);
  return request;
}

void Link::flush() {
  if (ready_ && unacknowledged_bytes_ >= kAcknowledgeAfterBytes) {
    unacknowledged_bytes_ = 0;
    late_since_ == 0
        ? send_aside({"PICKET", "ACK", NumberText{last_answered_}})
        : send_aside({"PICKET", "ACK", NumberText{last_answered_}, NumberText{late_since_}});
  }
  flush_due_ = false;
  flush_output();
}

void Link::on_reply(std::string_view reply) {
  if (!ready_) [[unlikely]]
    return on_greeting(reply);
  const bool is_frame = has_seats_ && reply.starts_with('>');
  if (is_frame && reply.starts_with(resp::kLateReply)) [[unlikely]]
    return on_late_reply(reply);
  if (is_frame && reply.starts_with(resp::kWhoSent)) [[unlikely]]
    return name_sender(reply);
  if (queue_.empty()) [[unlikely]]
    return break_off(fmt::format("it sent {} unasked", printable(reply.substr(0, 100))));
  if (is_refusal(reply)) [[unlikely]]
    return on_refusal(line_of(reply), queue_.front()->envelope.place);
  late_since_ = 0;
  if (++last_answered_ < queue_.front()->sequence) return;

  Request& request = queue_.pop();
  queued_bytes_ -= request.bytes.size();
  is_frame ? void(seated_[request.sequence] = &request) : finish(request, reply);
}

void Link::on_late_reply(std::string_view frame) {
  frame.remove_prefix(resp::kLateReply.size());
  const size_t end = frame.find('\n') + 1;
  const std::string_view reply = frame.substr(end);
  const auto found = seated_.find(to_unsigned(line_of(frame.substr(0, end))).value_or(0));
  if (found == seated_.end()) return break_off("it sent a late reply to no request");
  Request& request = *found->second;
  if (is_refusal(reply)) return on_refusal(line_of(reply), request.envelope.place);
  ++late_since_;
  seated_.erase(found);
  finish(request, reply);
}

void Link::name_sender(std::string_view frame) {
  const Result<resp::Value> fields = decode(frame);
  if (!fields) return;
  const auto seat = seated_.find(fields->elements[1].integer);
  const Request* request = seat != seated_.end() ? seat->second : queue_.front();
  if (request == nullptr || request->envelope.sender == nullptr) return;
  const auto [address, name] = request->envelope.sender->identify();
  send_aside({"PICKET", "BLAME", NumberText{fields->elements[2].integer}, address, name});
}

void Link::finish(Request& request, std::string_view reply) {
  if (request.envelope.writes) unacknowledged_bytes_ += reply.size() + kStoredReplyOverhead;
  forget_failures();
  if (!pacer_.empty()) [[unlikely]] {
    pacer_.on_answered(request);
    backend_.host().wake();
  }
  backend_.is_large(reply.size()) ? on_large_reply(request, reply)
                                  : backend_.answer(request, reply);
}

/// Nothing tells the size of a reply beforehand, and a request cannot be taken back. But a break
/// costs only a round trip, after which those that have not run can be sent in another order.
void Link::on_large_reply(Request& request, std::string_view reply) {
  // The shard should not keep it until the next request comes.
  if (request.envelope.writes) flush_soon();
  Sender* sender = request.envelope.sender;
  const size_t limit = backend_.settings().proxy_buffer_limit;
  const bool floods = use_ == Use::Shared && sender != nullptr &&
                      sender->ends_burst(reply.size(), limit / kBurstsInLimit) &&
                      count_requests_of(*sender) * reply.size() > limit / kFloodsInLimit;
  backend_.answer(request, reply);
  if (!floods) return;
  ++backend_.stats().clients_paced;
  pacer_.add(*sender);
  backend_.keep_pacing(*this);
  extend_deadlines(queue_, backend_.now() + backend_.hold_time());
  break_off("a client has asked for too many large replies at once");
}

size_t Link::count_requests_of(const Sender& sender) const {
  size_t count = 0;
  for (const Request* next = queue_.front(); next != nullptr; next = next->next_on_link) {
    count += next->envelope.sender == &sender ? 1 : 0;
  }
  return count;
}

void Link::on_refusal(std::string_view refusal, Place place) {
  const std::string cause{resp::without_code(refusal)};
  unseat();
  for (Request* request = queue_.front(); request != nullptr; request = request->next_on_link) {
    request->sequence = 0;
  }
  Queue refused = take_all();
  break_off(cause);
  if (cause == resp::kLinkIsFull) {
    // The shard is only busy, and resuming the link acknowledges all that it has stored.
    extend_deadlines(refused, backend_.now() + backend_.hold_time());
  } else {
    pacer_ = {};
    if (!to_replica()) backend_.follow(cause, place);
  }
  while (!refused.empty()) backend_.route_again(refused.pop());
}

std::optional<Address> Link::target() const {
  const ShardRoute& route = backend_.routes().shard(key_.shard);
  if (!to_replica()) return route.primary;
  if (route.replicas.empty()) return std::nullopt;
  if (std::ranges::count(route.replicas, address()) > 0) return address();
  return route.replicas[backend_.random().below(route.replicas.size())];
}

void Link::connect_if_needed() {
  if (has_wire() || queue_.empty()) return;
  const std::optional<Address> address = target();
  if (!address) return;
  epoch_ = backend_.routes().shard(key_.shard).epoch;
  dial(*address);
}

bool Link::wants_seats() const {
  return use_ == Use::Shared && !to_replica() && key_.kind != LinkKind::Urgent &&
         backend_.routes().has_transactions();
}

void Link::greet() {
  resp::Writer out{output()};
  const NumberText database{key_.database};
  if (to_replica()) return out.bulks({"PICKET", "READER", database});
  if (key_.kind == LinkKind::Urgent) return on_greeting(kOkReply);

  const bool has_sent = !queue_.empty() && queue_.front()->sequence != 0;
  const NumberText settled{has_sent ? queue_.front()->sequence - 1 : last_sent_};
  const NumberText last{last_sent_};
  std::vector<std::string_view> words{"PICKET", "RESUME", id_, database, settled, last};
  if (id_.empty()) {
    new_id_ = fmt::format("{}{}", use_ == Use::Shared ? resp::kSharedLinkPrefix : "",
                          backend_.random().next());
    words = {"PICKET", "LINK", new_id_, database};
    last_sent_ = 0;
  }
  has_seats_ = wants_seats();
  if (has_seats_) words.emplace_back("SEATS");
  out.bulks(words);
}

void Link::on_greeting(std::string_view reply) {
  if (resp::ErrorCode::of(reply) == resp::codes::kNoLink) {
    return lose_history("it has no record of the proxy's link");
  }
  const Result<resp::Value> stored = decode(reply);
  if (!stored) return break_off(stored.message());
  if (id_.empty()) id_ = new_id_;
  ready_ = true;
  ++connections_;
  last_answered_ = last_sent_;
  late_since_ = 0;
  last_heard_ = backend_.now();
  loaded_scripts_.clear();
  settle(*stored);
}

/// `stored` alternates sequence numbers with replies.
void Link::settle(const resp::Value& stored) {
  std::unordered_map<uint64_t, std::string_view> replies;
  for (size_t i = 0; i + 1 < stored.elements.size(); i += 2) {
    replies.emplace(stored.elements[i].integer, stored.elements[i + 1].text);
  }
  std::vector<std::pair<Request*, std::string>> answered;
  for (Queue held = take_all(); !held.empty();) {
    Request& request = held.pop();
    if (const auto found = replies.find(std::exchange(request.sequence, 0));
        found != replies.end()) {
      answered.emplace_back(&request, found->second);
    } else if (to_replica()) {
      send(request);
    } else {
      backend_.route_again(request);
    }
  }
  // Last, because a reply can lead to new requests, which must not overtake the old.
  for (const auto& [request, reply] : answered) backend_.answer(*request, reply);
}

void Link::lose_history(std::string_view cause) {
  hang_up();
  ready_ = false;
  id_.clear();
  std::vector<Request*> lost;
  for (Queue held = take_all(); !held.empty();) {
    Request& request = held.pop();
    if (is_in_doubt(request)) {
      lost.push_back(&request);
    } else {
      request.sequence = 0;
      backend_.route_again(request);
    }
  }
  for (Request* request : lost) give_up(*request, cause);
}

void Link::on_broken() {
  ready_ = false;
  unseat();
  // Only reads go to a replica, and the primary can serve those.
  if (to_replica()) return route_again();
  connect_if_needed();
}

void Link::route_again() {
  for (Queue held = take_all(); !held.empty();) {
    Request& request = held.pop();
    request.sequence = 0;
    backend_.route_again(request);
  }
}

void Link::on_routes() {
  const ShardRoute& route = backend_.routes().shard(key_.shard);
  if (!route.listed) return lose_history("it has left the cluster");
  if (has_wire() && (target() != address() || route.epoch != epoch_)) {
    if (route.epoch != epoch_) forget_failures();
    return break_off("its primary has changed");
  }
  if (is_connected() && has_seats_ != wants_seats()) return break_off("it is to have seats");
  connect_if_needed();
}

void Link::tick() {
  const Instant now = backend_.now();
  if (take_activity() || queue_.empty()) last_heard_ = now;
  if (ready_) pacer_.extend_deadlines(now + backend_.hold_time());
  if (!seated_.empty() && now >= next_review_) cancel_overdue();
  if (queue_.empty()) return;
  last_busy_ = now;
  if (to_replica()) {
    const Millis patience = backend_.settings().down_after_milliseconds;
    if (now - last_heard_ > patience) break_off("it is silent");
    return;
  }
  if (!ready_) return expire();
  // While replies keep coming, the shard is only busy.
  if (is_overdue(*queue_.front()) && now - last_heard_ > backend_.hold_time() / 2) {
    break_off("it is silent");
    expire();
  }
}

void Link::cancel_overdue() {
  next_review_ = backend_.now() + std::min(kSeatReviewPeriod, backend_.hold_time() / 8);
  for (const auto& [sequence, request] : seated_) {
    if (is_overdue(*request))
      cancel(*request, no_reply(false, "it waits for a lock, or for another shard"));
  }
}

void Link::cancel(Request& request, std::string_view reply) {
  if (!request.extra().if_cancelled.empty()) return;
  request.extras->if_cancelled = reply;
  if (!ready_ || request.sequence == 0) return;
  Request& order = send_aside({"PICKET", "CANCEL", NumberText{request.sequence}});
  order.deadline = request.deadline;
  order.extras->then = [this, sequence = request.sequence](Request&, std::string_view outcome) {
    const auto seat =
        outcome == ":1\r\n" ? seated_.extract(sequence) : decltype(seated_)::node_type{};
    if (!seat) return;
    Request& cancelled = *seat.mapped();
    backend_.stats().requests_failed += is_error(cancelled.extras->if_cancelled) ? 1 : 0;
    finish(cancelled, std::string{cancelled.extras->if_cancelled});
  };
}

void Link::unseat() {
  if (seated_.empty()) return;
  Queue all;
  for (const auto& [sequence, request] : std::exchange(seated_, {})) {
    if (request->extras && request->extras->timeout)
      request->deadline = backend_.now() + backend_.hold_time();
    queued_bytes_ += request->bytes.size();
    all.push(*request);
  }
  while (!queue_.empty()) all.push(queue_.pop());
  queue_ = all;
}

bool Link::is_overdue(Request& request) {
  const Instant now = backend_.now();
  const bool blocks = request.extras && request.extras->timeout;
  if (ready_ && blocks && now < request.extras->blocks_until) {
    request.deadline = now + backend_.hold_time();
  }
  return now >= request.deadline;
}

void Link::expire() {
  std::vector<Request*> overdue;
  for (Queue held = take_all(); !held.empty();) {
    Request& request = held.pop();
    if (is_overdue(request)) {
      overdue.push_back(&request);
    } else {
      queue_.push(request);
      queued_bytes_ += request.bytes.size();
    }
  }
  std::string cause = last_failure().empty() ? "it is silent" : last_failure();
  if (!target()) cause = "it has no primary";
  if (queue_.empty()) hang_up();
  for (Request* request : overdue) give_up(*request, cause);
}

std::string Link::no_reply(bool is_in_doubt, std::string_view cause) const {
  const std::string& shard = backend_.routes().shard(key_.shard).name;
  return encode_error(resp::unanswered(resp::codes::kClusterDown, is_in_doubt,
                                       fmt::format("no reply from shard {}: {}", shard, cause))
                          .message());
}

void Link::give_up(Request& request, std::string_view cause) {
  ++backend_.stats().requests_failed;
  backend_.answer(request, no_reply(is_in_doubt(request), cause));
}

void Link::abandon(std::string_view error) {
  hang_up();
  ready_ = false;
  for (Queue held = take_all(); !held.empty();) backend_.answer(held.pop(), error);
}

void Link::retire() {
  if (!ready_ || id_.empty() || !queue_.empty() || !seated_.empty()) return;
  resp::Writer{output()}.bulks({"PICKET", "UNLINK", id_});
  flush_output();
}

Duration Link::idle_time() const {
  return queue_.empty() ? backend_.now() - last_busy_ : Duration{};
}

Link::Queue Link::take_all() {
  unseat();
  pacer_.give_back(queue_);
  queued_bytes_ = 0;
  return std::exchange(queue_, {});
}

}  // namespace picket::proxy
