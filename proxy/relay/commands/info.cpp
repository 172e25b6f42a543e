// INFO, as a lone Redis would give it: the proxy's own process and clients, and the shards' data.

#include <algorithm>
#include <map>

#include "common/base/numbers.hpp"
#include "proxy/relay/commands/reports.hpp"
#include "proxy/relay/tally.hpp"

namespace picket::proxy {
namespace {

struct ProxyTotals {
  Tally tally;
  size_t threads = 0;
  size_t clients = 0;
  size_t blocked = 0;
  size_t subscribed = 0;
  size_t tracking = 0;

  void add(Relay& one) {
    ++threads;
    tally += Tally::of(one);
    tracking += one.tracker().table().client_count();
    one.for_each_client([this](const Client& client) {
      clients += client.is_open() ? 1 : 0;
      blocked += client.is_blocked() ? 1 : 0;
      subscribed += client.is_subscribed() ? 1 : 0;
    });
  }
};

/// The INFO replies of the shards that answered.
class ShardReports {
 public:
  explicit ShardReports(Replies replies) {
    for (const std::string& reply : replies) {
      const Result<resp::Value> report = decode(reply);
      if (!report) continue;
      ++count_;
      for (std::string_view rest = report->text; !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\r'));
        rest.remove_prefix(std::min(line.size() + 2, rest.size()));
        const size_t colon = line.find(':');
        if (colon != line.npos) values_[line.substr(0, colon)].push_back(line.substr(colon + 1));
      }
    }
  }

  [[nodiscard]] size_t count() const { return count_; }

  /// With `part`, of the number after it in values such as "keys=1,expires=0".
  [[nodiscard]] int64_t sum(std::string_view field, std::string_view part = "") const {
    int64_t total = 0;
    for (std::string_view value : values_of(field)) {
      const size_t start = value.find(part);
      if (start == value.npos) continue;
      value.remove_prefix(start + part.size());
      total += to_integer(value.substr(0, value.find(','))).value_or(0);
    }
    return total;
  }

  /// The last in alphabetical order, so that a flag is 1 if any shard's is.
  [[nodiscard]] std::string_view highest(std::string_view field) const {
    const auto values = values_of(field);
    return values.empty() ? "" : std::ranges::max(values);
  }

  [[nodiscard]] std::string_view lowest(std::string_view field) const {
    const auto values = values_of(field);
    return values.empty() ? "" : std::ranges::min(values);
  }

 private:
  [[nodiscard]] std::span<const std::string_view> values_of(std::string_view field) const {
    const auto found = values_.find(field);
    return found == values_.end() ? std::span<const std::string_view>{} : found->second;
  }

  size_t count_ = 0;
  std::map<std::string_view, std::vector<std::string_view>> values_;
};

struct InfoText {
  Relay& relay;
  const ProxyTotals& totals;
  const ShardReports& shards;
  const frontend::CommandStatistics& commands;
  Figures figures;

