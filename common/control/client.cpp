#include "common/control/client.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "common/base/log.hpp"
#include "common/control/connection.hpp"
#include "common/runtime/resolver.hpp"

namespace picket::control {
namespace {

using namespace topology;

/// After this long without an answer, a request also goes to the next sentinel.
constexpr Duration kResendAfter = 200ms;
constexpr Duration kEnrollAgainAfter = 500ms;
constexpr Duration kComplainAfter = 3s;

bool is_enrolled(const Topology& document, const Request& registration) {
  if (const auto* request = std::get_if<RegisterNode>(&registration))
    return document.has_admitted(request->node.member);
  return document.proxy(std::get<RegisterProxy>(registration).proxy.id) != nullptr;
}

bool is_an_operators(const Request& request) {
  return std::holds_alternative<Failover>(request) || std::holds_alternative<Forget>(request) ||
         std::holds_alternative<StartMoves>(request);
}

/// A failover must not wait for a name server, so the nodes that may become this process's primary
/// are looked up beforehand, and again when one of them restarts.
void anticipate_primaries(const Topology& document, const Request& registration) {
  const auto* as_node = std::get_if<RegisterNode>(&registration);
  const NodeRecord* own = as_node != nullptr ? document.node(as_node->node.member.id) : nullptr;
  std::map<std::string, uint64_t> names;
  for (const NodeRecord& node : document.nodes) {
    if (as_node == nullptr || (own != nullptr && node.shard == own->shard))
      names[node.addresses.peer.host] += node.member.incarnation;
  }
  runtime::anticipate_names(names);
}

}  // namespace

/// Any sentinel passes a request on to the leader, so the client needs only one that is alive.
class Client::State {
 public:
  State(runtime::EventLoop& loop, Options options, OnTopology on_topology)
      : loop_(loop),
        cluster_id_(std::move(options.cluster_id)),
        on_topology_(std::move(on_topology)),
        connector_(loop, std::move(options.secret)),
        sentinels_(options.sentinels.size()) {
    for (size_t i = 0; i < sentinels_.size(); ++i) follow(i, options.sentinels[i]);
  }

  [[nodiscard]] const TopologyPtr& topology() const { return topology_; }

  uint64_t send(Request request, OnReply done, Duration patience) {
    const uint64_t id = ++last_call_;
    OpenCall& call = calls_.try_emplace(id, loop_).first->second;
    call.request = std::move(request);
    call.done = std::move(done);
    if (patience != kForever) call.deadline.after(patience, [this, id] { give_up(id); });
    transmit(id, freshest_);
    return id;
  }

  void enroll(Request registration, OnReply done) {
    registration_ = std::move(registration);
    on_enrolled_ = std::move(done);
    send_registration();
    complaint_.after(kComplainAfter, [this] {
      if (!topology_) log::warning("Waiting for the sentinels. {}", explain_silence());
    });
  }

  [[nodiscard]] std::string connection_problems() const {
    std::string text;
    for (const Sentinel& sentinel : sentinels_) {
      if (sentinel.problem.empty()) continue;
      text += fmt::format("{}{}: {}", text.empty() ? "" : "; ", sentinel.address.text(),
                          sentinel.problem);
    }
    return text;
  }

 private:
  struct Sentinel {
    Address address;
    std::unique_ptr<Connection> connection;
    std::string problem = "no answer";  ///< Empty while it is usable.
    bool formed = false;                ///< It has published a topology on this connection.
    TopologyPtr published;  ///< Its last word on this connection, to which its next patch applies.
  };
  struct OpenCall {
    explicit OpenCall(runtime::EventLoop& loop) : resend(loop), deadline(loop) {}
    Request request;
    OnReply done;
    std::optional<size_t> sent_to;
    std::set<size_t> holders;  ///< The sentinels that got a copy, and have not answered.
    std::string refusal;       ///< Held back until they have.
    runtime::Timer resend;
    runtime::Timer deadline;
  };

