// Commands about a whole database or about every shard.

#include "proxy/relay/commands/cluster_wide.hpp"

#include <algorithm>

#include "common/base/numbers.hpp"
#include "common/catalog/split.hpp"
#include "common/resp/error_code.hpp"
#include "proxy/routing/scan.hpp"

namespace picket::proxy {
namespace {

enum class Reach : uint8_t { Database, Cluster };

/// Requests about all keys, each of which goes to every shard that has some.
///
/// A slot that changes owner meanwhile could be visited twice or not at all. So each shard is asked
/// afterwards for its version of the slot map, and if one is newer than `slots_version`, which was
/// committed before the requests left, the survey starts again.
struct Survey {
  Pending pending;
  std::vector<std::string> requests;
  bool writes = false;
  std::function<Status(Replies, resp::Writer&)> merge;
  uint64_t slots_version = pending.backend().routes().slots_version();
  Instant deadline = pending.backend().now() + pending.backend().hold_time();

  void start(Reach reach) const {
    const bool whole = reach == Reach::Database && pending.client().database != 0;
    std::vector<Request*> parts;
    for (const std::string& bytes : requests) {
      std::ranges::copy(whole ? std::vector{&pending.part(0, bytes, writes)}
                              : pending.part_for_shards(bytes, writes),
                        std::back_inserter(parts));
    }
    const size_t count = parts.size();
    if (!whole) {
      std::ranges::copy(pending.part_for_shards(encode_request({"PICKET", "SLOTMAP"})),
                        std::back_inserter(parts));
    }
    pending.backend().submit_all(parts, [survey = *this, count](Replies replies) mutable {
      survey.finish(replies.first(count), replies.subspan(count));
    });
  }

  void finish(Replies replies, Replies maps) {
    const Result<bool> stands = std::ranges::any_of(replies, is_error) ? true : check(maps);
    if (stands && !*stands) return start(Reach::Cluster);
    pending.send_with([&](resp::Writer& out) -> Status {
      if (!stands) return resp::unanswered(resp::codes::kTryAgain, writes, stands.message());
      if (writes) TRY(resp::check_whole_write(replies));
      return merge(replies, out);
    });
  }

  /// Whether no slot has moved. Fails if another try would not help.
  Result<bool> check(Replies maps) {
    const Routes& routes = pending.backend().routes();
    const uint64_t expected = slots_version;
    for (const resp::Value& map : TRY(resp::decode_all(maps))) {
      if (map.elements.size() != 2) return resp::mismatched_replies();
      const auto version = static_cast<uint64_t>(map.elements[0].integer);
      if (version > routes.slots_version() &&
          map.elements[1].integer > std::ssize(routes.serving())) {
        return fail("slots may have moved to a shard that the proxy has not heard of");
      }
      slots_version = std::max(slots_version, version);
    }
    if (slots_version == expected) return true;
    if (pending.backend().now() < deadline) return false;
    return fail("slots keep moving while the shards are asked");
  }
};

Status on_every_shard(Call& call, Args args) {
  return ask_every_shard(call, args, merge_of(call.command));
}

Status on_keys(Call& call, Args args) {
  const catalog::Command& command = call.command;
  const bool one_database = command.routing.in_multi == catalog::InMulti::NeedsWholeDatabase;
  const Survey survey{
      Pending{call.client}, {encode_request(args)}, plan_for(command).writes, merge_of(command)};
  survey.start(one_database ? Reach::Database : Reach::Cluster);
  return {};
}

/// One SCAN of a client. It goes on from shard to shard until it has as many keys as were asked
/// for, so a small database comes in one reply, as from Redis.
struct Walk {
  static constexpr int kMaxSteps = 256;

  Pending pending;
  SharedArgs args;
  size_t wanted = 10;
  ScanPage page;
  int steps = 0;

