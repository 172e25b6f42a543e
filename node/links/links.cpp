#include "node/links/links.hpp"

#include <algorithm>
#include <utility>

#include "common/base/numbers.hpp"
#include "common/resp/error_code.hpp"

namespace picket::node {
namespace {

using catalog::Flag;

constexpr size_t kLongestLinkId = 64;
constexpr size_t kLargestStoredReply = 32 << 20;
constexpr std::string_view kReplyNotStored =
    "-ERR the command was applied, but its reply was lost in a failover\r\n";
constexpr std::string_view kReplyTooLarge =
    "-ERR the command ran, but its reply is larger than the node's client-output-buffer-limit\r\n";
constexpr Millis kSweepPeriod = 1min;

Error not_primary() { return fail("READONLY this node is not the primary"); }

Result<uint64_t> parse_sequence(std::string_view word) {
  const auto sequence = to_integer(word);
  if (!sequence || *sequence < 0) return fail("ERR invalid sequence number");
  return static_cast<uint64_t>(*sequence);
}

/// The proxy may hear of a new database first. It tries again until this node knows the owner too.
Result<int> parse_link_database(const Context& ctx, std::string_view word) {
  const auto index = to_unsigned(word);
  if (!index || std::cmp_greater_equal(*index, ctx.keyspace.database_count()))
    return fail("ERR DB index is out of range");
  return static_cast<int>(*index);
}

// PICKET RENAMES (own given)...
Status adopt_renames(Context& ctx, Args args) {
  if (args.size() % 2 != 0 || args.size() > 2 * catalog::kMaxCommands)
    return fail("ERR syntax error");
  std::vector<catalog::Renames::Entry> entries;
  for (size_t i = 2; i < args.size(); i += 2)
    entries.push_back({std::string{args[i]}, std::string{args[i + 1]}});
  ctx.session.proxy_renames = std::make_shared<const catalog::Renames>(std::move(entries));
  ctx.reply.ok();
  return {};
}

/// What would close a client's own connection costs a link only the request.
Status check_request_size(const Call& call, const Settings& settings) {
  if (call.bytes.size() > settings.client_query_buffer_limit) {
    return fail("ERR the request is larger than the node's client-query-buffer-limit");
  }
  const size_t longest = settings.proto_max_bulk_len;
  if (call.bytes.size() > longest && std::ranges::any_of(call.args, [=](std::string_view word) {
        return word.size() > longest;
      })) {
    return fail("ERR an argument is longer than the node's proto-max-bulk-len");
  }
  return {};
}

}  // namespace

/// Numbers a connection's requests and stores the replies to its writes. After the first refusal it
/// refuses everything, so that the proxy can send it all elsewhere in the same order.
class Links::Tap final : public ReplyTap {
 public:
  /// Without a `link`, the connection is for reads, and a replica may serve it.
  Tap(Links& owner, Session& session, LinkRecord* link, uint64_t last_sequence)
      : owner_(owner), session_(session), link_(link), sequence_(last_sequence) {
    if (link_ == nullptr) return;
    shared_up_to_ = last_sequence;
    link_->cut_off = [this] {
      link_ = nullptr;
      stopped_ = true;
      session_.transport->close(false);
    };
  }

  ~Tap() override {
    if (link_ != nullptr) link_->cut_off = nullptr;
  }

  static Result<Tap*> of(const Context& ctx) {
    auto* tap = dynamic_cast<Tap*>(ctx.session.tap.get());
    if (tap == nullptr || ctx.call.origin != Origin::Client) {
      return fail("ERR this connection is no proxy's link");
    }
    return tap;
  }

  static Status acknowledge(Context& ctx, Args args) {
    const Tap& tap = *TRY(of(ctx));
    const uint64_t sequence = std::min(TRY(parse_sequence(args[2])), tap.sequence_);
    if (tap.link_ != nullptr) tap.owner_.table_.acknowledge(*tap.link_, sequence);
    ctx.reply.ok();
    return {};
  }

  /// The next command, or transaction, runs under the rules of one of the proxy's users.
  static Status run_as(Context& ctx, Args args) {
    Tap& tap = *TRY(of(ctx));
    if (args[2] != tap.guest_rules_) {
      auto user = access::User::parse(args[2]);
      if (!user) return fail("ERR bad ACL rules: {}", user.message());
      tap.guest_ = std::make_shared<access::User>(user.take());
      tap.guest_rules_ = args[2];
    }
    tap.guest_is_next_ = true;
    ctx.reply.ok();
    return {};
  }

