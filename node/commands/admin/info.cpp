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
    {"Server"},     {"Clients"},
    {"Memory"},     {"Persistence"},
    {"Stats"},      {"Replication"},
    {"CPU"},        {"Commandstats", false},
    {"Errorstats"}, {"Latencystats", false},
    {"Cluster"},    {"Keyspace"},
};

template <class Value>
void add_field(std::string& text, std::string_view name, const Value& value) {
  text += fmt::format("{}:{}\r\n", name, value);
}

std::string human_bytes(size_t bytes) {
  if (bytes < 1024) return fmt::format("{}B", bytes);
  const int steps = (static_cast<int>(std::bit_width(bytes)) - 1) / 10;
  return fmt::format("{:.2f}{}", std::ldexp(static_cast<double>(bytes), -10 * steps),
                     "BKMGTPE"[steps]);
}

void add_size(std::string& text, std::string_view name, size_t bytes) {
  text += fmt::format("{}:{}\r\n{}_human:{}\r\n", name, bytes, name, human_bytes(bytes));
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

void describe_keyspace(Keyspace& keyspace, std::string& text) {
  for (int db = 0; db < kDatabaseCount; ++db) {
    const Dataset* data = keyspace.db(db).dataset();
    if (data == nullptr || data->size() == 0) continue;
    text += fmt::format("db{}:keys={},expires={},avg_ttl={}\r\n", db, data->size(),
                        data->expiring().size(), average_ttl(*data, keyspace.now()));
  }
}

Status info(Context& ctx, Args args) {
  const auto asked = [names = args.subspan(1)](std::string_view name) {
    return std::ranges::any_of(names,
                               [name](std::string_view word) { return iequals(word, name); });
  };
  const bool all = asked("all") || asked("everything");
  const bool usual = args.size() == 1 || asked("default");

  std::string text;
  std::set<std::string, std::less<>> done;
  const auto add_section = [&](const InfoTitle& section) {
    const std::string name = to_lower(section.title);
    if (!done.insert(name).second || !(all || asked(name) || (usual && section.by_default))) return;
    text += fmt::format("{}# {}\r\n", text.empty() ? "" : "\r\n", section.title);
    const auto [first, last] = ctx.engine.info_sections.equal_range(name);
    for (auto part = first; part != last; ++part) part->second(text);
  };
  for (const InfoTitle& section : kInfoTitles) add_section(section);
  for (const auto& [name, part] : ctx.engine.info_sections) {
    add_section({to_upper(name.substr(0, 1)) + name.substr(1)});
  }
  ctx.reply.verbatim(text);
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
  registry.add({
      {"info", info},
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

  auto& sections = engine_.info_sections;
  sections.emplace("clients", [this](std::string& text) { describe_clients(text); });
  sections.emplace("memory", [this](std::string& text) { describe_memory(text); });
  sections.emplace("stats", [this](std::string& text) { describe_stats(text); });
  sections.emplace("commandstats",
                   [this](std::string& text) { statistics_.describe_commands(text); });
  sections.emplace("errorstats", [this](std::string& text) { statistics_.describe_errors(text); });
  sections.emplace("latencystats", [this](std::string& text) {
    statistics_.describe_latencies(engine_.settings().latency_tracking_info_percentiles, text);
  });
  sections.emplace("keyspace",
                   [this](std::string& text) { describe_keyspace(engine_.keyspace(), text); });
}

void Admin::describe_clients(std::string& text) const {
  size_t connected = 0;
  size_t blocked = 0;
  size_t subscribers = 0;
  size_t largest_input = 0;
  size_t largest_output = 0;
  for (const auto& [id, session] : engine_.sessions()) {
    if (session->transport == nullptr || session->state == Session::State::Closing) continue;
    ++connected;
    blocked += session->state != Session::State::Ready ? 1 : 0;
    subscribers += session->is_subscriber() ? 1 : 0;
    const Transport::Facts facts = session->transport->facts();
    largest_input = std::max(largest_input, facts.input_bytes);
    largest_output = std::max(largest_output, facts.output_bytes);
  }
  add_field(text, "connected_clients", connected);
  add_field(text, "maxclients", engine_.settings().maxclients);
  add_field(text, "client_recent_max_input_buffer", largest_input);
  add_field(text, "client_recent_max_output_buffer", largest_output);
  add_field(text, "blocked_clients", blocked);
  add_field(text, "pubsub_clients", subscribers);
}

void Admin::describe_memory(std::string& text) {
  const Settings& current = engine_.settings();
  const size_t used = sample_memory();
  const size_t resident = process_.resident_bytes();
  add_size(text, "used_memory", used);
  add_size(text, "used_memory_rss", resident);
  add_size(text, "used_memory_peak", peak_memory_);
  text += fmt::format("used_memory_peak_perc:{:.2f}%\r\n", 100 * ratio(used, peak_memory_));
  add_field(text, "used_memory_startup", startup_memory_);
  add_field(text, "used_memory_dataset", used - std::min(used, startup_memory_));
  add_size(text, "total_system_memory", process_.system_bytes);
  add_size(text, "maxmemory", current.maxmemory);
  add_field(text, "maxmemory_policy", settings::value_of(current, "maxmemory-policy").value_or(""));
  text += fmt::format("mem_fragmentation_ratio:{:.2f}\r\n", ratio(resident, used));
  add_field(text, "mem_fragmentation_bytes", static_cast<int64_t>(resident - used));
}

void Admin::describe_stats(std::string& text) {
  using Reason = access::Denial::Reason;
  const KeyspaceStats& stats = engine_.keyspace().stats;
  const Channels& channels = engine_.channels();
  add_field(text, "total_commands_processed", statistics_.calls());
  text += fmt::format(
      "instantaneous_ops_per_sec:{:.0f}\r\ninstantaneous_input_kbps:{:.2f}\r\n"
      "instantaneous_output_kbps:{:.2f}\r\n",
      command_rate_.per_second(), input_rate_.per_second() / 1024,
      output_rate_.per_second() / 1024);
  add_field(text, "expired_keys", stats.expired_keys);
  add_field(text, "expired_subkeys", stats.expired_fields);
  add_field(text, "evicted_keys", stats.evicted_keys);
  add_field(text, "keyspace_hits", stats.hits);
  add_field(text, "keyspace_misses", stats.misses);
  add_field(text, "pubsub_channels", channels.of(ChannelKind::Channel).size());
  add_field(text, "pubsub_patterns", channels.of(ChannelKind::Pattern).size());
  add_field(text, "pubsubshard_channels", channels.of(ChannelKind::ShardChannel).size());
  add_field(text, "total_error_replies", statistics_.errors());
  add_field(text, "acl_access_denied_auth", acl_.log().total(Reason::Auth));
  add_field(text, "acl_access_denied_cmd", acl_.log().total(Reason::Command));
  add_field(text, "acl_access_denied_key", acl_.log().total(Reason::Key));
  add_field(text, "acl_access_denied_channel", acl_.log().total(Reason::Channel));
}

Status Admin::memory_stats(Context& ctx, Args) {
  const size_t used = sample_memory();
  const size_t dataset = used - std::min(used, startup_memory_);
  const size_t resident = process_.resident_bytes();
  size_t keys = 0;
  for (int db = 0; db < kDatabaseCount; ++db) {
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
