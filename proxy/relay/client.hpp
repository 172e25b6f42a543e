#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/frontend/client_filter.hpp"
#include "common/frontend/commands.hpp"
#include "common/frontend/limits.hpp"
#include "common/frontend/reply_switch.hpp"
#include "proxy/relay/outbox.hpp"
#include "proxy/relay/relay.hpp"
#include "proxy/routing/written_shards.hpp"

namespace picket::proxy {

struct Plan;
class Subscriber;
class Transaction;

/// One client's connection: it reads requests, starts each as soon as that cannot change what the
/// client observes, and leaves the rest in the input until then.
///
/// It outlives its connection until every request it started has a reply, so whatever answers one
/// can rely on it being there.
class Client final : public frontend::Connection, private Wire::Handler, private Waiter {
 public:
  Client(Relay& relay, std::unique_ptr<Wire> wire, Peer peer);
  ~Client();

  /// Goes on with the input and sends the output. Returns false if nothing is left of the client.
  bool attend();
  /// Checks deadlines, and follows changes in the routes.
  void tick();
  void quit() override;
  void close();
  /// Closes the connection after an Error.
  void enforce(const Status& within_limit);

  /// Reserves the turn of the request being started, whose reply comes later through answer().
  Request& defer(Footprint reads = {});
  void answer(Request& request, std::string_view reply) { on_reply(request, reply); }
  /// Sends a message that no request asked for.
  void push(std::string_view message);
  /// The same, but it does not wait for the reply of a command that is blocked.
  void push_even_if_blocked(std::string_view message);
  /// The present request blocks. `cancel` must lead to its reply at once: if it has not been
  /// served, the given error or, with none, what a timeout brings.
  using Cancel = std::function<void(std::string_view error)>;
  void on_blocked(Cancel cancel) { cancel_ = std::move(cancel); }
  /// Returns whether it was blocked.
  bool unblock(std::string_view error);
  /// After the reply so far, sends `file` as it is, and closes.
  void send_file(std::shared_ptr<const io::File> file);

  /// How this client's requests travel to `slot` of its database.
  [[nodiscard]] Envelope envelope(Slot slot, bool writes) {
    return {{database, slot},
            identity.protocol,
            writes,
            LinkKind::Resumable,
            lane_.number(),
            1,
            &outbox_,
            static_cast<uint8_t>((ignores_own_changes ? Envelope::kNamed : 0) |
                                 (no_touch ? Envelope::kNoTouch : 0) |
                                 (identity.mirrors ? Envelope::kMirror : 0))};
  }
  /// Whether it may run the command, by its user and its subscriptions.
  Status admit(const catalog::Command& command, Args args);
  /// What goes before a script or a transaction so that the node enforces this client's ACL inside
  /// it: one command, or nothing.
  [[nodiscard]] std::string acl_preamble() const;
  Status as_caller(resp::Writer& reply, FunctionRef<Status(const access::Caller&)> action) override;

  [[nodiscard]] Relay& relay() const { return relay_; }
  [[nodiscard]] uint64_t id() const { return peer_.id; }
  [[nodiscard]] const Peer& peer() const { return peer_; }
  [[nodiscard]] const frontend::ClientMemory::Account& account() const { return account_; }
  [[nodiscard]] bool is_open() const { return wire_ != nullptr; }
  [[nodiscard]] bool is_blocked() const { return cancel_ != nullptr; }
  [[nodiscard]] bool is_subscribed() const;
  [[nodiscard]] bool has_lost_access() const;
  [[nodiscard]] bool in_transaction() const;
  [[nodiscard]] Duration age() const { return relay_.backend().now() - connected_; }
  [[nodiscard]] frontend::ClientFacts facts() const;
  [[nodiscard]] std::string describe() const override;
  [[nodiscard]] frontend::ServerIdentity server() const override {
    return {relay_.settings().redis_version};
  }

  /// Each is made when first asked for.
  Transaction& transaction();
  Subscriber& subscriber();
  void reset() override;

  access::ClientIdentity identity;
  uint8_t database = 0;
  frontend::ReplySwitch replies;
  WrittenShards written;
  bool accepts_stale_reads = false;
  bool no_evict = false;  ///< It is exempt from `maxmemory-clients`.
  bool no_touch = false;
  bool tracks = false;
  bool ignores_own_changes = false;  ///< It tracks with NOLOOP.

 private:
  void on_input() override;
  void on_drained() override { attend_later(); }
  void on_closed(std::string_view cause) override;
  void on_reply(Request& request, std::string_view reply) override;

  void serve();
  /// These return false if the request must wait.
  bool start(Args args, std::string_view bytes);
  bool start_by_own_name(Args args, std::string_view bytes);
  bool start_admitted(const catalog::Command& command, Args args, std::string_view bytes);
  bool forward(const catalog::Command& command, Footprint footprint, Args args,
               std::string_view bytes);
  [[nodiscard]] bool is_atomic(const catalog::Command& command) const;
  bool start_across_slots(const catalog::Command& command, Args args);
  bool may_send(Footprint footprint, bool writes);

  [[nodiscard]] bool is_paused(const catalog::Command& command) const;
  /// Tells those who watch what clients do.
  void show(const catalog::Command& command, Args args);
  void send_more_of_file();
  void stop_listening();
  /// For a request that was not admitted. `command` may be null.
  void turn_down(const catalog::Command* command, std::string_view error);
  void run(const Plan& plan, const catalog::Command& command, Args args);
  void respond(std::string_view reply);
  void refuse(std::string_view message) { respond(encode_error(message)); }
  void update_account();
  void attend_later(Relay::Urgency urgency = Relay::Urgency::Usual);

  Relay& relay_;
  Backend& backend_;
  const Peer peer_;
  std::unique_ptr<Wire> wire_;
  Outbox outbox_;
  Lane lane_{backend_.trial(), peer_.id};
  frontend::Limits limits_;
  frontend::ClientMemory::Account account_;
  resp::RequestParser parser_;
  std::vector<std::string_view> words_;
  std::unique_ptr<Transaction> transaction_;
  std::unique_ptr<Subscriber> subscriber_;
  Cancel cancel_;
  std::shared_ptr<const io::File> file_;
  uint64_t file_sent_ = 0;

  const Instant connected_;
  Instant last_active_;
  const catalog::Command* last_command_ = nullptr;
  Request* deferred_ = nullptr;  ///< The request being started, once it has reserved its turn.
  /// Routes::generation() when the requests under way were routed.
  uint64_t generation_ = 0;
  size_t request_size_ = 0;
  bool must_drain_ = false;  ///< No request starts until those under way have their replies.
  bool held_up_ = false;     ///< The input has a request that could not start yet.
  bool paused_ = false;      ///< The connection is not being read.
  bool input_ended_ = false;
  bool quitting_ = false;
  bool attention_due_ = false;
};

}  // namespace picket::proxy
