#pragma once

#include <compare>
#include <map>
#include <string>
#include <unordered_set>

#include "proxy/relay/node_connection.hpp"
#include "proxy/relay/pacer.hpp"

namespace picket::proxy {

class Backend;

/// What the requests on one link have in common.
struct LinkKey {
  ShardId shard = 0;
  uint8_t database = 0;
  Protocol protocol = Protocol::Resp2;
  LinkKind kind = LinkKind::Resumable;

  auto operator<=>(const LinkKey&) const = default;
};

/// An ordered stream of requests to one shard, which outlives connections and primaries.
///
/// Both ends number the commands. The shard replicates each write's reply with the write, so after
/// a break the link asks the primary of the day what it has: a request with a stored reply is
/// answered with it, and one without had no effect and is routed again. A node that refuses a
/// request runs nothing after it on that connection, so trying again never reorders.
///
/// If the link has *seats*, the node sets aside each request that has to wait, and answers it late.
///
/// Invariant: a write that was sent is sent again only after the shard said that it did not run.
class Link final : private NodeConnection {
 public:
  enum class Use : uint8_t { Shared, OneClient };

  Link(Backend& backend, LinkKey key, Use use);

  void send(Request& request);
  void flush();
  /// Sends the paced requests whose turn it is. Returns false once no client is paced.
  bool pace();
  /// Follows a change in Routes.
  void on_routes();
  /// Gives up on requests that have waited too long.
  void tick();
  /// Has `request` answered with `reply`, soon, unless it turns out to have run.
  void cancel(Request& request, std::string_view reply);
  /// Closes the connection and answers every request with `error`.
  void abandon(std::string_view error);
  /// Tells the shard to forget this link, which must be idle and is about to be destroyed.
  void retire();

  [[nodiscard]] const LinkKey& key() const { return key_; }
  /// Names the present connection; 0 if there is none that is ready.
  [[nodiscard]] uint64_t connection() const { return ready_ ? connections_ : 0; }
  [[nodiscard]] size_t queued_bytes() const { return queued_bytes_; }
  /// How long it has had no request, to the precision of tick().
  [[nodiscard]] Duration idle_time() const;

 private:
  using Queue = LinkQueue;

  void greet() override;
  void on_reply(std::string_view reply) override;
  void on_broken() override;

  [[nodiscard]] bool to_replica() const { return key_.kind == LinkKind::Replica; }
  [[nodiscard]] std::optional<Address> target() const;
  void connect_if_needed();
  void enqueue(Request& request);
  void transmit(Request& request);
  void flush_soon();
  void prepare(Request& request);
  Request& send_aside(std::initializer_list<std::string_view> words);
  [[nodiscard]] bool wants_seats() const;
  void on_late_reply(std::string_view frame);
  void name_sender(std::string_view frame);
  void finish(Request& request, std::string_view reply);
  void cancel_overdue();
  /// Puts the requests that were set aside back at the front of the queue.
  void unseat();
  void on_greeting(std::string_view reply);
  void on_large_reply(Request& request, std::string_view reply);
  [[nodiscard]] size_t count_requests_of(const Sender& sender) const;
  void on_refusal(std::string_view refusal, Place place);
  void settle(const resp::Value& stored);
  void lose_history(std::string_view cause);
  void route_again();
  void expire();
  [[nodiscard]] bool is_overdue(Request& request);
  [[nodiscard]] std::string no_reply(bool is_in_doubt, std::string_view cause) const;
  void give_up(Request& request, std::string_view cause);
  Queue take_all();

  Backend& backend_;
  const LinkKey key_;
  const Use use_;
  std::string id_;      ///< Empty while the shard does not know the link.
  std::string new_id_;  ///< The id that the greeting under way asks for.
  uint64_t epoch_ = 0;  ///< Of the primary that was dialled.
  uint64_t connections_ = 0;
  bool ready_ = false;
  bool flush_due_ = false;
  bool has_seats_ = false;

  /// In order of arrival. Those that were sent come first.
  Queue queue_;
  /// Those that the node has set aside, by sequence.
  std::map<uint64_t, Request*> seated_;
  Pacer pacer_;
  size_t queued_bytes_ = 0;
  uint64_t last_sent_ = 0;
  uint64_t last_answered_ = 0;
  uint64_t late_since_ = 0;  ///< The late replies that have followed that answer.
  size_t unacknowledged_bytes_ = 0;
  std::unordered_set<uint64_t> loaded_scripts_;
  Instant last_heard_;
  Instant last_busy_;
  Instant next_review_;  ///< Of the deadlines in `seated_`.
};

}  // namespace picket::proxy
