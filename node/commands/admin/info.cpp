// INFO and MEMORY. Services add their own lines to INFO through Engine::info_sections.
#include <algorithm>
#include <bit>
#include <cmath>

#include "common/settings/config.hpp"
#include "node/commands/admin/admin.hpp"
#include "node/commands/arguments.hpp"

namespace picket::node {
namespace {

struct InfoTitle {
  std::string_view title;
  bool by_default = true;
};

/// In the order of the reply. Any other section follows these, and is shown by default.
constexpr InfoTitle kInfoTitles[] = {
    {"Server"},
    {"Clients"},
    {"Memory"},
    {"Persistence"},
    {"Stats"},
    {"Replication"},
    {"CPU"},
    {"Hotkeys"},
    {"Commandstats", false},
    {"Errorstats"},
    {"Latencystats", false},
    {"Cluster"},
    {"Keyspace"},
};

std::string human_bytes(size_t bytes) {
  if (bytes < 1024) return fmt::format("{}B", bytes);
  const int steps = (static_cast<int>(std::bit_width(bytes)) - 1) / 10;
  return fmt::format("{:.2f}{}", std::ldexp(static_cast<double>(bytes), -10 * steps),
                     "BKMGTPE"[steps]);
}

void add_size(Figures& figures, std::string_view field, size_t bytes) {
  figures.add(field, bytes);
  figures.add(fmt::format("{}_human", field), human_bytes(bytes));
}

void add_size(Figures& figures, const Figure& figure, size_t bytes) {
  add_size(figures, figure.field, bytes);
  figures.measure(figure.metric, bytes);
}

double ratio(size_t part, size_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// The mean time to live of a sample of the keys that have one.
int64_t average_ttl(const Dataset& data, UnixMillis now) {
  constexpr int kSampleSize = 64;
  double sum = 0;
  int count = 0;
  TableCursor cursor = 0;
  do {
    cursor = data.expiring().scan(cursor, [&](const Entry* entry) {
      sum += static_cast<double>(std::clamp<int64_t>(entry->deadline() - now, 0, INT64_MAX / 2));
      ++count;
    });
  } while (cursor != 0 && count < kSampleSize);
  return count == 0 ? 0 : static_cast<int64_t>(sum / count);
}

void describe_keyspace(Keyspace& keyspace, const Settings& settings, Figures& figures) {
  for (int db = 0; db < keyspace.databases_in_use(); ++db) {
    const Dataset* data = keyspace.db(db).dataset();
    const size_t keys = data != nullptr ? data->size() : 0;
    // An empty node still has the series of database 0.
    if (keys == 0 && db != 0) continue;
    const Figures::Labels labels{{"db", std::to_string(db)}};
    figures.measure({"keys", "Keys in a database."}, keys, labels);
    figures.measure({"expiring_keys", "Keys that have a deadline."},
                    keys == 0 ? 0 : data->expiring().size(), labels);
    if (keys == 0) continue;
    std::string line = fmt::format("keys={},expires={},avg_ttl={}", data->size(),
                                   data->expiring().size(), average_ttl(*data, keyspace.now()));
    if (settings.redis_version != RedisVersion::V7) {
      line += fmt::format(",subexpiry={}", data->with_expiring_fields().size());
    }
    figures.add(fmt::format("db{}", db), line);
  }
}

Status info(const Engine& engine, Context& ctx, Args args) {
  const auto asked = [names = args.subspan(1)](std::string_view name) {
    return std::ranges::any_of(names,
                               [name](std::string_view word) { return iequals(word, name); });
  };
  const bool all = asked("all") || asked("everything");
  const bool usual = args.size() == 1 || asked("default");

  Figures figures;
  std::set<std::string, std::less<>> done;
  const auto add_section = [&](const InfoTitle& section) {
    const std::string name = to_lower(section.title);
    if (name == "hotkeys" && ctx.has_old_rules()) return;
    if (!done.insert(name).second || !(all || asked(name) || (usual && section.by_default))) return;
    figures.begin_section(section.title);
    const auto [first, last] = engine.info_sections.equal_range(name);
    for (auto part = first; part != last; ++part) part->second(figures);
  };
  for (const InfoTitle& section : kInfoTitles) add_section(section);
  for (const auto& [name, part] : engine.info_sections) {
    add_section({to_upper(name.substr(0, 1)) + name.substr(1)});
  }
  ctx.reply.verbatim(figures.text());
  return {};
}

Status memory_usage(Context& ctx, Args args) {
  // Each value keeps an estimate of its size, so there is nothing to sample.
  for (Options options{args.subspan(3)}; options.more();) {
    const auto samples = options.take_value("samples");
    if (!samples || TRY(parse_integer(*samples)) < 0) return syntax_error();
  }
  const Entry* entry = ctx.db.peek(args[2]);
  entry != nullptr ? ctx.reply.integer(static_cast<int64_t>(entry->memory_usage()))
                   : ctx.reply.null();
  return {};
}

Status memory_malloc_stats(Context& ctx, Args) {
  ctx.reply.verbatim("Stats not supported for the current allocator");
  return {};
}

}  // namespace

void Admin::add_info_commands() {
  Registry& registry = engine_.registry();
  registry.add("info", std::bind_front(info, std::ref(engine_)));
  registry.add({
      {"memory|malloc-stats", memory_malloc_stats},

      {"memory|usage", memory_usage},
  });
  registry.add("memory|doctor", *this, &Admin::memory_doctor);
  registry.add("memory|purge", [this](Context& ctx, Args) -> Status {
    process_.release_free_memory();
    ctx.reply.ok();
    return {};
  });
  registry.add("memory|stats", *this, &Admin::memory_stats);
  registry.add("latency|histogram", [this](Context& ctx, Args args) -> Status {
    statistics_.write_histograms(args.subspan(2), ctx.reply);
    return {};
  });
  registry.add("picket|stats", [this](Context& ctx, Args) -> Status {
    statistics_.save(ctx.reply);
    return {};
  });

  auto& sections = engine_.info_sections;
  sections.emplace("clients", [this](Figures& figures) { describe_clients(figures); });
  sections.emplace("memory", [this](Figures& figures) { describe_memory(figures); });
  sections.emplace("stats", [this](Figures& figures) { describe_stats(figures); });
  sections.emplace("stats", [this](Figures& figures) { describe_loop(figures); });
  sections.emplace("stats", [this](Figures& figures) { command_log_.describe(figures); });
  sections.emplace("hotkeys", [this](Figures& figures) { hot_keys_.describe(figures); });
  sections.emplace("commandstats",
                   [this](Figures& figures) { statistics_.describe_commands(figures); });
  sections.emplace("commandstats", [this](Figures& figures) {
    figures.measure_latencies({"command_duration_seconds", "How long commands took to run."},
                              statistics_.all_latencies());
  });
  sections.emplace("errorstats",
                   [this](Figures& figures) { statistics_.describe_errors(figures); });
  sections.emplace("latencystats", [this](Figures& figures) {
    statistics_.describe_latencies(engine_.settings().latency_tracking_info_percentiles, figures);
  });
  sections.emplace("keyspace", [this](Figures& figures) {
    describe_keyspace(engine_.keyspace(), engine_.settings(), figures);
  });
}

void Admin::describe_clients(Figures& figures) const {
  size_t connected = 0;
  size_t blocked = 0;
  size_t subscribers = 0;
  size_t watchers = 0;
  size_t largest_input = 0;
  size_t largest_output = 0;
  for (const auto& [id, session] : engine_.sessions().all()) {
    if (session->transport == nullptr || session->state == Session::State::Closing) continue;
    ++connected;
    // Those in a blocking command are counted with the waiters, since a link may have many.
    const bool is_held =
        session->state != Session::State::Ready && session->state != Session::State::Blocked;
    blocked += is_held ? 1 : 0;
    subscribers += session->is_subscriber() ? 1 : 0;
    watchers += session->watched.empty() ? 0 : 1;
    const Transport::Facts facts = session->transport->facts();
    largest_input = std::max(largest_input, facts.input_bytes);
    largest_output = std::max(largest_output, facts.output_bytes);
  }
  figures.add(figure::kClients, connected);
  figures.add(figure::kMaxClients, engine_.settings().maxclients);
  figures.add("client_recent_max_input_buffer", largest_input);
  figures.add("client_recent_max_output_buffer", largest_output);
  figures.add({"blocked_clients", {"blocked_clients", "Clients that wait in a blocking command."}},
              blocked + engine_.waiters().size());
  figures.add({"pubsub_clients", {"subscribed_clients", "Clients with a subscription."}},
              subscribers);
  const Waiters::Census waiting = engine_.waiters().census();
  figures.add("watching_clients", watchers);
  figures.add("clients_in_timeout_table", waiting.waits_with_deadline);
  figures.add("total_watched_keys", engine_.watches().key_count());
  figures.add("total_blocking_keys", waiting.keys);
  figures.add("total_blocking_keys_on_nokey", waiting.keys_missed_if_lost);
}

void Admin::describe_memory(Figures& figures) {
  const Settings& current = engine_.settings();
  const size_t used = sample_memory();
  const size_t resident = process_.resident_bytes();
  add_size(figures, {"used_memory", {"used_memory_bytes", "Memory that counts towards maxmemory."}},
           used);
  add_size(figures, "used_memory_rss", resident);
  add_size(figures, "used_memory_peak", peak_memory_);
  figures.add("used_memory_peak_time", peak_time_ / 1000);
  figures.add("used_memory_peak_perc", fmt::format("{:.2f}%", 100 * ratio(used, peak_memory_)));
  figures.add("used_memory_startup", startup_memory_);
  figures.add("used_memory_dataset", used - std::min(used, startup_memory_));
  add_size(figures, "total_system_memory", process_.system_bytes);
  add_size(figures, {"maxmemory", {"max_memory_bytes", "The setting maxmemory. 0: no limit."}},
           current.maxmemory);
  figures.add("maxmemory_policy", settings::value_of(current, "maxmemory-policy").value_or(""));
  figures.add("mem_fragmentation_ratio", fmt::format("{:.2f}", ratio(resident, used)));
  figures.add("mem_fragmentation_bytes", static_cast<int64_t>(resident - used));
}

void Admin::describe_stats(Figures& figures) {
  using Reason = access::Denial::Reason;
  const KeyspaceStats& stats = engine_.keyspace().stats;
  const Channels& channels = engine_.channels();
  figures.add(figure::kCommands, statistics_.calls());
  figures.add("instantaneous_ops_per_sec", fmt::format("{:.0f}", command_rate_.per_second()));
  figures.add("instantaneous_input_kbps", fmt::format("{:.2f}", input_rate_.per_second() / 1024));
  figures.add("instantaneous_output_kbps", fmt::format("{:.2f}", output_rate_.per_second() / 1024));
  figures.add({"expired_keys", {"expired_keys_total", "Keys deleted at their deadline."}},
              stats.expired_keys);
  figures.add("expired_subkeys", stats.expired_fields);
  figures.add({"evicted_keys", {"evicted_keys_total", "Keys deleted because of maxmemory."}},
              stats.evicted_keys);
  figures.add({"keyspace_hits", {"keyspace_hits_total", "Reads that found their key."}},
              stats.hits);
  figures.add({"keyspace_misses", {"keyspace_misses_total", "Reads that did not."}}, stats.misses);
  figures.add("pubsub_channels", channels.of(ChannelKind::Channel).size());
  figures.add("pubsub_patterns", channels.of(ChannelKind::Pattern).size());
  figures.add("pubsubshard_channels", channels.of(ChannelKind::ShardChannel).size());
  figures.add(figure::kErrors, statistics_.errors());
  figures.add(
      {"acl_access_denied_auth", {"failed_logins_total", "AUTH and HELLO with a wrong password."}},
      acl_.log().total(Reason::Auth));
  figures.add("acl_access_denied_cmd", acl_.log().total(Reason::Command));
  figures.add("acl_access_denied_key", acl_.log().total(Reason::Key));
  figures.add("acl_access_denied_channel", acl_.log().total(Reason::Channel));
  figures.add("acl_access_denied_db", acl_.log().total(Reason::Database));
}

void Admin::describe_loop(Figures& figures) const {
  const Process::Traffic traffic = process_.traffic();
  const double cycles_per_second = cycle_rate_.per_second();
  figures.add("eventloop_cycles", traffic.cycles);
  figures.add("eventloop_duration_sum", to_micros(traffic.busy));
  figures.add("eventloop_duration_cmd_sum", to_micros(statistics_.time()));
  figures.add("instantaneous_eventloop_cycles_per_sec", std::llround(cycles_per_second));
  figures.add(
      "instantaneous_eventloop_duration_usec",
      cycles_per_second > 0 ? std::llround(busy_rate_.per_second() / cycles_per_second) : 0);
}

Status Admin::memory_stats(Context& ctx, Args) {
  const size_t used = sample_memory();
  const size_t dataset = used - std::min(used, startup_memory_);
  const size_t resident = process_.resident_bytes();
  size_t keys = 0;
  for (int db = 0; db < ctx.keyspace.databases_in_use(); ++db) {
    if (const Dataset* data = ctx.keyspace.db(db).dataset()) keys += data->size();
  }
  const std::pair<std::string_view, size_t> counts[] = {
      {"peak.allocated", peak_memory_},
      {"total.allocated", used},
      {"startup.allocated", startup_memory_},
      {"keys.count", keys},
      {"keys.bytes-per-key", keys == 0 ? 0 : dataset / keys},
      {"dataset.bytes", dataset},
      {"fragmentation.bytes", resident - used},
  };
  ctx.reply.map(std::size(counts) + 2);
  for (const auto& [name, count] : counts) {
    ctx.reply.bulk(name);
    ctx.reply.integer(static_cast<int64_t>(count));
  }
  ctx.reply.bulk("peak.percentage");
  ctx.reply.real(100 * ratio(used, peak_memory_));
  ctx.reply.bulk("fragmentation");
  ctx.reply.real(ratio(resident, used));
  return {};
}

Status Admin::memory_doctor(Context& ctx, Args) {
  // Below this, the program itself outweighs the data.
  constexpr size_t kSignificant = 64 << 20;
  const size_t used = sample_memory();
  const size_t resident = process_.resident_bytes();
  std::string text = fmt::format("{} in use, {} at the peak, {} resident.\n", human_bytes(used),
                                 human_bytes(peak_memory_), human_bytes(resident));
  if (resident > used + std::max(used / 2, kSignificant)) {
    text +=
        "Much more is resident than in use. MEMORY PURGE returns freed pages; CLIENT LIST shows "
        "large buffers, and INFO memory what scripts and replication hold.\n";
  }
  if (ctx.settings.maxmemory != 0 && ratio(used, ctx.settings.maxmemory) > 0.9) {
    text += "Over nine tenths of maxmemory is in use.\n";
  }
  ctx.reply.verbatim(text);
  return {};
}

}  // namespace picket::node