  void follow(size_t index, const Address& address) {
    Connection::Handlers handlers{
        .on_open = [this, index] { watch(sentinels_[index]); },
        .on_message = [this, index](const Message& message) { receive(index, message); },
        .on_failure = [this,
                       index](const Connection::Failure& failure) { lose(index, failure.cause); },
    };
    sentinels_[index].address = address;
    sentinels_[index].connection =
        std::make_unique<Connection>(connector_, address, std::move(handlers));
  }

  static void watch(Sentinel& sentinel) {
    sentinel.published = nullptr;
    sentinel.connection->send(Watch{.takes_patches = true});
  }

  void receive(size_t index, const Message& message) {
    if (const auto* publish = std::get_if<Publish>(&message)) {
      on_published(index, publish->topology);
    } else if (const auto* patch = std::get_if<Patch>(&message)) {
      on_patch(index, *patch);
    } else if (const auto* answer = std::get_if<Answer>(&message)) {
      if (!accepts(index, answer->reply.topology)) return;
      freshest_ = index;
      adopt(index, answer->reply.topology);
      on_answer(index, *answer);
    }
  }

  /// A sentinel that was slow or frozen may pass its copy on later, when the leader has no more
  /// reason to refuse it. So an operator hears of a refusal only once no copy is left.
  void on_answer(size_t index, const Answer& answer) {
    const auto found = calls_.find(answer.id);
    if (found == calls_.end()) return;
    OpenCall& call = found->second;
    call.holders.erase(index);
    if (answer.reply.outcome != Outcome::Refused || call.holders.empty() ||
        !is_an_operators(call.request))
      return finish(answer.id, answer.reply);
    call.refusal = answer.reply.text;
  }

  void on_published(size_t index, const TopologyPtr& document) {
    sentinels_[index].published = document;
    if (!accepts(index, document)) return;
    sentinels_[index].problem.clear();
    sentinels_[index].formed = document != nullptr;
    adopt(index, document);
    for (const auto& [id, call] : calls_) {
      if (!call.sent_to) transmit(id, index);
    }
  }

  void on_patch(size_t index, const Patch& patch) {
    const Sentinel& sentinel = sentinels_[index];
    const Result<TopologyPtr> next =
        sentinel.published ? patched(*sentinel.published, patch) : fail("a patch came first");
    if (next) return on_published(index, *next);
    // A new connection begins with the whole document.
    log::warning("Reconnecting to the sentinel at {}: {}", sentinel.address.text(), next.message());
    lose(index, next.message());
    sentinel.connection->redial();
  }

  bool accepts(size_t index, const TopologyPtr& document) {
    if (!document) return true;
    if (cluster_id_.empty()) cluster_id_ = document->cluster_id;
    if (document->cluster_id == cluster_id_) return true;
    const std::string problem =
        fmt::format("it belongs to cluster {}, not {}", document->cluster_id, cluster_id_);
    if (sentinels_[index].problem != problem)
      log::warning("Refusing the sentinel at {}: {}", sentinels_[index].address.text(), problem);
    lose(index, problem);
    return false;
  }

  void adopt(size_t index, const TopologyPtr& document) {
    if (!document || (topology_ && document->version <= topology_->version)) return;
    // This process must not serve. The refusal of its registration tells its operator why.
    if (registration_ && document->feature_level > kTopFeatureLevel)
      return send_registration_soon();
    freshest_ = index;
    topology_ = document;
    if (registration_) anticipate_primaries(*document, *registration_);
    if (on_topology_) on_topology_(document);
    if (registration_ && !is_enrolled(*document, *registration_)) send_registration_soon();
  }

  void send_registration_soon() {
    if (!calls_.contains(enrolling_) && !enroll_again_.pending())
      enroll_again_.after(kEnrollAgainAfter, [this] { send_registration(); });
  }