  Status admit(const Call& call) override {
    if (stopped_) return fail("TRYAGAIN an earlier request was refused");
    if (!rules_refusal_.empty()) [[unlikely]]
      return fail("ERR the node refused this user's rules: {}", rules_refusal_);
    TRY(check_request_size(call, settings_));
    const bool writes = call.command.flags.any(Flag::Write | Flag::MayReplicate);
    if (link_ == nullptr ? writes && !call.command.has(Flag::ReadOnly)
                         : owner_.engine_.is_replica()) {
      return not_primary();
    }
    const bool is_exec = call.command.name == "exec";
    writes_ = is_exec ? session_.transaction.flags.any(Flag::Write | Flag::MayReplicate)
                      : writes && !session_.transaction.open && !call.command.has(Flag::ReadOnly);
    // The acknowledgement is queued behind this request, so waiting for it would never end.
    if (writes_ && link_ != nullptr && owner_.table_.is_full(*link_, owner_.budget())) [[unlikely]]
      return fail("{}", resp::kLinkIsFull);
    // The proxy's client may have written over any link.
    if (call.command.name.starts_with("wait")) {
      session_.write_offset = owner_.engine_.stream().offset();
    }
    return {};
  }

  void finish(const catalog::Command* command, Buffer& out, size_t start, bool ran) override {
    // The request that made this tap has no number.
    if (!std::exchange(greeted_, true)) return;
    ++sequence_;
    const bool writes = std::exchange(writes_, false);
    rules_refusal_.clear();
    if (out.size() > start && out.view()[start] == '-') [[unlikely]] {
      guard_what_follows(command, out.view().substr(start + 1));
      mark_if_refused(command, out, start, ran);
    }
    const size_t most = settings_.client_output_buffer_limit.normal.hard;
    if (most != 0 && out.size() - start > most && ran && !stopped_) [[unlikely]] {
      out.truncate(start);
      out.append(kReplyTooLarge);
    }
    if (guest_ && !session_.transaction.open) [[unlikely]]
      switch_user();
    if (writes && link_ != nullptr && !stopped_) store(out.view().substr(start));
  }

 private:
  /// The proxy sends a request's commands together. If the first fails, the rest must not run
  /// outside their transaction, or with the rights of the link's own user.
  void guard_what_follows(const catalog::Command* failed, std::string_view error) {
    if (failed == nullptr) return;
    if (failed->name == "picket|as") rules_refusal_ = error.substr(0, error.find('\r'));
    if (failed->name == "multi") session_.transaction.open = session_.transaction.spoiled = true;
  }

  void mark_if_refused(const catalog::Command* command, Buffer& out, size_t start, bool ran) {
    std::string_view error = out.view().substr(start + 1);
    if (!ran) error = resp::cause_of_abort(error);
    const resp::ErrorCode& code = resp::ErrorCode::of(error);
    // A script can return any error that it likes, after it has written.
    const bool made_up = ran && command->has(catalog::Category::Scripting);
    const bool demoted = code == resp::codes::kUnblocked && owner_.engine_.is_replica();
    stopped_ |= !made_up && (code.invites_resend || demoted);
    if (!stopped_ && resp::ErrorCode::of(out.view().substr(start)) != resp::codes::kRefused) return;
    const std::string marked =
        fmt::format("-{} {}", stopped_ ? resp::codes::kRefused.name : "ERR", error);
    out.truncate(start);
    out.append(marked);
  }

  void switch_user() {
    if (own_user_) session_.identity.user = std::exchange(own_user_, nullptr);
    if (std::exchange(guest_is_next_, false)) {
      own_user_ = std::exchange(session_.identity.user, guest_);
    }
  }

  /// A write that changed nothing is shared only along with a later one that did. If none follows,
  /// running it again is harmless.
  void store(std::string_view reply) {
    owner_.table_.store(*link_, sequence_,
                        reply.size() <= kLargestStoredReply ? reply : kReplyNotStored);
    EffectStream& stream = owner_.engine_.stream();
    if (stream.unit_has_effects()) {
      auto unshared = link_->replies.end();
      while (unshared != link_->replies.begin() && unshared[-1].sequence > shared_up_to_)
        --unshared;
      const NumberText acknowledged{link_->acknowledged};
      for (; unshared != link_->replies.end(); ++unshared) {
        stream.append({"PICKET", "RECORD", link_->id, acknowledged, NumberText{unshared->sequence},
                       unshared->bytes});
      }
      shared_up_to_ = sequence_;
    }
    if (owner_.table_.is_overfull(owner_.budget())) [[unlikely]]
      owner_.make_room();
  }

  Links& owner_;
  const Settings& settings_ = owner_.engine_.settings();
  Session& session_;
  LinkRecord* link_;
  uint64_t sequence_;
  uint64_t shared_up_to_ = 0;
  bool greeted_ = false;
  bool stopped_ = false;
  bool writes_ = false;

