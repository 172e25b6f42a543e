// Commands about a whole database or about every shard.

#include "proxy/relay/commands/cluster_wide.hpp"

#include "common/base/numbers.hpp"
#include "proxy/routing/scan.hpp"

namespace picket::proxy {
namespace {

enum class Reach : uint8_t { Database, Cluster };

/// While slots keep moving, the last attempt stands.
constexpr int kMaxAttempts = 8;

/// A slot that changes owner meanwhile could be visited twice or not at all, so then it starts
/// over.
void ask_about_keys(Pending pending, Reach reach, const std::string& bytes, bool writes,
                    Merge merge, int attempt = 1) {
  const uint64_t generation = pending.backend().routes().generation();
  const std::vector<Request*> parts = reach == Reach::Database
                                          ? pending.part_for_database(bytes, writes)
                                          : pending.part_for_shards(bytes, writes);
  pending.backend().submit_all(parts, [=](Replies replies) {
    if (generation != pending.backend().routes().generation() && attempt < kMaxAttempts) {
      return ask_about_keys(pending, reach, bytes, writes, merge, attempt + 1);
    }
    send_merged(pending, replies, writes, merge);
  });
}

template <Reach kReach, Merge kMerge>
Status on_keys(Call& call, Args args) {
  ask_about_keys(Pending{call.client}, kReach, encode_request(args), plan_for(call.command).writes,
                 kMerge);
  return {};
}

Status scan(Call& call, Args args) {
  const auto cursor = to_unsigned(args[1]);
  if (!cursor) return fail("ERR invalid cursor");
  const ScanStep step{call.relay().routes(), call.client.database, *cursor};
  const NumberText node_cursor{step.node_cursor()};
  std::vector<std::string_view> words{args.begin(), args.end()};
  words[1] = node_cursor;

  const Pending pending{call.client};
  pending.ask(pending.part(step.place().slot, encode_request(words)), [=](std::string_view reply) {
    pending.send_with(
        [&](resp::Writer& out) { return step.finish(pending.backend().routes(), reply, out); });
  });
  return {};
}

/// `replies` are the shards' sizes, and then a key of each.
Status pick_by_size(Replies replies, Random& random, resp::Writer& out) {
  const std::vector<resp::Value> values = TRY(decode_all(replies));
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
  const Pending pending{call.client};
  std::vector<Request*> parts = pending.part_for_database(encode_request({"DBSIZE"}));
  for (Request* part : pending.part_for_database(encode_request(args))) parts.push_back(part);
  pending.backend().submit_all(parts, [pending](Replies replies) {
    pending.send_with(
        [&](resp::Writer& out) { return pick_by_size(replies, pending.backend().random(), out); });
  });
  return {};
}

Status swapdb(Call& call, Args args) {
  if (call.relay().routes().is_sharded(0)) {
    return fail("ERR SWAPDB is not possible with several shards");
  }
  return on_every_shard<merge_first>(call, args);
}

}  // namespace

void send_merged(const Pending& pending, Replies replies, bool writes, Merge merge) {
  pending.send_with([=](resp::Writer& out) -> Status {
    if (writes) TRY(check_whole_write(replies));
    return merge(replies, out);
  });
}

Status ask_every_shard(Call& call, Args args, Merge merge) {
  const bool writes = plan_for(call.command).writes;
  const Pending pending{call.client};
  const std::vector<Request*> parts = pending.part_for_shards(encode_request(args), writes);
  // The usual link may be stuck behind the very script that is to be killed.
  if (call.command.name.ends_with("|kill")) {
    for (Request* part : parts) part->envelope.kind = LinkKind::Urgent;
  }
  pending.backend().submit_all(
      parts, [=](Replies replies) { send_merged(pending, replies, writes, merge); });
  return {};
}

void add_cluster_wide_commands(Plans& plans) {
  using enum Reach;
  for (const auto& [name, handler] : {
           std::pair<std::string_view, Handler>{"dbsize", on_keys<Database, merge_sum>},
           {"keys", on_keys<Database, merge_elements>},
           {"flushdb", on_keys<Database, merge_first>},
           {"randomkey", randomkey},
       }) {
    plans.remote(name, handler).in_multi = InMulti::NeedsWholeDatabase;
  }
  plans.remote("scan", scan);
  plans.remote("flushall", on_keys<Cluster, merge_first>).in_multi = InMulti::NeedsWholeCluster;
  plans.remote("swapdb", swapdb).in_multi = InMulti::NeedsWholeCluster;

  for (const std::string_view name : {"save", "bgsave", "bgrewriteaof", "slowlog|reset"}) {
    plans.remote(name, on_every_shard<merge_first>);
  }
  for (const std::string_view name : {"slowlog|get", "latency|latest", "latency|history"}) {
    plans.remote(name, on_every_shard<merge_elements>);
  }
  plans.remote("slowlog|len", on_every_shard<merge_sum>);
  plans.remote("latency|reset", on_every_shard<merge_sum>);
  plans.remote("lastsave", on_every_shard<merge_minimum>);
}

}  // namespace picket::proxy
