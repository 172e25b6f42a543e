#include "proxy/relay/subscriber.hpp"

#include <algorithm>
#include <utility>

#include "common/base/pattern.hpp"
#include "proxy/relay/commands/plan.hpp"

namespace picket::proxy {
namespace {

/// "subscribe" becomes "psubscribe" for patterns, and so on.
std::string for_topic(Topic topic, std::string_view word) {
  constexpr std::array kPrefixes{"", "p", "s"};
  return fmt::format("{}{}", kPrefixes[static_cast<size_t>(topic)], word);
}

}  // namespace

/// The subscriber's connection to one shard. It always speaks RESP3, where a message is told from a
/// reply by its first byte.
class Subscriber::Feed final : private NodeConnection {
 public:
  Feed(Subscriber& owner, ShardId shard)
      : NodeConnection(owner.client_.relay().host(), owner.client_.relay().settings(),
                       Protocol::Resp3),
        owner_(owner),
        routes_(owner.client_.relay().routes()),
        shard_(shard) {}

  using NodeConnection::is_connected;
  /// Whether the node has confirmed all that it was told on this connection.
  [[nodiscard]] bool is_settled() const { return open_pings_ == 0 && !stale_; }

  void sync() {
    const ShardRoute& route = routes_.shard(shard_);
    if (!route.primary) return;
    if (!has_wire() || *route.primary != address() || route.epoch != epoch_) {
      if (std::exchange(epoch_, route.epoch) != route.epoch) forget_failures();
      return dial(*route.primary);
    }
    if (!is_connected() || (!stale_ && generation_ == routes_.generation())) return;
    place_shard_channels();
    finish_telling();
  }

  void tell(Topic topic, std::string_view verb, Args names) {
    if (!is_connected()) return;
    for (const std::string_view name : names) {
      if (topic == Topic::ShardChannel) {
        place_shard_channel(std::string{name});
      } else {
        send(topic, verb, name);
      }
    }
    finish_telling();
  }

  void catch_up() {
    if (is_connected()) finish_telling();
  }

 private:
  void send(Topic topic, std::string_view verb, std::string_view name) {
    resp::Writer{output()}.bulks({for_topic(topic, verb), name});
  }

  void finish_telling() {
    resp::Writer{output()}.bulks({"PING"});
    ++open_pings_;
    flush_output();
  }

  void place_shard_channel(const std::string& name) {
    const bool belongs = owner_.names(Topic::ShardChannel).contains(name) &&
                         routes_.owner({.slot = slot_of(name)}) == shard_;
    if (belongs ? shard_channels_.insert(name).second : shard_channels_.erase(name) > 0) {
      send(Topic::ShardChannel, belongs ? "subscribe" : "unsubscribe", name);
    }
  }

  void place_shard_channels() {
    stale_ = false;
    generation_ = routes_.generation();
    for (const std::string& name : owner_.names(Topic::ShardChannel)) place_shard_channel(name);
  }

  void greet() override {
    open_pings_ = 0;
    shard_channels_.clear();
    for (const Topic topic : {Topic::Channel, Topic::Pattern}) {
      for (const std::string& name : owner_.names(topic)) send(topic, "subscribe", name);
    }
    place_shard_channels();
    finish_telling();
  }

  void on_reply(std::string_view reply) override {
    if (reply == "+PONG\r\n") {
      --open_pings_;
      forget_failures();
      return owner_.confirm_if_settled();
    }
    const Result<resp::Value> push = decode(reply);
    if (!push) return break_off(push.message());
    if (push->elements.size() < 3) return;
    const std::string_view kind = push->elements[0].text;
    const std::string_view name = push->elements[1].text;
    if (kind == "message") return owner_.deliver(Topic::Channel, name, reply);
    if (kind == "pmessage") return owner_.deliver(Topic::Pattern, name, reply);
    if (kind == "smessage") return owner_.deliver(Topic::ShardChannel, name, reply);
    // A node drops a shard channel by itself when the slot leaves.
    if (kind == "sunsubscribe" && shard_channels_.erase(std::string{name}) > 0) stale_ = true;
  }

  void on_broken() override { sync(); }

