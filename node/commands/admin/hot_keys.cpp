#include "node/commands/admin/hot_keys.hpp"

#include <algorithm>

#include "common/base/heavy_hitters.hpp"
#include "node/commands/arguments.hpp"

namespace picket::node {
namespace {

/// The arguments of HOTKEYS START.
struct SurveyPlan {
  bool by_time = false;
  bool by_bytes = false;
  size_t count = 10;
  std::optional<std::chrono::seconds> duration;
  int64_t sample = 1;
  std::optional<SlotMask> slots;

  static Result<SurveyPlan> parse(const Context& ctx, Args words) {
    SurveyPlan plan;
    Options options{words};
    if (!options.take("metrics", 1)) return fail("ERR METRICS parameter is required");
    TRY(plan.take_metrics(options));
    while (options.more()) {
      if (options.take("count", 1)) {
        plan.count =
            TRY(parse_integer(options.next(), 1, 64, "ERR COUNT must be between 1 and 64"));
      } else if (options.take("duration", 1)) {
        plan.duration.emplace(TRY(parse_integer(options.next(), 1, 1'000'000,
                                                "ERR DURATION must be between 1 and 1000000")));
      } else if (options.take("sample", 1)) {
        plan.sample =
            TRY(parse_integer(options.next(), 1, INT32_MAX, "ERR SAMPLE ratio must be positive"));
      } else if (options.take("slots", 1)) {
        TRY(plan.take_slots(ctx, options));
      } else {
        return syntax_error();
      }
    }
    return plan;
  }

  Status take_metrics(Options& options) {
    const size_t named =
        TRY(parse_integer(options.next(), 1, 2, "ERR METRICS count must be > 0 and <= 2"));
    if (named > options.rest().size()) {
      return fail("ERR METRICS count does not match number of metric types provided");
    }
    for (size_t i = 0; i < named; ++i) {
      const std::string metric = to_upper(options.next());
      if (metric != "CPU" && metric != "NET") continue;
      if (std::exchange(metric == "CPU" ? by_time : by_bytes, true)) {
        return fail("ERR METRICS {} defined more than once!", metric);
      }
    }
    if (by_time || by_bytes) return {};
    return fail("ERR METRICS no valid metrics passed. Supported: CPU|NET");
  }

  Status take_slots(const Context& ctx, Options& options) {
    if (!ctx.settings.cluster_enabled) {
      return fail("ERR SLOTS parameter cannot be used in non-cluster mode");
    }
    if (slots) return fail("ERR SLOTS parameter already specified");
    const size_t named = TRY(parse_integer(options.next(), 1, kSlotCount,
                                           "ERR SLOTS count must be between 1 and 16384"));
    if (named > options.rest().size()) return fail("ERR not enough slot numbers provided");
    SlotMask& chosen = slots.emplace();
    for (size_t i = 0; i < named; ++i) {
      const Slot slot = TRY(parse_slot(options.next()));
      if (chosen[slot]) return fail("ERR duplicate slot number");
      chosen.set(slot);
    }
    return {};
  }
};

/// Each run of slots as its first and last, or as its only one.
void write_slot_runs(const SlotMask& slots, resp::Writer& reply) {
  const size_t mark = reply.mark();
  size_t runs = 0;
  for (size_t slot = 0; slot < kSlotCount; ++slot) {
    if (!slots[slot]) continue;
    const size_t first = slot;
    while (slot + 1 < kSlotCount && slots[slot + 1]) ++slot;
    reply.array(first == slot ? 1 : 2);
    reply.integer(first);
    if (first != slot) reply.integer(slot);
    ++runs;
  }
  reply.array_at(mark, runs);
}

struct SurveyTotal {
  void add(const CallCost& cost) {
    time += cost.time;
    bytes += cost.request_bytes + cost.reply_bytes;
  }

  Duration time{};
  uint64_t bytes = 0;
};

}  // namespace

struct HotKeys::Survey {
  SurveyPlan plan;
  Instant started;
  UnixMillis started_at = 0;
  Usage at_start;
  // As of update_totals().
  Duration lasted{};
  Usage at_end;

