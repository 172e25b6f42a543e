#pragma once

#include <functional>
#include <list>
#include <map>

#include "proxy/relay/backend.hpp"

namespace picket::proxy {

/// A connection to each of some processes, on which they tell this relay what happens there. One
/// that breaks is made again. That relay's thread.
///
/// Invariant: from a post that is live, no message has been missed since its last on_change.
class Outposts {
 public:
  /// How long a process may take to answer before others go on without it.
  static constexpr Duration kPatience = 2s;

  struct Orders {
    /// Makes the process send its messages.
    std::string request;
    /// If not empty, it is sent now and then, and a post that does not answer in time is not live.
    std::string probe;
    std::function<void(std::string_view message)> on_message;
    /// A post has become live, or has ceased to be. May be empty.
    std::function<void()> on_change;
  };
  /// A primary's address and epoch; for a proxy the epoch is 0.
  using Site = std::pair<Address, uint64_t>;

  Outposts(Backend& backend, Orders orders);
  ~Outposts();

  /// Has posts at exactly these sites. Call it at each tick, and when the routes have changed.
  void keep(const std::vector<Site>& sites);
  /// Calls `then` once each post is live or has failed, from a later keep() or event.
  void when_settled(std::function<void()> then);
  [[nodiscard]] bool is_awaited() const { return !waiting_.empty(); }
  [[nodiscard]] bool is_live(const ShardRoute& shard) const;

  static std::vector<Site> primaries(const Routes& routes);

 private:
  class Post;

  void review();

  Backend& backend_;
  const Orders orders_;
  std::map<Site, std::unique_ptr<Post>> posts_;
  std::vector<std::function<void()>> waiting_;
};

/// Requests for processes that a relay has no link to: replicas, and other proxies. Each takes a
/// connection of its own. That relay's thread.
class Visits {
 public:
  static constexpr size_t kMaxOpen = 4096;

  explicit Visits(Backend& backend);
  ~Visits();

  /// `done` gets a reply for each address, from a later event unless there are none. That of a
  /// process which is not reached within Outposts::kPatience is an error.
  void ask(std::span<const Address> addresses, const std::string& request,
           std::function<void(Replies)> done);
  void tick();

 private:
  class Visit;

  Backend& backend_;
  std::list<Visit> visits_;
};

/// Where the cluster's other proxies listen.
std::vector<Address> other_proxies(const Backend& backend);

}  // namespace picket::proxy
