#include "proxy/relay/commands/reports.hpp"

#include <map>

#include "common/base/numbers.hpp"
#include "common/catalog/split.hpp"
#include "common/resp/error_code.hpp"
#include "proxy/relay/commands/cluster_wide.hpp"

namespace picket::proxy {
namespace {

using frontend::CommandStatistics;

/// The replies of the nodes, with the name of each one's shard.
struct NodeReplies {
  std::vector<std::string> replies;
  std::vector<std::string> shards;
};

enum class Haste : uint8_t { AwaitsFailover, GivesUpSoon };

/// Asks every primary, and each replica that is in sync, since those serve reads. A replica that
/// fails is left out.
void ask_every_node(const Pending& pending, const std::string& request, Haste haste,
                    std::function<void(const NodeReplies&)> done) {
  const Routes& routes = pending.backend().routes();
  NodeReplies all;
  NodeReplies of_replicas;
  std::vector<Address> replicas;
  for (const ShardId id : routes.serving()) {
    const ShardRoute& shard = routes.shard(id);
    all.shards.push_back(shard.name);
    replicas.insert(replicas.end(), shard.all_replicas.begin(), shard.all_replicas.end());
    of_replicas.shards.resize(replicas.size(), shard.name);
  }
  const std::vector<Request*> parts = pending.part_for_shards(request);
  if (haste == Haste::GivesUpSoon) shorten_patience(parts, pending.backend());
  pending.backend().submit_all(parts, [=](Replies of_primaries) mutable {
    all.replies.assign(of_primaries.begin(), of_primaries.end());
    pending.client().relay().visits().ask(replicas, request, [=](Replies replies) mutable {
      for (size_t i = 0; i < replies.size(); ++i) {
        if (is_error(replies[i])) continue;
        all.replies.push_back(replies[i]);
        all.shards.push_back(of_replicas.shards[i]);
      }
      done(all);
    });
  });
}

Status on_every_node(Call& call, Args args) {
  const Pending pending{call.client};
  ask_every_node(pending, encode_request(args), Haste::AwaitsFailover,
                 [pending, merge = merge_of(call.command)](const NodeReplies& all) {
                   send_merged(pending, all.replies, false, merge);
                 });
  return {};
}

/// An entry keeps Redis's six fields, since some clients take no more. So the shard follows the
/// client's name, which has no blank.
Status merge_logs(const NodeReplies& logs, size_t limit, resp::Writer& out) {
  const std::vector<resp::Value> parsed = TRY(resp::decode_all(logs.replies));
  std::multimap<std::pair<int64_t, int64_t>, std::pair<const resp::Value*, size_t>, std::greater<>>
      by_time;
  for (size_t node = 0; node < parsed.size(); ++node) {
    for (const resp::Value& entry : parsed[node].elements) {
      if (entry.elements.size() != 6) return resp::mismatched_replies();
      by_time.insert({{entry.elements[1].integer, entry.elements[0].integer}, {&entry, node}});
    }
  }
  while (by_time.size() > limit) by_time.erase(std::prev(by_time.end()));
  out.array(by_time.size());
  for (const auto& [time, found] : by_time) {
    const std::span<const resp::Value> fields = found.first->elements;
    out.array(fields.size());
    for (const resp::Value& field : fields.first(5)) out.raw(field.bytes);
    const std::string_view name = fields[5].text;
    out.bulk(fmt::format("{}{}shard={}", name, name.empty() ? "" : " ", logs.shards[found.second]));
  }
  return {};
}

Status log_get(Call& call, Args args) {
  constexpr int64_t kUsualEntries = 10;
  const auto limit =
      static_cast<size_t>(args.size() > 2 ? to_integer(args[2]).value_or(0) : kUsualEntries);
  const Pending pending{call.client};
  ask_every_node(pending, encode_request(args), Haste::AwaitsFailover, [=](const NodeReplies& all) {
    pending.send_with([&](resp::Writer& out) { return merge_logs(all, limit, out); });
  });
  return {};
}

/// MEMORY DOCTOR and its kin: each shard's text under its name.
Status shard_texts(Call& call, Args args) {
  const Pending pending{call.client};
  std::vector<std::string> names;
  for (const ShardId id : call.relay().routes().serving())
    names.push_back(call.relay().routes().shard(id).name);
  pending.backend().submit_all(pending.part_for_shards(encode_request(args)), [=](Replies replies) {
    if (std::ranges::all_of(replies, is_error)) return pending.send(replies.front());
    std::string text;
    for (size_t i = 0; i < replies.size(); ++i) {
      const Result<resp::Value> report = decode(replies[i]);
      text += fmt::format("# {}\n{}\n", names[i], report ? report->text : report.message());
    }
    pending.send(encode(pending.protocol(), [&](resp::Writer& out) { out.verbatim(text); }));
  });
  return {};
}

Status merge_memory(Replies replies, resp::Writer& out) {
  const std::vector<resp::Value> shards = TRY(resp::decode_all(replies));
  std::map<std::string_view, int64_t> sums;
  for (const resp::Value& shard : shards) {
    for (size_t i = 0; i + 1 < shard.elements.size(); i += 2)
      sums[shard.elements[i].text] += shard.elements[i + 1].integer;
  }
  const int64_t used = sums["total.allocated"];
  const auto ratio = [](int64_t part, int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
  };
  sums["keys.bytes-per-key"] =
      sums["keys.count"] == 0 ? 0 : sums["dataset.bytes"] / sums["keys.count"];
  const std::span<const resp::Value> fields = shards.front().elements;
  out.map(fields.size() / 2);
  for (size_t i = 0; i + 1 < fields.size(); i += 2) {
    const std::string_view name = fields[i].text;
    out.bulk(name);
    name == "peak.percentage" ? out.real(100 * ratio(used, sums["peak.allocated"]))
    : name == "fragmentation" ? out.real(ratio(used + sums["fragmentation.bytes"], used))
                              : out.integer(sums[name]);
  }
  return {};
}

Status memory_stats(Call& call, Args args) { return ask_every_shard(call, args, merge_memory); }

Status latency_histogram(Call& call, Args args) {
  const Pending pending{call.client};
  gather_statistics(pending, [pending, words = share(args)](const CommandStatistics& all) {
    pending.send(encode(pending.protocol(), [&](resp::Writer& out) {
      all.write_histograms(words->args().subspan(2), out);
    }));
  });
  return {};
}

void add_reply(CommandStatistics& sum, std::string_view reply, bool from_node) {
  const auto counts = [from_node](const catalog::Command* command, std::string_view code) {
    // A client of the proxy never sees the errors that send a request elsewhere.
    if (command == nullptr) return !from_node || !resp::ErrorCode::of(code).invites_resend;
    return from_node ? plan_for(*command).forwards : command->root().name != "picket";
  };
  if (const Result<resp::Value> saved = decode(reply)) sum.add_saved(*saved, counts);
}

void gather_own_statistics(const Pending& pending,
                           std::function<void(std::shared_ptr<CommandStatistics>)> done) {
  const auto sum = std::make_shared<CommandStatistics>();
  pending.backend().host().on_every_relay(
      [sum](Relay& relay) {
        const auto save = [&](resp::Writer& out) { relay.own_commands().save(out); };
        add_reply(*sum, encode(Protocol::Resp2, save), false);
      },
      [sum, done = std::move(done)] { done(sum); });
}

void reset_own_statistics(Host& host, std::function<void()> done) {
  host.on_every_relay(
      [](Relay& relay) {
        relay.stats() = {};
        relay.own_commands() = {};
        relay.backend().stats() = {};
      },
      std::move(done));
}

Status reset_statistics(Call& call, Args args) {
  Relay& relay = call.relay();
  const Pending pending{call.client};
  const auto reset_nodes = [pending, request = encode_request(args)](Replies /*of_proxies*/) {
    ask_every_node(pending, request, Haste::AwaitsFailover, [pending](const NodeReplies& all) {
      send_merged(pending, all.replies, false, resp::merge_first);
    });
  };
  reset_own_statistics(relay.host(), [&relay, reset_nodes] {
    relay.visits().ask(other_proxies(relay.backend()), encode_request({"PICKET", "STATS", "RESET"}),
                       reset_nodes);
  });
  return {};
}

// PICKET STATS [RESET]
Status picket_stats(Call& call, Args args) {
  TRY(check_cluster_secret(call));
  const Pending pending{call.client};
  if (args.size() > 2) {
    reset_own_statistics(call.relay().host(), [pending] { pending.send(kOkReply); });
    return {};
  }
  gather_own_statistics(pending, [pending](const std::shared_ptr<CommandStatistics>& sum) {
    pending.send(encode(pending.protocol(), [&](resp::Writer& out) { sum->save(out); }));
  });
  return {};
}

/// The rows of a node's PICKET TOP that a proxy has: its busy clients.
Status picket_top(Call& call, Args /*args*/) {
  TRY(check_cluster_secret(call));
  const auto clients = std::make_shared<std::vector<std::array<std::string, 3>>>();
  call.relay().host().on_every_relay(
      [clients](Relay& relay) {
        const Instant now = relay.host().now();
        relay.sampler().watch(now);
        for (const auto& [id, rate] : relay.sampler().busy_clients(now)) {
          const Client* client = relay.find_client(id);
          if (client == nullptr) continue;
          clients->push_back(
              {std::to_string(rate), client->peer().remote.text(), client->identity.name});
        }
      },
      [pending = Pending{call.client}, clients] {
        pending.send(encode(pending.protocol(), [&](resp::Writer& out) {
          out.array(clients->size());
          for (const auto& [rate, address, name] : *clients)
            out.bulks({"client", rate, address, name});
        }));
      });
  return {};
}

}  // namespace

void gather_statistics(const Pending& pending, std::function<void(const CommandStatistics&)> done) {
  const std::string request = encode_request({"PICKET", "STATS"});
  gather_own_statistics(pending, [=](const std::shared_ptr<CommandStatistics>& sum) {
    ask_every_node(pending, request, Haste::GivesUpSoon, [=](const NodeReplies& nodes) {
      for (const std::string& reply : nodes.replies) add_reply(*sum, reply, true);
      Relay& relay = pending.client().relay();
      relay.visits().ask(other_proxies(relay.backend()), request, [=](Replies proxies) {
        for (const std::string& reply : proxies) add_reply(*sum, reply, false);
        done(*sum);
      });
    });
  });
}

void add_report_commands(Plans& plans) {
  plans.handle({
      {"commandlog|get", log_get},
      {"commandlog|len", on_every_node},
      {"commandlog|reset", on_every_node},
      {"config|resetstat", reset_statistics},
      {"latency|doctor", shard_texts},
      {"latency|graph", shard_texts},
      {"latency|histogram", latency_histogram},
      {"memory|doctor", shard_texts},
      {"memory|stats", memory_stats},
      {"picket|stats", picket_stats},
      {"picket|top", picket_top},
      {"slowlog|get", log_get},
      {"slowlog|len", on_every_node},
      {"slowlog|reset", on_every_node},
  });
}

}  // namespace picket::proxy
