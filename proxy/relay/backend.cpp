#include "proxy/relay/backend.hpp"

#include <algorithm>
#include <unordered_set>

#include "common/base/numbers.hpp"

namespace picket::proxy {
namespace {

constexpr size_t kMaxFreeRequests = 8192;
constexpr size_t kMaxReusedCapacity = 2048;
constexpr Duration kSpareLinkLifetime = 30s;
constexpr size_t kKeysPerShard = size_t{kDatabaseCount} * 2 * kLinkKinds;
constexpr std::string_view kShuttingDown = "-ERR outcome unknown: the proxy is shutting down\r\n";

void clear_for_reuse(std::string& text) {
  text.clear();
  if (text.capacity() > kMaxReusedCapacity) text.shrink_to_fit();
}

}  // namespace

Backend::Backend(Host& host, const Settings& settings, Random random)
    : host_(host),
      settings_(settings),
      lanes_(std::max<size_t>(settings.proxy_links, 1)),
      random_(random),
      now_(host.now()) {}

Backend::~Backend() { shut_down(); }

Request& Backend::make_request(const Envelope& envelope) {
  if (free_requests_.empty()) free_requests_.push_back(std::make_unique<Request>());
  Request& request = *free_requests_.back().release();
  free_requests_.pop_back();
  request.envelope = envelope;
  request.deadline = now_ + hold_time();
  return request;
}

void Backend::release(Request& request) {
  std::unique_ptr<Request> owned{&request};
  if (free_requests_.size() == kMaxFreeRequests) return;
  clear_for_reuse(request.bytes);
  clear_for_reuse(request.reply);
  request.extras.reset();
  request.waiter = nullptr;
  request.sequence = 0;
  request.reads = request.touches = {};
  request.size = 0;
  request.own_command = nullptr;
  request.answered = false;
  request.muted = false;
  free_requests_.push_back(std::move(owned));
}

bool Backend::submit(Request& request) {
  const Envelope& envelope = request.envelope;
  if (shut_down_) [[unlikely]] {
    answer(request, kShuttingDown);
    return true;
  }
  if (envelope.traits != 0) [[unlikely]]
    introduce_sender(request);
  LinkKey key{routes_.owner(envelope.place), envelope.place.database, envelope.protocol,
              envelope.kind};
  Link* link = nullptr;
  if (RequestExtras* extras = request.extras.get()) [[unlikely]] {
    if (!extras->if_cancelled.empty()) {
      answer(request, std::string{extras->if_cancelled});
      return true;
    }
    if (extras->connection != 0) {
      link = extras->own_link.get();
      if (link == nullptr || link->connection() != extras->connection) {
        answer(request, null_array(envelope.protocol));
        return true;
      }
    } else if (extras->needs_own_link) {
      if (!extras->own_link || extras->own_link->key() != key) extras->own_link = lend_link(key);
      link = extras->own_link.get();
    }
  }
  if (link == nullptr) [[likely]] {
    if (key.kind == LinkKind::Replica && routes_.shard(key.shard).replicas.empty()) {
      key.kind = LinkKind::Resumable;
    }
    link = &shared_link(key, envelope.lane);
  }
  link->send(request);
  return link->queued_bytes() <= settings_.proxy_buffer_limit;
}

void Backend::introduce_sender(Request& request) const {
  Envelope& envelope = request.envelope;
  const uint8_t traits = std::exchange(envelope.traits, 0);
  // A command that blocks is written anew whenever it is sent.
  if (!routes_.has_transactions() || envelope.kind == LinkKind::Urgent ||
      (request.extras && request.extras->timeout)) {
    return;
  }
  const NumberText commands{envelope.commands++};
  const NumberText id{envelope.sender->id()};
  std::vector<std::string_view> words{"PICKET", "FOR", commands, id};
  if (traits & Envelope::kNoTouch) words.emplace_back("NO-TOUCH");
  if (traits & Envelope::kMirror) words.emplace_back("MIRROR");
  request.bytes.insert(0, encode_request(words));
}

void Backend::submit_all(std::span<Request* const> requests, std::function<void(Replies)> done) {
  struct Collection {
    std::vector<std::string> replies;
    size_t missing = 0;
    std::function<void(Replies)> done;
  };
  if (requests.empty()) return done({});
  const auto all = std::make_shared<Collection>(
      Collection{std::vector<std::string>(requests.size()), requests.size(), std::move(done)});
  for (size_t i = 0; i < requests.size(); ++i) {
    requests[i]->extra().then = [all, i](Request&, std::string_view reply) {
      all->replies[i] = reply;
      if (--all->missing == 0) all->done(all->replies);
    };
    submit(*requests[i]);
  }
}

void Backend::answer(Request& request, std::string_view reply) {
  if (request.waiter != nullptr) [[likely]]
    return request.waiter->on_reply(request, reply);
  if (request.extras && request.extras->then) request.extras->then(request, reply);
  release(request);
}

void Backend::route_again(Request& request) {
  if (request.envelope.kind == LinkKind::Replica) request.envelope.kind = LinkKind::Resumable;
  const ShardRoute& route = routes_.shard(routes_.owner(request.envelope.place));
  if (route.listed) {
    submit(request);
  } else {
    answer(request, encode_error(fmt::format("CLUSTERDOWN shard {} has left", route.name)));
  }
}

void Backend::follow(std::string_view refusal, Place place) {
  ++stats_.redirections;
  routes_.follow(refusal, place);
}

Link& Backend::shared_link(const LinkKey& key, size_t lane) {
  if (key.shard >= shared_.size()) [[unlikely]]
    shared_.resize(key.shard + 1);
  std::vector<Link*>& links = shared_[key.shard];
  if (links.empty()) [[unlikely]]
    links.resize(kKeysPerShard * (lanes_ + 1));
  const size_t kind = (key.database * 2 + (key.protocol == Protocol::Resp3 ? 1 : 0)) * kLinkKinds +
                      static_cast<size_t>(key.kind);
  const bool is_aside =
      lane == Lane::kSide && key.kind != LinkKind::Waiting && key.kind != LinkKind::Urgent;
  Link*& link = links[kind * (lanes_ + 1) + (is_aside ? lanes_ : lanes_ == 1 ? 0 : lane % lanes_)];
  if (link == nullptr) [[unlikely]]
    link = &add_link(key, Link::Use::Shared);
  return *link;
}

std::shared_ptr<Link> Backend::lend_link(const LinkKey& key) {
  std::vector<Link*>& spare = spare_[key];
  if (spare.empty()) spare.push_back(&add_link(key, Link::Use::OneClient));
  Link* link = spare.back();
  spare.pop_back();
  return {link, [&spare](Link* returned) { spare.push_back(returned); }};
}

Link& Backend::add_link(const LinkKey& key, Link::Use use) {
  return *links_.emplace_back(std::make_unique<Link>(*this, key, use));
}

/// Visiting a link can add others.
template <class Visit>
void Backend::for_each_link(Visit visit) {
  for (size_t visited = 0; visited < links_.size(); ++visited) visit(*links_[visited]);
}

void Backend::on_topology(const topology::Topology& topology) {
  cluster_id_ = topology.cluster_id;
  routes_.update(topology, settings_.availability_zone);
  for_each_link([](Link& link) { link.on_routes(); });
}

void Backend::tick() {
  now_ = host_.now();
  trial_ = {};
  for_each_link([](Link& link) { link.tick(); });
  retire_spare_links();
}

void Backend::retire_spare_links() {
  std::unordered_set<const Link*> retired;
  for (auto& [key, spare] : spare_) {
    std::erase_if(spare, [&](Link* link) {
      if (link->idle_time() < kSpareLinkLifetime) return false;
      link->retire();
      return retired.insert(link).second;
    });
  }
  if (retired.empty()) return;
  std::erase_if(unflushed_, [&](const Link* link) { return retired.contains(link); });
  std::erase_if(links_, [&](const auto& link) { return retired.contains(link.get()); });
}

void Backend::flush_later(Link& link) {
  if (unflushed_.empty()) host_.wake();
  unflushed_.push_back(&link);
}

void Backend::keep_pacing(Link& link) {
  if (std::ranges::count(pacing_, &link) == 0) pacing_.push_back(&link);
}

void Backend::flush() {
  std::erase_if(pacing_, [](Link* link) { return !link->pace(); });
  for (Link* link : unflushed_) link->flush();
  unflushed_.clear();
}

void Backend::shut_down() {
  if (std::exchange(shut_down_, true)) return;
  for_each_link([](Link& link) {
    link.retire();
    link.abandon(kShuttingDown);
  });
}

}  // namespace picket::proxy