  template <class Value>
  void add(std::string_view field, const Value& value) {
    figures.add(field, value);
  }
  void add_sums(std::initializer_list<std::string_view> fields) {
    if (shards.count() == 0) return;
    for (const std::string_view field : fields) add(field, shards.sum(field));
  }
  void add_known(std::string_view field, std::string_view value) {
    if (!value.empty()) add(field, value);
  }
};

void server_section(InfoText& info) {
  const int64_t uptime = to_millis(info.relay.backend().now() - info.relay.started()) / 1000;
  info.add("redis_version", format_as(info.relay.settings().redis_version));
  info.add("picket_version", PICKET_VERSION);
  info.add("picket_role", "proxy");
  info.add_known("picket_cluster_id", info.relay.backend().cluster_id());
  info.add("redis_mode", "standalone");
  info.figures.add_lines(info.relay.host().describe_process("server"));
  info.add("tcp_port", info.relay.settings().main_port());
  info.add("http_port", info.relay.settings().open_http_port());
  info.add("uptime_in_seconds", uptime);
  info.add("uptime_in_days", uptime / 86400);
  info.add("config_file", info.relay.settings().config_file);
}

void clients_section(InfoText& info) {
  info.totals.tally.state_clients(info.totals.clients, info.figures);
  info.add("blocked_clients", info.totals.blocked);
  info.add("pubsub_clients", info.totals.subscribed);
  info.add("tracking_clients", info.totals.tracking);
}

void memory_section(InfoText& info) {
  for (const std::string_view field :
       {"used_memory", "used_memory_rss", "used_memory_peak", "maxmemory"}) {
    info.add_sums({field});
    const double megabytes = static_cast<double>(info.shards.sum(field)) / (1 << 20);
    if (info.shards.count() > 0)
      info.add(fmt::format("{}_human", field), fmt::format("{:.2f}M", megabytes));
  }
  info.add_known("maxmemory_policy", info.shards.lowest("maxmemory_policy"));
}

void persistence_section(InfoText& info) {
  info.add("loading", 0);
  info.add_sums({"rdb_changes_since_last_save"});
  for (const std::string_view field : {"rdb_bgsave_in_progress", "aof_rewrite_in_progress"}) {
    info.add_known(field, info.shards.highest(field));
  }
  // "err" comes before "ok".
  for (const std::string_view field :
       {"rdb_last_save_time", "rdb_last_bgsave_status", "aof_enabled", "aof_last_write_status"}) {
    info.add_known(field, info.shards.lowest(field));
  }
}

void stats_section(InfoText& info) {
  info.totals.tally.state_requests(info.figures);
  info.add_sums({"instantaneous_ops_per_sec", "expired_keys", "evicted_keys", "keyspace_hits",
                 "keyspace_misses"});
}

void replication_section(InfoText& info) {
  info.add("role", "master");
  info.add("connected_slaves", 0);
  info.add("master_repl_offset", 0);
}

void cpu_section(InfoText& info) {
  info.figures.add_lines(info.relay.host().describe_process("cpu"));
}
void cluster_section(InfoText& info) { info.add("cluster_enabled", 0); }

void proxy_section(InfoText& info) {
  const Routes& routes = info.relay.routes();
  info.add("proxy_threads", info.totals.threads);
  info.totals.tally.state_links(info.figures);
  info.add("proxy_shards", routes.listed().size());
  info.add("proxy_shards_answering", info.shards.count());
  for (size_t i = 0; i < routes.listed().size(); ++i) {
    const ShardRoute& shard = routes.shard(routes.listed()[i]);
    info.add(fmt::format("proxy_shard{}", i),
             fmt::format("name={},primary={},epoch={}", shard.name,
                         shard.primary ? shard.primary->text() : "none", shard.epoch));
  }
}

void keyspace_section(InfoText& info) {
  for (int index = 0; index < info.relay.routes().database_count(); ++index) {
    const std::string db = fmt::format("db{}", index);
    const int64_t keys = info.shards.sum(db, "keys=");
    if (keys == 0) continue;
    std::string line =
        fmt::format("keys={},expires={},avg_ttl=0", keys, info.shards.sum(db, "expires="));
    if (info.relay.settings().redis_version != RedisVersion::V7) {
      line += fmt::format(",subexpiry={}", info.shards.sum(db, "subexpiry="));
    }
    info.add(db, line);
  }
}

void commands_section(InfoText& info) { info.commands.describe_commands(info.figures); }
void errors_section(InfoText& info) { info.commands.describe_errors(info.figures); }
void latencies_section(InfoText& info) {
  info.commands.describe_latencies(info.relay.settings().latency_tracking_info_percentiles,
                                   info.figures);
}

struct InfoSection {
  std::string_view title;
  void (*write)(InfoText&);
  bool asks_shards = false;
  /// It asks every process, and so is not shown by default.
  bool needs_commands = false;
};

constexpr InfoSection kInfoSections[] = {
    {"Server", server_section},
    {"Clients", clients_section},
    {"Memory", memory_section, true},
    {"Persistence", persistence_section, true},
    {"Stats", stats_section, true},
    {"Replication", replication_section},
    {"CPU", cpu_section},
    {"Commandstats", commands_section, false, true},
    {"Errorstats", errors_section, false, true},
    {"Latencystats", latencies_section, false, true},
    {"Cluster", cluster_section},
    {"Proxy", proxy_section, true},
    {"Keyspace", keyspace_section, true},
};

std::vector<InfoSection> sections_named(Args names) {
  std::vector<InfoSection> sections;
  for (const InfoSection& section : kInfoSections) {
    const auto selects = [&section](std::string_view name) {
      return iequals(name, section.title) || iequals(name, "all") || iequals(name, "everything") ||
             (iequals(name, "default") && !section.needs_commands);
    };
    if (names.empty() ? selects("default") : std::ranges::any_of(names, selects))
      sections.push_back(section);
  }
  return sections;
}

void send_info(const Pending& pending, const std::vector<InfoSection>& sections,
               const ProxyTotals& totals, Replies replies,
               const frontend::CommandStatistics& commands) {
  const ShardReports shards{replies};
  InfoText info{pending.client().relay(), totals, shards, commands};
  for (const InfoSection& section : sections) {
    info.figures.begin_section(section.title);
    section.write(info);
  }
  pending.send_with([&info](resp::Writer& out) {
    out.verbatim(info.figures.text());
    return Status{};
  });
}

Status info(Call& call, Args args) {
  const auto totals = std::make_shared<ProxyTotals>();
  call.relay().host().on_every_relay(
      [totals](Relay& relay) { totals->add(relay); },
      [pending = Pending{call.client}, sections = sections_named(args.subspan(1)), totals] {
        std::vector<Request*> parts;
        if (std::ranges::any_of(sections, &InfoSection::asks_shards)) {
          parts = pending.part_for_shards(
              encode_request({"INFO", "memory", "persistence", "stats", "keyspace"}));
        }
        shorten_patience(parts, pending.backend());
        pending.backend().submit_all(parts, [=](Replies of_shards) {
          const auto send = [=, replies = std::vector(of_shards.begin(), of_shards.end())](
                                const frontend::CommandStatistics& commands) {
            send_info(pending, sections, *totals, replies, commands);
          };
          const bool gathers = std::ranges::any_of(sections, &InfoSection::needs_commands);
          gathers ? gather_statistics(pending, send) : send({});
        });
      });
  return {};
}

}  // namespace

void add_info_command(Plans& plans) { plans.handle({{"info", info}}); }

}  // namespace picket::proxy