  SurveyTotal of_all;
  SurveyTotal in_slots;
  SurveyTotal sampled;
  HeavyHitters nanoseconds;
  HeavyHitters bytes;
};

HotKeys::HotKeys(Engine& engine, std::function<Usage()> usage)
    : engine_(engine), usage_(std::move(usage)) {
  Registry& registry = engine.registry();
  registry.add("hotkeys|get", *this, &HotKeys::get);
  registry.add("hotkeys|reset", *this, &HotKeys::reset);
  registry.add("hotkeys|start", *this, &HotKeys::start);
  registry.add("hotkeys|stop", *this, &HotKeys::stop);
}

HotKeys::~HotKeys() = default;

void HotKeys::on_finished(const Call& call, const CallCost& cost) {
  Survey& survey = *survey_;
  const SurveyPlan& plan = survey.plan;
  survey.of_all.add(cost);
  std::vector<std::string_view> keys;
  catalog::for_each_key(call.command, call.args, [&](size_t index, catalog::KeyAccess access) {
    if (access.is_key()) keys.push_back(call.args[index]);
  });
  if (keys.empty() || (plan.slots && !(*plan.slots)[slot_of(keys[0])])) return;
  survey.in_slots.add(cost);
  if (random_.below(plan.sample) != 0) return;
  survey.sampled.add(cost);
  for (const std::string_view key : keys) {
    if (plan.by_time) survey.nanoseconds.add(key, cost.time.count() / keys.size());
    if (plan.by_bytes) survey.bytes.add(key, (cost.request_bytes + cost.reply_bytes) / keys.size());
  }
}

void HotKeys::check_deadline() {
  if (!active_ || !survey_->plan.duration) return;
  if (engine_.host().now() < survey_->started + *survey_->plan.duration) return;
  update_totals();
  active_ = false;
}

void HotKeys::update_totals() {
  if (!active_) return;
  survey_->lasted = engine_.host().now() - survey_->started;
  survey_->at_end = usage_();
}

void HotKeys::describe(Figures& figures) const {
  if (survey_) figures.add("hotkeys-tracking-active", active_ ? 1 : 0);
}

Status HotKeys::start(Context& ctx, Args args) {
  if (active_) return fail("ERR hotkey tracking session already in progress");
  const SurveyPlan plan = TRY(SurveyPlan::parse(ctx, args.subspan(2)));
  survey_ = std::make_unique<Survey>(Survey{plan, engine_.host().now(), ctx.now(), usage_()});
  active_ = true;
  ctx.reply.ok();
  return {};
}

Status HotKeys::stop(Context& ctx, Args) {
  update_totals();
  std::exchange(active_, false) ? ctx.reply.ok() : ctx.reply.null();
  return {};
}

Status HotKeys::reset(Context& ctx, Args) {
  if (active_) return fail("ERR hotkey tracking session in progress, stop tracking first");
  survey_.reset();
  ctx.reply.ok();
  return {};
}

Status HotKeys::get(Context& ctx, Args) {
  resp::Writer& reply = ctx.reply;
  if (!survey_) {
    reply.null();
    return {};
  }
  update_totals();
  const Survey& survey = *survey_;
  const SurveyPlan& plan = survey.plan;
  reply.array(1);
  const size_t mark = reply.mark();
  size_t fields = 0;
  const auto name = [&](std::string_view field) {
    reply.bulk(field);
    ++fields;
  };
  const auto number = [&](std::string_view field, int64_t value) {
    name(field);
    reply.integer(value);
  };
  const auto ranking = [&](std::string_view field, const HeavyHitters& keys, uint64_t unit) {
    name(field);
    const auto top = keys.top(plan.count);
    reply.array(2 * top.size());
    for (const auto& [key, total] : top) {
      reply.bulk(key);
      reply.integer(total / unit);
    }
  };
  const bool samples_slots = plan.slots && plan.sample > 1;
  number("tracking-active", active_ ? 1 : 0);
  number("sample-ratio", plan.sample);
  name("selected-slots");
  write_slot_runs(plan.slots.value_or(~SlotMask{}), reply);
  if (samples_slots) number("sampled-commands-selected-slots-us", to_micros(survey.sampled.time));
  if (plan.slots) number("all-commands-selected-slots-us", to_micros(survey.in_slots.time));
  number("all-commands-all-slots-us", to_micros(survey.of_all.time));
  if (samples_slots) number("net-bytes-sampled-commands-selected-slots", survey.sampled.bytes);
  if (plan.slots) number("net-bytes-all-commands-selected-slots", survey.in_slots.bytes);
  number("net-bytes-all-commands-all-slots", survey.of_all.bytes);
  number("collection-start-time-unix-ms", survey.started_at);
  number("collection-duration-ms", to_millis(survey.lasted));
  const Usage& from = survey.at_start;
  const Usage& to = survey.at_end;
  if (plan.by_time) number("total-cpu-time-user-ms", to_millis(to.user - from.user));
  if (plan.by_time) number("total-cpu-time-sys-ms", to_millis(to.system - from.system));
  // CONFIG RESETSTAT may have set the count back.
  const uint64_t traffic = to.network_bytes - std::min(from.network_bytes, to.network_bytes);
  if (plan.by_bytes) number("total-net-bytes", traffic);
  if (plan.by_time) ranking("by-cpu-time-us", survey.nanoseconds, 1000);
  if (plan.by_bytes) ranking("by-net-bytes", survey.bytes, 1);
  reply.map_at(mark, fields);
  return {};
}

}  // namespace picket::node
