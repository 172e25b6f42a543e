#pragma once

#include <map>
#include <memory>
#include <vector>

#include "common/base/random.hpp"
#include "common/resp/merge.hpp"
#include "common/settings/settings.hpp"
#include "proxy/relay/lane.hpp"
#include "proxy/relay/link.hpp"
#include "proxy/routing/routes.hpp"

namespace picket::proxy {

struct BackendStats {
  uint64_t redirections = 0;
  uint64_t requests_failed = 0;
  uint64_t clients_paced = 0;
  uint64_t reads_repeated = 0;
};

/// One thread's side towards the shards: its routes, its links and the requests on them.
class Backend {
 public:
  Backend(Host& host, const Settings& settings, Random random);
  ~Backend();

  /// A blank request, due within hold_time(). It goes back with release(), or by being answered if
  /// it has no waiter.
  Request& make_request(const Envelope& envelope);
  void release(Request& request);

  /// Sends `request` on its way; the routes must be ready. Its reply never comes during the call,
  /// unless the request is cancelled, or bound to a connection that is gone. Returns false if its
  /// link has more queued than it should, so that the sender had better wait.
  bool submit(Request& request);
  /// Submits all, and hands their replies to `done` in the same order.
  void submit_all(std::span<Request* const> requests, std::function<void(Replies)> done);

  void on_topology(const topology::Topology& topology);
  void tick();
  /// Writes out what the links were given.
  void flush();
  /// Answers every request, present and future, with an error.
  void shut_down();

  [[nodiscard]] const Routes& routes() const { return routes_; }
  [[nodiscard]] const std::string& cluster_id() const { return cluster_id_; }
  [[nodiscard]] Host& host() const { return host_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] Random& random() { return random_; }
  [[nodiscard]] BackendStats& stats() { return stats_; }
  [[nodiscard]] size_t link_count() const { return links_.size(); }
  [[nodiscard]] Lane::Trial& trial() { return trial_; }
  /// Whether a request or a reply of that size holds others up: 32 KB by default.
  [[nodiscard]] bool is_large(size_t bytes) const {
    return bytes >= settings_.proxy_buffer_limit / 2048;
  }
  /// The time of the last tick, which is good enough for deadlines.
  [[nodiscard]] Instant now() const { return now_; }
  [[nodiscard]] Duration hold_time() const { return settings_.proxy_hold_milliseconds; }

  // For links.
  void answer(Request& request, std::string_view reply);
  void route_again(Request& request);
  void follow(std::string_view refusal, Place place);
  void flush_later(Link& link);
  /// Has each flush() call pace() of a shared link, for as long as that asks for it.
  void keep_pacing(Link& link);

 private:
  void introduce_sender(Request& request) const;
  Link& shared_link(const LinkKey& key, size_t lane);
  std::shared_ptr<Link> lend_link(const LinkKey& key);
  Link& add_link(const LinkKey& key, Link::Use use);
  void retire_spare_links();
  template <class Visit>
  void for_each_link(Visit visit);

  Host& host_;
  const Settings& settings_;
  const size_t lanes_;
  Random random_;
  Instant now_;
  Routes routes_;
  std::string cluster_id_;
  BackendStats stats_;
  Lane::Trial trial_;
  bool shut_down_ = false;

  std::vector<std::unique_ptr<Link>> links_;
  /// By shard, then by the rest of the key and the lane. The side lane is the last.
  std::vector<std::vector<Link*>> shared_;
  /// Links for one client at a time that nobody has now; the longest unused come first.
  std::map<LinkKey, std::vector<Link*>> spare_;
  std::vector<Link*> unflushed_;
  std::vector<Link*> pacing_;
  std::vector<std::unique_ptr<Request>> free_requests_;
};

}  // namespace picket::proxy
