#include "node/commands/admin/traces.hpp"

#include <algorithm>

#include "common/catalog/describe.hpp"
#include "common/frontend/redaction.hpp"
#include "common/frontend/renaming.hpp"
#include "node/commands/arguments.hpp"

namespace picket::node {

std::string address_of(const Session& session) {
  return session.transport != nullptr ? session.transport->facts().remote.text() : "";
}

bool is_proxys(const Session& session) {
  return session.spans_shards() || session.tap ||
         (session.identity.name == frontend::kProxyClientName && session.identity.unrestricted());
}

CommandLog::CommandLog(Engine& engine) : engine_(engine) {
  for (const char* root : {"slowlog", "commandlog"}) {
    engine.registry().add(fmt::format("{}|get", root), *this, &CommandLog::get);
    engine.registry().add(fmt::format("{}|len", root), *this, &CommandLog::length);
    engine.registry().add(fmt::format("{}|reset", root), *this, &CommandLog::reset);
  }
  engine.registry().add("picket|blame", *this, &CommandLog::blame);
  engine.on_statistics_reset.emplace_back([this] { slow_ = {}; });
}

void CommandLog::add(Kind kind, const Call& call, uint64_t amount) {
  if (call.command.has(catalog::Flag::SkipSlowlog)) return;
  if (kind == kSlow) {
    slow_ = {slow_.count + 1, slow_.micros + amount, std::max(slow_.most_micros, amount)};
  }
  Log& log = logs_[kind];
  const auto words = frontend::redacted(call.command, call.args);
  const size_t kept = words.size() > kMaxWords ? kMaxWords - 1 : words.size();
  Session& session = call.session;
  if (session.spans_shards() && session.logged_as == 0) session.logged_as = ++last_ticket_;
  Entry entry{.id = log.next_id++,
              .time = engine_.host().unix_time(),
              .amount = amount,
              .address = address_of(session),
              .client_name = session.identity.name,
              .ticket = session.logged_as};
  for (const std::string_view word : Args{words}.first(kept)) {
    std::string& copy = entry.words.emplace_back(word.substr(0, kMaxWordLength));
    if (word.size() > kMaxWordLength) {
      copy += fmt::format("... ({} more bytes)", word.size() - kMaxWordLength);
    }
  }
  if (kept < words.size()) {
    entry.words.push_back(fmt::format("... ({} more arguments)", words.size() - kept));
  }
  const Settings& settings = engine_.settings();
  const std::array lengths{settings.slowlog_max_len, settings.commandlog_large_request_max_len,
                           settings.commandlog_large_reply_max_len};
  log.entries.push_front(std::move(entry));
  while (log.entries.size() > lengths[kind]) log.entries.pop_back();
}

void CommandLog::describe(Figures& figures) const {
  const auto millis = [](uint64_t micros) {
    return fmt::format("{:.2f}", static_cast<double>(micros) / 1000);
  };
  figures.add("slowlog_commands_count", slow_.count);
  figures.add("slowlog_commands_time_ms_max", millis(slow_.most_micros));
  figures.add("slowlog_commands_time_ms_sum", millis(slow_.micros));
}

Result<CommandLog::Log*> CommandLog::log_for(const Context& ctx, Args args) {
  if (ctx.command.root().name == "slowlog" || iequals(args.back(), "slow")) return &logs_[kSlow];
  if (iequals(args.back(), "large-request")) return &logs_[kLargeRequest];
  if (iequals(args.back(), "large-reply")) return &logs_[kLargeReply];
  return fail("ERR type should be one of the following: slow, large-request, large-reply");
}

Status CommandLog::length(Context& ctx, Args args) {
  ctx.reply.integer(std::ssize(TRY(log_for(ctx, args))->entries));
  return {};
}

Status CommandLog::reset(Context& ctx, Args args) {
  TRY(log_for(ctx, args))->entries.clear();
  ctx.reply.ok();
  return {};
}

Status CommandLog::get(Context& ctx, Args args) {
  if (ctx.command.name == "slowlog|get" && args.size() > 3) return catalog::wrong_usage(args);
  const int64_t wanted = TRY(parse_integer(args.size() > 2 ? args[2] : "10", -1, INT64_MAX,
                                           "ERR count should be greater than or equal to -1"));
  const std::deque<Entry>& entries = TRY(log_for(ctx, args))->entries;
  const size_t count = std::min(static_cast<size_t>(wanted), entries.size());
  ctx.reply.array(count);
  for (size_t i = 0; i < count; ++i) {
    const Entry& entry = entries[i];
    ctx.reply.array(6);
    // A proxy merges the logs of all nodes by this.
    ctx.reply.integer(is_proxys(ctx.session) ? to_micros(entry.time) : entry.id);
    ctx.reply.integer(entry.time / 1s);
    ctx.reply.integer(static_cast<int64_t>(entry.amount));
    ctx.reply.array(entry.words.size());
    for (const auto& word : entry.words) ctx.reply.bulk(word);
    ctx.reply.bulk(entry.address);
    ctx.reply.bulk(entry.client_name);
  }
  return {};
}

// PICKET BLAME ticket address name
Status CommandLog::blame(Context& ctx, Args args) {
  const uint64_t ticket = TRY(parse_count(args[2]));
  for (Log& log : logs_) {
    for (size_t i = 0; i < std::min(log.entries.size(), kRecentEntries); ++i) {
      Entry& entry = log.entries[i];
      if (entry.ticket != ticket || ticket == 0) continue;
      entry.address = args[3].substr(0, kMaxWordLength);
      entry.client_name = args[4].substr(0, kMaxWordLength);
    }
  }
  ctx.reply.ok();
  return {};
}

LatencyMonitor::LatencyMonitor(Engine& engine) : engine_(engine) {
  Registry& registry = engine.registry();
  registry.add("latency|doctor", *this, &LatencyMonitor::doctor);
  registry.add("latency|graph", *this, &LatencyMonitor::graph);
  registry.add("latency|history", *this, &LatencyMonitor::history);
  registry.add("latency|latest", *this, &LatencyMonitor::latest);
  registry.add("latency|reset", *this, &LatencyMonitor::reset);
}

void LatencyMonitor::add(std::string_view event, Duration took) {
  const Millis threshold = engine_.settings().latency_monitor_threshold;
  const Sample sample{engine_.keyspace().now() / 1000, to_millis(took)};
  if (threshold == 0ms || sample.millis < threshold.count()) return;
  auto& [samples, worst] = events_[std::string(event)];
  worst = std::max(worst, sample.millis);
  if (samples.empty() || samples.back().second != sample.second) samples.push_back(sample);
  samples.back().millis = std::max(samples.back().millis, sample.millis);
  if (samples.size() > kMaxSamples) samples.pop_front();
}

Status LatencyMonitor::latest(Context& ctx, Args) {
  ctx.reply.array(events_.size());
  for (const auto& [event, series] : events_) {
    ctx.reply.array(4);
    ctx.reply.bulk(event);
    ctx.reply.integer(series.samples.back().second);
    ctx.reply.integer(series.samples.back().millis);
    ctx.reply.integer(series.worst);
  }
  return {};
}

Status LatencyMonitor::history(Context& ctx, Args args) {
  const auto found = events_.find(args[2]);
  ctx.reply.array(found == events_.end() ? 0 : found->second.samples.size());
  if (found == events_.end()) return {};
  for (const Sample& sample : found->second.samples) {
    ctx.reply.array(2);
    ctx.reply.integer(sample.second);
    ctx.reply.integer(sample.millis);
  }
  return {};
}

Status LatencyMonitor::reset(Context& ctx, Args args) {
  const Args names = args.subspan(2);
  const size_t removed = std::erase_if(events_, [names](const auto& event) {
    return names.empty() || std::ranges::find(names, event.first) != names.end();
  });
  ctx.reply.integer(static_cast<int64_t>(removed));
  return {};
}

Status LatencyMonitor::graph(Context& ctx, Args args) {
  constexpr int64_t kWidth = 50;
  const auto found = events_.find(args[2]);
  if (found == events_.end()) return fail("ERR No samples available for event '{}'", args[2]);
  const auto& [samples, worst] = found->second;
  const auto [low, high] = std::ranges::minmax(samples, {}, &Sample::millis);
  std::string text = fmt::format("{} - high {} ms, low {} ms (all time high {} ms)\n", args[2],
                                 high.millis, low.millis, worst);
  for (const Sample& sample : samples) {
    text += fmt::format("{:>6} s ago {:>6} ms {}\n", ctx.now() / 1000 - sample.second,
                        sample.millis, std::string(1 + sample.millis * kWidth / high.millis, '#'));
  }
  ctx.reply.verbatim(text);
  return {};
}

Status LatencyMonitor::doctor(Context& ctx, Args) {
  std::string text;
  for (const auto& [event, series] : events_) {
    text += fmt::format("{}: {} latency spikes, the latest {} ms, the worst {} ms.\n", event,
                        series.samples.size(), series.samples.back().millis, series.worst);
  }
  if (!text.empty()) {
    text +=
        "SLOWLOG GET names the slow commands. Spikes of `fast-command` mean that the process was "
        "kept waiting for a processor or for swapped memory.\n";
  } else if (ctx.settings.latency_monitor_threshold == 0ms) {
    text =
        "Latency monitoring is off. Switch it on with CONFIG SET latency-monitor-threshold "
        "<milliseconds>.\n";
  } else {
    text = "No latency spike was observed.\n";
  }
  ctx.reply.verbatim(text);
  return {};
}

Monitors::Monitors(Engine& engine) : engine_(engine) {
  for (const char* name : {"monitor", "picket|monitor"}) {
    engine.registry().add(name, [this](Context& ctx, Args args) -> Status {
      if (!ctx.may_block()) return fail("ERR MONITOR isn't allowed for DENY BLOCKING client");
      if (!includes(ctx.session)) watchers_.push_back({&ctx.session, args.size() > 1});
      ctx.reply.ok();
      return {};
    });
  }
}

bool Monitors::includes(const Session& session) const {
  return std::ranges::count(watchers_, &session, &Watcher::session) > 0;
}

void Monitors::remove(const Session& session) {
  std::erase_if(watchers_, [&](const Watcher& watcher) { return watcher.session == &session; });
}

void Monitors::show(const Call& call) {
  if (call.command.has(catalog::Flag::Admin)) return;
  const bool in_script = call.origin == Origin::Script;
  const bool is_greeting =
      call.command.name == "hello" && call.args.back() == frontend::kProxyClientName;
  const bool is_relayed = !in_script && (is_proxys(call.session) || is_greeting ||
                                         call.session.scope == Session::Scope::Step);
  std::string line;
  for (const auto [session, is_proxy] : watchers_) {
    if (is_proxy && is_relayed) continue;
    if (line.empty()) {
      line = frontend::monitor_line(engine_.host().unix_time(), call.session.db,
                                    in_script ? "lua" : address_of(call.session), call.command,
                                    call.args);
    }
    engine_.units().push_to(*session).simple(line);
  }
}

}  // namespace picket::node
