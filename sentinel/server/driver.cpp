#include "sentinel/server/driver.hpp"

#include "common/base/log.hpp"
#include "common/runtime/clock.hpp"

namespace picket::sentinel {

using namespace topology;

namespace {

/// No connection has this id.
constexpr Sentinel::CallerId kOwnCaller = 0;
constexpr Duration kOwnCallPatience = 5s;
constexpr Duration kOwnCallRepeat = 200ms;
constexpr Duration kIdleLinkLifetime = 3s;

Detector::Limits limits_of(const Settings& settings) {
  return {settings.down_after_milliseconds, settings.node_stall_milliseconds, settings.quorum};
}

PlacementPolicy policy_of(const Settings& settings) {
  return {settings.preferred_zone, settings.spare_after_milliseconds};
}

Sentinel::Config config_of(const Settings& settings) {
  const uint16_t port = settings.announced_port();
  return {
      .peers = settings.peers,
      .shards = settings.shards,
      .addresses = {{settings.announce_host, port}, {settings.public_host, settings.public_port}},
      .limits = limits_of(settings),
      .hand_over_timeout = settings.failover_timeout,
      .offer = {.limit = static_cast<uint32_t>(settings.max_feature_level)},
      .zone = settings.availability_zone,
      .policy = policy_of(settings)};
}

void fill_in(Addresses& addresses, const std::string& caller_ip) {
  if (addresses.peer.host.empty()) addresses.peer.host = caller_ip;
  if (addresses.client.host.empty()) addresses.client.host = addresses.peer.host;
  if (addresses.client.port == 0) addresses.client.port = addresses.peer.port;
}

}  // namespace

Driver::Driver(runtime::EventLoop& loop, const Settings& settings, const StateFile& file,
               SentinelState state)
    : loop_(loop),
      settings_(settings),
      file_(file),
      core_(config_of(settings), std::move(state), Random::from_entropy().next(), runtime::now()),
      secret_(settings.control_secret()),
      connector_(loop, secret_),
      tick_(loop),
      repeat_(loop),
      sweep_(loop) {}

Status Driver::start(OnEvent on_event, std::function<void()> on_commit) {
  on_commit_ = std::move(on_commit);
  on_event_ = std::move(on_event);
  const auto admit = [this, secret = settings_.control_secret()](const std::string& ip) {
    return control::check_protected_mode(settings_.protected_mode, secret, ip);
  };
  control::Server::Handlers handlers{
      .admit = admit,
      .on_message = [this](auto caller,
                           Message message) { on_message(caller, std::move(message)); },
      .on_closed = [this](auto caller) { watchers_.erase(caller); },
  };
  server_ = TRY(control::Server::open(loop_, {settings_.bind, settings_.main_port(), secret_},
                                      std::move(handlers)));
  sweep_.every(kIdleLinkLifetime, [this] {
    const Instant idle_since = runtime::now() - kIdleLinkLifetime;
    std::erase_if(peers_, [&](const auto& entry) { return entry.second.last_used < idle_since; });
  });
  perform(core_.tick(runtime::now()));
  return {};
}

void Driver::on_adopted(const Adoption& adoption) {
  perform(core_.on_adopted(adoption, runtime::now()));
}

void Driver::reconfigure() {
  core_.set_policy(policy_of(settings_));
  core_.hold_feature_level(static_cast<uint32_t>(settings_.max_feature_level));
  perform(core_.set_limits(limits_of(settings_), settings_.failover_timeout, runtime::now()));
}

void Driver::perform(Sentinel::Effects effects) {
  if (effects.save) save(std::move(*effects.save));
  if (effects.publish) publish(effects);
  for (const Address& address : effects.redial) {
    if (const auto peer = peers_.find(address); peer != peers_.end())
      peer->second.connection->redial();
  }
  const Instant now = runtime::now();
  for (const auto& [address, message] : effects.sends) {
    Peer& peer = peer_at(address);
    peer.last_used = now;
    peer.connection->send(message);
  }
  for (auto& [caller, answer] : effects.answers) {
    if (caller == kOwnCaller) {
      loop_.post([this, answer = std::move(answer)] { finish_own_call(answer.id, answer.reply); });
    } else {
      server_->send(caller, std::move(answer));
    }
  }
  for (const Event& event : effects.events) {
    log::info("{} {}", event.channel, event.text);
    on_event_(event);
  }
  if (core_.next_tick() >= tick_at_) return;
  tick_at_ = core_.next_tick();
  tick_.after(tick_at_ - now, [this] {
    tick_at_ = Instant::max();
    perform(core_.tick(runtime::now()));
  });
}

void Driver::publish(const Sentinel::Effects& effects) {
  const Message whole = Publish{effects.publish};
  const Message brief = effects.patch ? *effects.patch : whole;
  for (const auto& [watcher, watch] : watchers_)
    server_->send(watcher, watch.takes_patches ? brief : whole);
  loop_.post(on_commit_);
}

void Driver::save(SentinelState state) {
  disk_.submit([this, state = std::move(state)] {
    const Status saved = file_.save(state);
    loop_.post([this, problem = saved ? std::string() : saved.message()] {
      if (problem.empty()) return perform(core_.on_saved(runtime::now()));
      // After a failed fsync nothing is known about the file, so this voter must fall silent.
      failure_ = fail(problem);
      loop_.stop();
    });
  });
}

Driver::Peer& Driver::peer_at(const Address& address) {
  Peer& peer = peers_[address];
  if (peer.connection) return peer;
  const auto on_message = [this, address](const Message& message) {
    if (const auto* pong = std::get_if<Pong>(&message))
      perform(core_.on_report(address, pong->report, runtime::now()));
  };
  control::Connection::Handlers handlers{
      .on_open = [this, address] { perform(core_.on_connected(address, runtime::now())); },
      .on_message = on_message,
      .on_failure = [this, address](const auto& failure) { on_failure(address, failure); },
  };
  peer.connection = std::make_unique<control::Connection>(connector_, address, std::move(handlers));
  return peer;
}

void Driver::on_failure(const Address& address, const control::Connection::Failure& failure) {
  if (std::exchange(peers_.at(address).last_problem, failure.cause) != failure.cause)
    log::info("Cannot reach {}: {}", address.text(), failure.cause);
  if (failure.refused) perform(core_.on_refused(address, runtime::now()));
}

void Driver::on_message(control::Server::CallerId caller, Message message) {
  if (const auto* from_peer = std::get_if<PeerMessage>(&message)) {
    perform(core_.on_peer(*from_peer, runtime::now()));
  } else if (auto* call = std::get_if<Call>(&message)) {
    if (auto* request = std::get_if<RegisterNode>(&call->request))
      fill_in(request->node.addresses, server_->ip_of(caller));
    if (auto* request = std::get_if<RegisterProxy>(&call->request))
      fill_in(request->proxy.addresses, server_->ip_of(caller));
    perform(core_.on_call(caller, *call, runtime::now()));
  } else if (const auto* watch = std::get_if<Watch>(&message)) {
    watchers_[caller] = *watch;
    server_->send(caller, Publish{core_.topology()});
  }
}

void Driver::submit(Request request, OnReply done) {
  const Instant deadline = runtime::now() + kOwnCallPatience;
  own_calls_.emplace(++last_own_call_, OwnCall{std::move(request), std::move(done), deadline});
  repeat_.after({}, [this] { repeat_own_calls(); });
}

void Driver::repeat_own_calls() {
  std::vector<uint64_t> late;
  for (const auto& [id, call] : own_calls_) {
    if (runtime::now() > call.deadline) {
      late.push_back(id);
    } else {
      perform(core_.on_call(kOwnCaller, {id, call.request}, runtime::now()));
    }
  }
  for (const uint64_t id : late) finish_own_call(id, {.outcome = Outcome::Unanswered});
  if (!own_calls_.empty()) repeat_.after(kOwnCallRepeat, [this] { repeat_own_calls(); });
}

void Driver::finish_own_call(uint64_t id, const Reply& reply) {
  if (const auto call = own_calls_.extract(id)) call.mapped().done(reply);
}

}  // namespace picket::sentinel