  void lose(size_t index, const std::string& cause) {
    sentinels_[index].problem = cause;
    sentinels_[index].formed = false;
    for (const auto& [id, call] : calls_) {
      if (call.sent_to == index) transmit(id, index + 1);
    }
  }

  /// Sends the call to the first usable sentinel from `first` on.
  void transmit(uint64_t id, size_t first) {
    OpenCall& call = calls_.at(id);
    call.sent_to.reset();
    for (const bool must_be_formed : {true, false}) {
      for (size_t step = 0; step < sentinels_.size(); ++step) {
        const size_t index = (first + step) % sentinels_.size();
        const Sentinel& sentinel = sentinels_[index];
        if (!sentinel.problem.empty() || sentinel.formed != must_be_formed) continue;
        if (!call.refusal.empty() && !call.holders.contains(index)) continue;
        call.sent_to = index;
        call.holders.insert(index);
        sentinel.connection->send(Call{id, call.request});
        call.resend.after(kResendAfter, [this, id, index] { transmit(id, index + 1); });
        return;
      }
      // A sentinel that has published nothing could be another cluster's, so it only gets
      // questions.
      if (!std::holds_alternative<Inspect>(call.request)) return;
    }
  }

  void finish(uint64_t id, const Reply& reply) {
    const auto found = calls_.find(id);
    if (found == calls_.end()) return;
    const OnReply done = std::move(found->second.done);
    calls_.erase(found);
    if (done) done(reply);
  }

  [[nodiscard]] std::string explain_silence() const {
    const std::string problems = connection_problems();
    return problems.empty() ? "They are reachable, but have no leader" : problems;
  }

  void give_up(uint64_t id) {
    const OpenCall& call = calls_.at(id);
    const std::string text =
        call.refusal.empty()
            ? "no answer from the sentinels. " + explain_silence()
            : fmt::format("it was refused ({}), but the sentinel at {} has a copy and is silent",
                          call.refusal, sentinels_[*call.holders.begin()].address.text());
    finish(id, {.outcome = Outcome::Unanswered, .text = text});
  }

  void send_registration() {
    calls_.erase(enrolling_);
    enroll_again_.cancel();
    const auto on_reply = [this](const Reply& reply) {
      const bool refused = reply.outcome != Outcome::Done;
      if (refused && reply.text != refusal_)
        log::error("The sentinels refuse this process: {}", reply.text);
      refusal_ = refused ? reply.text : "";
      if (refused || !topology_ || !is_enrolled(*topology_, *registration_))
        enroll_again_.after(kEnrollAgainAfter, [this] { send_registration(); });
      // A copy, since the callback may enroll anew.
      if (const OnReply done = on_enrolled_) done(reply);
    };
    enrolling_ = send(*registration_, on_reply, kForever);
  }

  runtime::EventLoop& loop_;
  std::string cluster_id_;
  OnTopology on_topology_;
  TopologyPtr topology_;
  Connector connector_;
  std::vector<Sentinel> sentinels_;
  size_t freshest_ = 0;  ///< The sentinel that last had news, which is usually the leader.
  std::map<uint64_t, OpenCall> calls_;
  uint64_t last_call_ = 0;

  std::optional<Request> registration_;
  OnReply on_enrolled_;
  uint64_t enrolling_ = 0;
  std::string refusal_;
  runtime::Timer enroll_again_{loop_};
  runtime::Timer complaint_{loop_};
};

Client::Client(runtime::EventLoop& loop, Options options, OnTopology on_topology)
    : state_(std::make_unique<State>(loop, std::move(options), std::move(on_topology))) {}

Client::~Client() = default;

const TopologyPtr& Client::topology() const { return state_->topology(); }

void Client::send(Request request, OnReply done, Duration patience) {
  state_->send(std::move(request), std::move(done), patience);
}

void Client::enroll(Request registration, OnReply done) {
  state_->enroll(std::move(registration), std::move(done));
}

std::string Client::connection_problems() const { return state_->connection_problems(); }

}  // namespace picket::control
