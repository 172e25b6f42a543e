#include "node/links/tap.hpp"

#include <algorithm>
#include <utility>

#include "common/base/numbers.hpp"
#include "common/catalog/blocking.hpp"
#include "common/resp/error_code.hpp"
#include "node/commands/arguments.hpp"
#include "node/engine/reply_limit.hpp"

namespace picket::node {
namespace {

using catalog::Flag;

constexpr size_t kLargestStoredReply = 32 << 20;
constexpr std::string_view kReplyNotStored =
    "-ERR the command was applied, but its reply was lost in a failover\r\n";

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

/// Whether it only prepares for the command after it.
bool is_preamble(const catalog::Command* command) {
  return command != nullptr && (command->name == "picket|next" || command->name == "picket|as");
}

std::string ask_who_sent(uint64_t sequence, Session& session) {
  return fmt::format("{}:{}\r\n:{}\r\n", resp::kWhoSent, sequence,
                     std::exchange(session.logged_as, 0));
}

}  // namespace

Result<uint64_t> parse_sequence(std::string_view word) {
  const auto sequence = to_integer(word);
  if (!sequence || *sequence < 0) return fail("ERR invalid sequence number");
  return static_cast<uint64_t>(*sequence);
}

Links::Tap::Tap(Links& owner, Session& session, LinkRecord* link, uint64_t last_sequence)
    : owner_(owner), session_(session), link_(link), place_{last_sequence} {
  if (link_ == nullptr) return;
  shared_up_to_ = link_->replies.empty() ? place_ : std::max(place_, link_->replies.back().place);
  link_->cut_off = [this] {
    link_ = nullptr;
    stop();
    session_.transport->close(false);
  };
}

Links::Tap::~Tap() {
  session_.reply.set_limit(nullptr);
  if (link_ != nullptr) link_->cut_off = nullptr;
  std::erase(owner_.untidy_, this);
}

void Links::Tap::add_commands(Registry& registry) {
  registry.add({{"picket|ack", acknowledge},
                {"picket|as", run_as},
                {"picket|cancel", cancel},
                {"picket|for", act_for},
                {"picket|next", describe_next}});
}

Result<Links::Tap*> Links::Tap::of(const Context& ctx) {
  auto* tap = dynamic_cast<Tap*>(ctx.session.tap.get());
  if (tap == nullptr || ctx.call.origin != Origin::Client) {
    return fail("ERR this connection is no proxy's link");
  }
  return tap;
}

// PICKET ACK sequence [late]
Status Links::Tap::acknowledge(Context& ctx, Args args) {
  const Tap& tap = *TRY(of(ctx));
  ReplyPlace place{TRY(parse_sequence(args[2]))};
  if (args.size() > 3) place.late = TRY(parse_sequence(args[3]));
  if (tap.link_ != nullptr) tap.owner_.table_.acknowledge(*tap.link_, std::min(place, tap.place_));
  ctx.reply.ok();
  return {};
}

Status Links::Tap::cancel(Context& ctx, Args args) {
  Tap& tap = *TRY(of(ctx));
  ctx.reply.integer(tap.seats_.cancel(TRY(parse_sequence(args[2]))) ? 1 : 0);
  return {};
}

// PICKET NEXT [ALONE] [AGED]
Status Links::Tap::describe_next(Context& ctx, Args args) {
  LinkRequest& request = TRY(of(ctx))->request_;
  for (const std::string_view word : args.subspan(2)) {
    if (!iequals(word, "alone") && !iequals(word, "aged")) return syntax_error();
    (iequals(word, "alone") ? request.is_alone : request.wants_age) = true;
  }
  ctx.reply.ok();
  return {};
}

// PICKET FOR commands client [NO-TOUCH] [MIRROR]
Status Links::Tap::act_for(Context& ctx, Args args) {
  Tap& tap = *TRY(of(ctx));
  const uint64_t commands = TRY(parse_sequence(args[2]));
  Session::Behalf behalf{TRY(parse_sequence(args[3]))};
  for (const std::string_view word : args.subspan(4)) {
    if (!iequals(word, "no-touch") && !iequals(word, "mirror")) return syntax_error();
    (iequals(word, "mirror") ? behalf.mirrors : behalf.no_touch) = true;
  }
  ctx.session.behalf = behalf;
  tap.behalf_ends_ = tap.place_.after + 1 + commands;
  ctx.reply.ok();
  return {};
}

/// The next command, or transaction, runs under the rules of one of the proxy's users.
Status Links::Tap::run_as(Context& ctx, Args args) {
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

Status Links::Tap::admit(const Call& call) {
  if (stopped_) return fail("TRYAGAIN an earlier request was refused");
  if (!rules_refusal_.empty()) [[unlikely]]
    return fail("ERR the node refused this user's rules: {}", rules_refusal_);
  TRY(check_request_size(call, settings_));
  reply_limit_.longest = settings_.client_output_buffer_limit.normal.hard;
  session_.reply.set_limit(&reply_limit_);
  const bool writes = call.command.flags.any(Flag::Write | Flag::MayReplicate);
  if (link_ == nullptr ? writes && !call.command.has(Flag::ReadOnly) : engine_.is_replica()) {
    return not_primary();
  }
  request_.writes = is_exec(call.command)
                        ? session_.transaction.flags.any(Flag::Write | Flag::MayReplicate)
                        : writes && !session_.transaction.open && !call.command.has(Flag::ReadOnly);
  if (request_.writes) TRY(check_room());
  // The proxy's client may have written over any link.
  if (call.command.name.starts_with("wait")) session_.write_offset = engine_.stream().offset();
  return {};
}

/// The acknowledgement is queued behind the request, so waiting for it would never end.
Status Links::Tap::check_room() const {
  if (link_ == nullptr || !owner_.table_.is_full(*link_, owner_.budget())) [[likely]]
    return {};
  return fail("{}", resp::kLinkIsFull);
}

bool Links::Tap::holds_back(const Call& call) const {
  if (call.command.routing.timeout != catalog::Timeout::None &&
      catalog::BlockTimeout::find(call.command, call.args)) [[unlikely]] {
    return true;
  }
  return seats_.size() > 0 && !request_.is_alone && !is_exec(call.command) &&
         seats_.hold_back(call);
}

void Links::Tap::set_aside(const Call& call) {
  LinkRequest request = std::exchange(request_, {});
  if (stopped_ || seats_.size() == Seats::kMaxSeats) {
    session_.transaction = {};
    session_.needs_other_shards = false;
    return session_.reply.error(
        fmt::format("ERR {} requests wait at this node already", seats_.size()));
  }
  request.sequence = place_.after + 1;
  request.is_alone |= is_exec(call.command) || catalog::BlockTimeout::find(call.command, call.args);
  seats_.add(call, request);
  session_.reply.raw(resp::kSetAside);
  session_.reply.integer(static_cast<int64_t>(request.sequence));
}

void Links::Tap::finish(const catalog::Command* command, Buffer& out, size_t start, bool ran) {
  // The request that made this tap has no number.
  if (!std::exchange(greeted_, true)) return void(session_.logged_as = 0);
  place_ = {place_.after + 1};
  rules_refusal_.clear();
  const bool is_described = request_.is_alone || request_.wants_age;
  const LinkRequest request =
      is_described && is_preamble(command) ? LinkRequest{} : std::exchange(request_, {});
  if (out.size() > start && out.view()[start] == '-') [[unlikely]]
    guard_what_follows(command, out.view().substr(start + 1));
  amend(request, command, out, start, ran);
  if (guest_ && !session_.transaction.open) [[unlikely]]
    switch_user();
  if (request.writes && (!stopped_ || engine_.stream().unit_has_effects()))
    store(place_.after, out.view().substr(start));
  if (place_.after == behalf_ends_) [[unlikely]]
    session_.behalf = {};
  if (session_.logged_as != 0) [[unlikely]]
    out.insert(start, ask_who_sent(place_.after, session_));
}

void Links::Tap::on_late_reply(const LinkRequest& request, const catalog::Command* command,
                               Session& seat, bool ran) {
  Buffer& reply = seat.reply.buffer();
  ++place_.late;
  // What other shards have told has no age here.
  if (seat.needs_other_shards) engine_.keyspace().depend_on(Keyspace::kEverything);
  amend(request, command, reply, 0, ran);
  // A script that was running when the connection closed has run to its end.
  if (request.writes && (!stopped_ || engine_.stream().unit_has_effects()))
    store(request.sequence, reply.view());
  resp::Writer out = engine_.units().push_to(session_);
  if (seat.logged_as != 0) out.raw(ask_who_sent(request.sequence, seat));
  out.raw(resp::kLateReply);
  out.integer(static_cast<int64_t>(request.sequence));
  out.raw(reply.view());
}

void Links::Tap::on_untidy() {
  if (std::ranges::count(owner_.untidy_, this) == 0) owner_.untidy_.push_back(this);
}

void Links::Tap::amend(const LinkRequest& request, const catalog::Command* command, Buffer& out,
                       size_t start, bool ran) {
  const bool is_error = out.size() > start && out.view()[start] == '-';
  if (is_error) [[unlikely]]
    mark_if_refused(command, out, start, ran);
  const size_t most = settings_.client_output_buffer_limit.normal.hard;
  if (most != 0 && out.size() - start > most && ran && !stopped_) [[unlikely]] {
    out.truncate(start);
    resp::Writer{out}.error(kReplyOverLimit);
  } else if (request.wants_age && !is_error) [[unlikely]] {
    out.insert(start, fmt::format("*2\r\n:{}\r\n", to_micros(age_of_what_was_read())));
  }
}

/// The proxy sends a request's commands together. If the first fails, the rest must not run
/// outside their transaction, without their watches, or with the rights of the link's own user.
void Links::Tap::guard_what_follows(const catalog::Command* failed, std::string_view error) {
  if (failed == nullptr) return;
  if (failed->name == "picket|as") rules_refusal_ = error.substr(0, error.find('\r'));
  if (failed->name == "picket|expect") session_.transaction.spoiled = true;
  if (failed->name == "multi") session_.transaction.open = session_.transaction.spoiled = true;
}

void Links::Tap::mark_if_refused(const catalog::Command* command, Buffer& out, size_t start,
                                 bool ran) {
  std::string_view error = out.view().substr(start + 1);
  if (!ran) error = resp::cause_of_abort(error);
  const resp::ErrorCode& code = resp::ErrorCode::of(error);
  // A script can return any error that it likes, after it has written.
  const bool made_up = ran && command->has(catalog::Category::Scripting);
  const bool demoted = code == resp::codes::kUnblocked && engine_.is_replica();
  if (!made_up && (code.invites_resend || demoted)) stop();
  const bool refused = stopped_ && !made_up;
  if (!refused && resp::ErrorCode::of(out.view().substr(start)) != resp::codes::kRefused) return;
  const std::string marked =
      fmt::format("-{} {}", refused ? resp::codes::kRefused.name : "ERR", error);
  out.truncate(start);
  out.append(marked);
}

Duration Links::Tap::age_of_what_was_read() const {
  const uint64_t mark = engine_.keyspace().dependency();
  const EffectStream& stream = engine_.stream();
  // To meet something that has expired is a change, even where it cannot be removed just now.
  if (mark == Keyspace::kEverything || stream.unit_has_effects() || !engine_.may_remove_keys())
    return {};
  // Work that was undone leaves a mark beyond the stream's end.
  return owner_.ages_.of(std::min(mark, stream.offset()), engine_.units().now());
}

void Links::Tap::stop() {
  stopped_ = true;
  seats_.cancel_all();
}

void Links::Tap::switch_user() {
  if (own_user_) session_.identity.user = std::exchange(own_user_, nullptr);
  if (std::exchange(guest_is_next_, false)) {
    own_user_ = std::exchange(session_.identity.user, guest_);
  }
}

/// A write that changed nothing is shared only along with a later one that did. If none follows,
/// running it again is harmless.
void Links::Tap::store(uint64_t sequence, std::string_view reply) {
  if (link_ == nullptr) return;
  owner_.table_.store(*link_, sequence, place_,
                      reply.size() <= kLargestStoredReply ? reply : kReplyNotStored);
  EffectStream& stream = engine_.stream();
  if (stream.unit_has_effects()) {
    auto unshared = link_->replies.end();
    while (unshared != link_->replies.begin() && unshared[-1].place > shared_up_to_) --unshared;
    const NumberText acknowledged{link_->acknowledged.after};
    for (; unshared != link_->replies.end(); ++unshared) {
      const auto& [number, place, bytes] = *unshared;
      place.late == 0
          ? stream.append({"PICKET", "RECORD", link_->id, acknowledged, NumberText{number}, bytes})
          : stream.append({"PICKET", "RECORD", link_->id, acknowledged, NumberText{number}, bytes,
                           NumberText{place.after}, NumberText{place.late}});
    }
    shared_up_to_ = place_;
  }
  if (owner_.table_.is_overfull(owner_.budget())) [[unlikely]]
    owner_.make_room();
}

}  // namespace picket::node