  Subscriber& owner_;
  const Routes& routes_;
  const ShardId shard_;
  Names shard_channels_;
  uint64_t epoch_ = 0;
  uint64_t generation_ = 0;
  size_t open_pings_ = 0;
  bool stale_ = false;
};

Subscriber::Subscriber(Client& client) : client_(client) {}
Subscriber::~Subscriber() = default;

void Subscriber::subscribe(Topic topic, Args added) {
  const std::string reply = encode(client_.identity.protocol, [&](resp::Writer& out) {
    for (const std::string_view name : added) {
      names(topic).emplace(name);
      write_confirmation(out, topic, "subscribe", name);
    }
  });
  tell_shards(topic, "subscribe", added, reply);
}

void Subscriber::unsubscribe(Topic topic, Args given, resp::Writer& reply) {
  const bool was_subscribed = !empty();
  const Names all = given.empty() ? names(topic) : Names{};
  const std::vector<std::string_view> all_views{all.begin(), all.end()};
  const Args removed = given.empty() ? Args{all_views} : given;
  if (removed.empty()) return write_confirmation(reply, topic, "unsubscribe", std::nullopt);
  for (const std::string_view name : removed) {
    names(topic).erase(std::string{name});
    write_confirmation(reply, topic, "unsubscribe", name);
  }
  if (was_subscribed) tell_shards(topic, "unsubscribe", removed, reply.buffer().view());
}

void Subscriber::tell_shards(Topic topic, std::string_view verb, Args changed,
                             std::string_view reply) {
  const Backend& backend = client_.relay().backend();
  confirmation_ = {Pending{client_}, std::string{reply}, backend.now() + backend.hold_time(),
                   verb == "subscribe"};
  for (const auto& [shard, feed] : feeds_) feed->tell(topic, verb, changed);
  sync();
}

bool Subscriber::would_hear(const catalog::Command& command, Args args) const {
  if (command.name == "spublish") return names(Topic::ShardChannel).contains(args[1]);
  const auto matches = [args](std::string_view pattern) { return glob_match(pattern, args[1]); };
  return command.name == "publish" && (names(Topic::Channel).contains(args[1]) ||
                                       std::ranges::any_of(names(Topic::Pattern), matches));
}

void Subscriber::publish(const catalog::Command& command, Args args) {
  const Pending pending{client_};
  Request& request = pending.part(Footprint::of(command, args).slot(), encode_request(args),
                                  plan_for(command).writes);
  pending.ask(request, [this, pending](std::string_view reply) {
    const Backend& backend = pending.backend();
    confirmation_ = {pending, std::string{reply}, backend.now() + backend.hold_time()};
    for (const auto& [shard, feed] : feeds_) feed->catch_up();
    confirm_if_settled();
  });
}

void Subscriber::write_confirmation(resp::Writer& out, Topic topic, std::string_view verb,
                                    std::optional<std::string_view> name) const {
  out.push(3);
  out.bulk(for_topic(topic, verb));
  name ? out.bulk(*name) : out.null();
  const size_t total =
      topic == Topic::ShardChannel ? count(topic) : count(Topic::Channel) + count(Topic::Pattern);
  out.integer(static_cast<int64_t>(total));
}

void Subscriber::deliver(Topic topic, std::string_view name, std::string_view message) {
  if (!names(topic).contains(name)) return;
  if (client_.identity.protocol == Protocol::Resp3) return client_.push(message);
  client_.push(fmt::format("*{}", message.substr(1)));
}

void Subscriber::sync() {
  if (empty() && !confirmation_) return feeds_.clear();
  const Routes& routes = client_.relay().routes();
  std::erase_if(feeds_, [&](const auto& entry) { return !routes.shard(entry.first).listed; });
  for (const ShardId shard : routes.serving()) {
    std::unique_ptr<Feed>& feed = feeds_[shard];
    if (!feed) feed = std::make_unique<Feed>(*this, shard);
    feed->sync();
  }
  confirm_if_settled();
}

void Subscriber::confirm_if_settled() {
  if (!confirmation_) return;
  const bool settled = std::ranges::all_of(feeds_, [this](const auto& entry) {
    return entry.second->is_connected() ? entry.second->is_settled() : !confirmation_->adds;
  });
  if (!settled && client_.relay().backend().now() < confirmation_->deadline) return;
  const Confirmation due = *std::exchange(confirmation_, std::nullopt);
  due.pending.send(due.reply);
}

void Subscriber::stop() {
  names_ = {};
  feeds_.clear();
  confirm_if_settled();
}

bool Subscriber::empty() const { return std::ranges::all_of(names_, &Names::empty); }

namespace {

template <Topic kTopic>
Status subscribe(Call& call, Args args) {
  if (kTopic == Topic::Pattern) {
    for (const std::string_view pattern : args.subspan(1)) TRY(check_pattern(pattern));
  }
  call.client.subscriber().subscribe(kTopic, args.subspan(1));
  return {};
}

template <Topic kTopic>
Status unsubscribe(Call& call, Args args) {
  call.client.subscriber().unsubscribe(kTopic, args.subspan(1), call.reply);
  return {};
}

template <Topic kTopic>
void add_topic(Plans& plans) {
  plans[for_topic(kTopic, "subscribe")].handler = subscribe<kTopic>;
  plans[for_topic(kTopic, "unsubscribe")].handler = unsubscribe<kTopic>;
}

}  // namespace

void add_pubsub_commands(Plans& plans) {
  add_topic<Topic::Channel>(plans);
  add_topic<Topic::Pattern>(plans);
  add_topic<Topic::ShardChannel>(plans);
}

}  // namespace picket::proxy
