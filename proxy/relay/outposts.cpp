#include "proxy/relay/outposts.hpp"

#include <algorithm>

#include "common/resp/error_code.hpp"

namespace picket::proxy {

class Outposts::Post final : private NodeConnection {
 public:
  Post(Outposts& owner, const Address& address)
      : NodeConnection(owner.backend_.host(), owner.backend_.settings(), Protocol::Resp3),
        owner_(owner),
        heard_(owner.backend_.now()) {
    dial(address);
  }

  void tick() {
    const Backend& backend = owner_.backend_;
    const Duration silence = backend.now() - heard_;
    const Duration limit = backend.settings().down_after_milliseconds;
    if (open_requests_ > 0 || !is_live) {
      if (silence > (is_live ? limit : std::max(limit, kPatience))) break_off("it is silent");
      has_failed |= silence > kPatience;
    } else if (!owner_.orders_.probe.empty() && silence > limit / 2) {
      heard_ = backend.now();
      send(owner_.orders_.probe);
      flush_output();
    }
  }

  bool is_live = false;
  bool has_failed = false;

 private:
  void send(std::string_view request) {
    output().append(request);
    ++open_requests_;
  }
  void greet() override {
    open_requests_ = 0;
    is_attached_ = false;
    send(owner_.orders_.request);
  }
  void on_reply(std::string_view reply) override {
    if (reply != kOkReply && !is_error(reply)) return owner_.orders_.on_message(reply);
    // A probe that the node does not know, or has no time for, still shows that it is there.
    const bool is_refused =
        is_attached_ ? resp::ErrorCode::of(reply) == resp::codes::kReadOnly : is_error(reply);
    if (is_refused) return break_off(line_of(reply));
    --open_requests_;
    heard_ = owner_.backend_.now();
    if (std::exchange(is_attached_, true)) return;
    forget_failures();
    set_live(true);
  }
  void on_broken() override {
    has_failed = true;
    heard_ = owner_.backend_.now();
    dial(Address{address()});
    set_live(false);
  }
  void set_live(bool live) {
    if (std::exchange(is_live, live) != live && owner_.orders_.on_change)
      owner_.orders_.on_change();
    owner_.review();
  }

  Outposts& owner_;
  Instant heard_;
  int open_requests_ = 0;
  bool is_attached_ = false;
};

Outposts::Outposts(Backend& backend, Orders orders)
    : backend_(backend), orders_(std::move(orders)) {}
Outposts::~Outposts() = default;

std::vector<Outposts::Site> Outposts::primaries(const Routes& routes) {
  std::vector<Site> sites;
  for (const ShardId id : routes.listed()) {
    const ShardRoute& shard = routes.shard(id);
    if (shard.primary) sites.emplace_back(*shard.primary, shard.epoch);
  }
  return sites;
}

void Outposts::keep(const std::vector<Site>& sites) {
  auto former = std::exchange(posts_, {});
  for (const Site& site : sites) {
    posts_.insert(former.extract(site));
    if (!posts_.contains(site)) posts_.emplace(site, std::make_unique<Post>(*this, site.first));
  }
  if (!former.empty() && orders_.on_change) orders_.on_change();
  for (const auto& [site, post] : posts_) post->tick();
  review();
}

void Outposts::when_settled(std::function<void()> then) { waiting_.push_back(std::move(then)); }

void Outposts::review() {
  const auto is_settled = [](const auto& it) {
    return it.second->is_live || it.second->has_failed;
  };
  if (waiting_.empty() || !std::ranges::all_of(posts_, is_settled)) return;
  for (const auto& then : std::exchange(waiting_, {})) then();
}

bool Outposts::is_live(const ShardRoute& shard) const {
  const auto found = shard.primary ? posts_.find({*shard.primary, shard.epoch}) : posts_.end();
  return found != posts_.end() && found->second->is_live;
}

class Visits::Visit final : private NodeConnection {
 public:
  Visit(Backend& backend, const Address& address, std::string request,
        std::function<void(std::string_view)> done)
      : NodeConnection(backend.host(), backend.settings(), Protocol::Resp2),
        deadline(backend.now() + Outposts::kPatience),
        request_(std::move(request)),
        done_(std::move(done)) {
    dial(address);
  }

  using NodeConnection::break_off;
  using NodeConnection::has_wire;
  const Instant deadline;

 private:
  void greet() override { output().append(request_); }
  void on_reply(std::string_view reply) override {
    const std::string kept{reply};
    hang_up();
    done_(kept);
  }
  void on_broken() override { done_(encode_error("ERR " + last_failure())); }

  const std::string request_;
  const std::function<void(std::string_view)> done_;
};

Visits::Visits(Backend& backend) : backend_(backend) {}
Visits::~Visits() = default;

void Visits::ask(std::span<const Address> addresses, const std::string& request,
                 std::function<void(Replies)> done) {
  const auto replies = std::make_shared<std::vector<std::string>>(addresses.size());
  if (addresses.empty() || visits_.size() >= kMaxOpen) {
    std::ranges::fill(*replies, encode_error("ERR too many requests are open"));
    return done(*replies);
  }
  for (size_t i = 0; i < addresses.size(); ++i) {
    visits_.emplace_back(backend_, addresses[i], request, [=](std::string_view reply) {
      (*replies)[i] = reply;
      if (std::ranges::none_of(*replies, &std::string::empty)) done(*replies);
    });
  }
}

void Visits::tick() {
  for (Visit& visit : visits_) {
    if (visit.has_wire() && backend_.now() > visit.deadline) visit.break_off("it is silent");
  }
  visits_.remove_if([](const Visit& visit) { return !visit.has_wire(); });
}

std::vector<Address> other_proxies(const Backend& backend) {
  std::vector<Address> addresses;
  for (const topology::ProxyRecord& proxy : backend.routes().proxies()) {
    if (proxy.id != backend.host().process_id()) addresses.push_back(proxy.addresses.peer);
  }
  return addresses;
}

}  // namespace picket::proxy
