#include "node/core/cluster/slot_commands.hpp"

#include <algorithm>

#include "common/catalog/describe.hpp"
#include "node/commands/arguments.hpp"
#include "node/commands/scan.hpp"
#include "node/core/cluster/cluster.hpp"

namespace picket::node {
namespace {

/// All but the first need `cluster-slot-stats-enabled`.
constexpr std::array<std::string_view, 4> kSlotMetrics{"key-count", "cpu-usec", "network-bytes-in",
                                                       "network-bytes-out"};

struct SlotRow {
  Slot slot;
  std::array<uint64_t, kSlotMetrics.size()> values;
};

std::vector<SlotRow> rows_of_own_slots(Engine& engine, const ClusterView& view, Slot first,
                                       Slot last) {
  const Dataset& data = engine.keyspace().db(0).all();
  std::vector<SlotRow> rows;
  for (Slot slot = first; slot <= last && view.topology; ++slot) {
    if (!view.owns(0, slot)) continue;
    const auto load = engine.slot_loads.empty() ? Engine::SlotLoad{} : engine.slot_loads[slot];
    rows.push_back({slot,
                    {data.slot(slot).size(), static_cast<uint64_t>(to_micros(load.time)),
                     load.request_bytes, load.reply_bytes}});
  }
  return rows;
}

/// `words` follow ORDERBY.
Status rank_slots(Args words, Args metrics, std::vector<SlotRow>& rows) {
  const size_t metric = std::ranges::find(metrics, to_lower(words[0])) - metrics.begin();
  if (metric == metrics.size()) return fail("ERR Unrecognized sort metric for ORDERBY.");
  std::optional<size_t> limit;
  std::optional<bool> ascending;
  for (Options options{words.subspan(1)}; options.more();) {
    bool repeated = false;
    if (options.take("limit", 1)) {
      repeated = limit.has_value();
      limit = TRY(
          parse_integer(options.next(), 1, kSlotCount,
                        "ERR Limit has to lie in between 1 and 16384 (maximum number of slots)."));
    } else if (const bool up = options.take("asc"); up || options.take("desc")) {
      repeated = std::exchange(ascending, up).has_value();
    } else {
      return syntax_error();
    }
    if (repeated) return fail("ERR Multiple filters of the same type are disallowed.");
  }
  std::ranges::stable_sort(rows, [&](const SlotRow& one, const SlotRow& other) {
    return ascending.value_or(false) ? one.values[metric] < other.values[metric]
                                     : one.values[metric] > other.values[metric];
  });
  rows.resize(std::min(rows.size(), limit.value_or(kSlotCount)));
  return {};
}

Status cluster_slot_stats(Engine& engine, const ClusterView& view, Context& ctx, Args args) {
  if (!ctx.settings.cluster_enabled) return cluster_support_disabled();
  const Args metrics =
      Args{kSlotMetrics}.first(ctx.settings.cluster_slot_stats_enabled ? kSlotMetrics.size() : 1);
  std::vector<SlotRow> rows;
  if (args.size() == 5 && iequals(args[2], "slotsrange")) {
    const Slot first = TRY(parse_slot(args[3]));
    const Slot last = TRY(parse_slot(args[4]));
    if (first > last) {
      return fail("ERR Start slot number {} is greater than end slot number {}", first, last);
    }
    rows = rows_of_own_slots(engine, view, first, last);
  } else if (iequals(args[2], "orderby")) {
    rows = rows_of_own_slots(engine, view, 0, kSlotCount - 1);
    TRY(rank_slots(args.subspan(3), metrics, rows));
  } else {
    return catalog::wrong_usage(args);
  }
  ctx.reply.array(rows.size());
  for (const SlotRow& row : rows) {
    ctx.reply.array(2);
    ctx.reply.integer(row.slot);
    ctx.reply.map(metrics.size());
    for (size_t i = 0; i < metrics.size(); ++i) {
      ctx.reply.bulk(metrics[i]);
      ctx.reply.integer(static_cast<int64_t>(row.values[i]));
    }
  }
  return {};
}

/// Three letters or digits that hash to `slot`.
std::string_view tag_of_slot(Slot slot) {
  using Tag = std::array<char, 3>;
  static const std::vector<Tag> tags = [] {
    constexpr std::string_view kSigns =
        "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    constexpr size_t kBase = kSigns.size();
    std::vector<Tag> found(kSlotCount);
    for (size_t n = kBase * kBase * kBase; n-- > 0;) {
      const Tag tag{kSigns[n / kBase / kBase], kSigns[n / kBase % kBase], kSigns[n % kBase]};
      found[slot_of({tag.data(), tag.size()})] = tag;
    }
    return found;
  }();
  return {tags[slot].data(), tags[slot].size()};
}

/// A cursor of CLUSTERSCAN is "0-{tag}-number". Clients route it by the tag, as they do a key, and
/// the number is SCAN's.
std::string write_cluster_cursor(uint64_t number) {
  const auto slot = static_cast<Slot>(slot_in(ScanCursor{ScanCursor::Over::Keys}.read(number)));
  return fmt::format("0-{{{}}}-{}", tag_of_slot(slot), number == cursor_at(slot) ? 0 : number);
}

Result<uint64_t> read_cluster_cursor(std::string_view text) {
  const size_t close = text.find("}-");
  const auto number = close != text.npos ? to_unsigned(text.substr(close + 2)) : std::nullopt;
  if (!number || text.find("-{") > close) return fail("ERR Invalid cursor");
  const Slot slot = slot_of(text);
  const bool agrees = slot_in(ScanCursor{ScanCursor::Over::Keys}.read(*number)) == slot;
  return agrees ? *number : cursor_at(slot);
}

Status clusterscan(const ClusterView& view, Context& ctx, Args args) {
  if (!ctx.settings.cluster_enabled) return cluster_support_disabled();
  if (ctx.db.index() != 0) return fail("ERR only database 0 has slots; use SCAN in the others");
  Scan scan = TRY(Scan::parse(ctx, args.subspan(2)));
  if (args[1] == "0") {
    scan.reply(ctx, write_cluster_cursor(cursor_at(scan.slot.value_or(0))));
    return {};
  }
  const uint64_t start = TRY(read_cluster_cursor(args[1]));
  const Slot first = slot_of(args[1]);
  if (scan.slot.value_or(first) != first)
    return fail("ERR Cursor slot mismatch with SLOT argument");
  // A page ends with the run of slots that this shard owns.
  size_t end = first + 1;
  while (!scan.slot && end < kSlotCount && view.owns(0, static_cast<Slot>(end))) ++end;

  const Cursor beyond = cursor_at(static_cast<Slot>(end));
  const uint64_t next = scan.advance(ctx, start, [&](Cursor place) {
    const Cursor after = ctx.db.scan(place, [&](const Entry& entry) {
      if (slot_of(entry.key()) < end) scan.offer(ctx.db, entry);
    });
    if (after != 0 && after < beyond) return after;
    scan.stop();
    return beyond;
  });
  const bool complete = next == beyond && (scan.slot || end == kSlotCount);
  scan.reply(ctx, complete ? "0" : write_cluster_cursor(next));
  return {};
}

}  // namespace

void add_slot_commands(Engine& engine, const ClusterView& view) {
  engine.registry().add("cluster|slot-stats",
                        std::bind_front(cluster_slot_stats, std::ref(engine), std::cref(view)));
  engine.registry().add("clusterscan", std::bind_front(clusterscan, std::cref(view)));
}

}  // namespace picket::node