  static void step(const std::shared_ptr<Walk>& walk) {
    const Pending& pending = walk->pending;
    const ScanStep next{pending.backend().routes(), pending.client().database, walk->page.cursor};
    const NumberText node_cursor{next.node_cursor()};
    std::vector<std::string_view> words{walk->args->args().begin(), walk->args->args().end()};
    words[1] = node_cursor;
    pending.ask(pending.part(next.place().slot, encode_request(words)),
                [=](std::string_view reply) {
                  ScanPage& page = walk->page;
                  const Status added = next.finish(pending.backend().routes(), reply, page);
                  if (!added) return pending.send(encode_error(added.message()));
                  const bool goes_on =
                      page.cut_short && page.count < walk->wanted && ++walk->steps < kMaxSteps;
                  goes_on ? step(walk) : pending.send(page.reply());
                });
  }
};

Status scan(Call& call, Args args) {
  const auto cursor = to_unsigned(args[1]);
  if (!cursor) return fail("ERR invalid cursor");
  const auto walk = std::make_shared<Walk>(Walk{Pending{call.client}, share(args)});
  walk->page.cursor = *cursor;
  for (size_t i = 2; i + 1 < args.size(); i += 2) {
    if (iequals(args[i], "count")) walk->wanted = to_unsigned(args[i + 1]).value_or(0);
  }
  Walk::step(walk);
  return {};
}

/// `replies` are the shards' sizes, and then a key of each.
Status pick_by_size(Replies replies, Random& random, resp::Writer& out) {
  const std::vector<resp::Value> values = TRY(resp::decode_all(replies));
  const size_t shards = values.size() / 2;
  size_t chosen = 0;
  uint64_t total = 0;
  for (size_t i = 0; i < shards; ++i) {
    if (values[shards + i].type == resp::Value::Type::Null) continue;
    const uint64_t size = std::max<int64_t>(values[i].integer, 1);
    total += size;
    if (random.below(total) < size) chosen = i;
  }
  out.raw(replies[shards + chosen]);
  return {};
}

Status randomkey(Call& call, Args args) {
  const auto pick = [&random = call.relay().backend().random()](Replies replies,
                                                                resp::Writer& out) {
    return pick_by_size(replies, random, out);
  };
  Survey{Pending{call.client}, {encode_request({"DBSIZE"}), encode_request(args)}, false, pick}
      .start(Reach::Database);
  return {};
}

Status flush(Call& call, Args args) {
  if (!call.relay().routes().has_transactions()) return on_keys(call, args);
  send_whole(Pending{call.client}, call.command, args);
  return {};
}

Status swapdb(Call& call, Args args) {
  if (call.relay().routes().has_transactions()) return flush(call, args);
  if (call.relay().routes().is_sharded(0)) {
    return fail("ERR SWAPDB is not possible with several shards");
  }
  return on_every_shard(call, args);
}

}  // namespace

void send_merged(const Pending& pending, Replies replies, bool writes, Merge merge) {
  pending.send_with([=](resp::Writer& out) -> Status {
    if (writes) TRY(resp::check_whole_write(replies));
    return merge(replies, out);
  });
}

Status ask_every_shard(Call& call, Args args, Merge merge) {
  const bool writes = plan_for(call.command).writes;
  const Pending pending{call.client};
  const std::vector<Request*> parts = pending.part_for_shards(encode_request(args), writes);
  // The usual link may be stuck behind the very script that is to be killed.
  if (call.command.has(catalog::Flag::AllowBusy)) {
    for (Request* part : parts) part->envelope.kind = LinkKind::Urgent;
  }
  pending.backend().submit_all(
      parts, [=](Replies replies) { send_merged(pending, replies, writes, merge); });
  return {};
}

void add_cluster_wide_commands(Plans& plans) {
  for (const catalog::Command& command : catalog::all()) {
    if (merge_of(command) == nullptr) continue;
    plans[command].handler = command.has(catalog::Category::Keyspace) ? on_keys : on_every_shard;
  }
  plans.handle({{"flushall", flush},
                {"flushdb", flush},
                {"randomkey", randomkey},
                {"scan", scan},
                {"swapdb", swapdb}});
}

}  // namespace picket::proxy