  std::string guest_rules_;
  std::shared_ptr<const access::User> guest_;
  std::shared_ptr<const access::User> own_user_;  ///< Set while the session runs as the guest.
  bool guest_is_next_ = false;
  std::string rules_refusal_;  ///< Set if the last command was a PICKET AS that failed.
};

Links::Links(Engine& engine) : engine_(engine) {
  Registry& registry = engine.registry();
  registry.add("picket|link", *this, &Links::open);
  registry.add("picket|resume", *this, &Links::resume);
  registry.add("picket|reader", *this, &Links::open_reader);
  registry.add("picket|unlink", *this, &Links::unlink);
  registry.add("picket|record", *this, &Links::record);
  registry.add({{"picket|ack", Tap::acknowledge},
                {"picket|as", Tap::run_as},
                {"picket|renames", adopt_renames}});
  registry.add("picket|dump", dump_if_small);
  registry.add("picket|with", std::bind_front(run_on_copies, std::ref(engine)));
  engine.info_sections.emplace("stats", [this](Figures& figures) {
    figures.add("proxy_links", table_.size());
    figures.add("proxy_link_bytes", table_.bytes());
  });
  engine.info_sections.emplace("memory", [this](Figures& figures) {
    figures.add({"mem_stored_replies",
                 {"stored_replies_bytes", "Replies that proxies have not acknowledged."}},
                table_.bytes());
    figures.add({"maxmemory_stored_replies",
                 {"max_stored_replies_bytes", "The setting maxmemory-stored-replies."}},
                budget());
  });
}

Status Links::check_can_attach(const Context& ctx, std::string_view id) const {
  if (ctx.session.tap) return fail("ERR this connection is a link already");
  if (id.size() > kLongestLinkId) return fail("ERR the link's id is too long");
  if (engine_.is_replica()) return not_primary();
  return {};
}

/// The record in the stream holds the reply back until the replicas know the link too, and so
/// proves that this node is still the primary.
void Links::attach(Context& ctx, LinkRecord& link, int database, uint64_t last_sequence) {
  if (const auto cut_off = std::exchange(link.cut_off, nullptr)) cut_off();
  link.unused_since = 0;
  ctx.session.db = database;
  ctx.session.tap = std::make_unique<Tap>(*this, ctx.session, &link, last_sequence);
  engine_.stream().append({"PICKET", "RECORD", link.id, NumberText{link.acknowledged}});
}

Status Links::open(Context& ctx, Args args) {
  TRY(check_can_attach(ctx, args[2]));
  const int database = TRY(parse_link_database(ctx, args[3]));
  if (table_.find(args[2]) != nullptr) return fail("ERR there is such a link already");
  attach(ctx, table_.find_or_add(args[2]), database, 0);
  if (table_.is_overfull(budget()) || ctx.now() - last_sweep_ > kSweepPeriod.count()) make_room();
  ctx.reply.ok();
  return {};
}

Status Links::resume(Context& ctx, Args args) {
  TRY(check_can_attach(ctx, args[2]));
  const int database = TRY(parse_link_database(ctx, args[3]));
  const uint64_t settled = TRY(parse_sequence(args[4]));
  const uint64_t last_sent = TRY(parse_sequence(args[5]));
  LinkRecord* link = table_.find(args[2]);
  if (link == nullptr) return fail("NOLINK no such link");

  table_.acknowledge(*link, settled);
  attach(ctx, *link, database, last_sent);
  ctx.reply.array(2 * link->replies.size());
  for (const LinkRecord::Reply& reply : link->replies) {
    ctx.reply.integer(static_cast<int64_t>(reply.sequence));
    ctx.reply.bulk(reply.bytes);
  }
  return {};
}

Status Links::open_reader(Context& ctx, Args args) {
  if (ctx.session.tap) return fail("ERR this connection is a link already");
  ctx.session.db = TRY(parse_link_database(ctx, args[2]));
  ctx.session.reads_from_replica = true;
  ctx.session.tap = std::make_unique<Tap>(*this, ctx.session, nullptr, 0);
  ctx.reply.ok();
  return {};
}

Status Links::unlink(Context& ctx, Args args) {
  if (ctx.call.origin == Origin::Stream) {
    table_.forget(args[2]);
  } else {
    if (engine_.is_replica()) return not_primary();
    forget(args[2]);
  }
  ctx.reply.ok();
  return {};
}

Status Links::record(Context& ctx, Args args) {
  if (ctx.call.origin != Origin::Stream) return fail("ERR only a primary's stream may hold this");
  LinkRecord& link = table_.find_or_add(args[2]);
  table_.acknowledge(link, TRY(parse_sequence(args[3])));
  if (args.size() == 6) table_.store(link, TRY(parse_sequence(args[4])), args[5]);
  return {};
}

void Links::forget(std::string_view id) {
  engine_.stream().append({"PICKET", "UNLINK", id});
  table_.forget(id);
}

void Links::make_room() {
  last_sweep_ = engine_.keyspace().now();
  do {
    for (const std::string& id : table_.sweep(last_sweep_, budget())) forget(id);
  } while (table_.is_overfull(budget()));
}

}  // namespace picket::node
