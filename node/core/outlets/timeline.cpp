#include "node/core/outlets/timeline.hpp"

#include "common/base/numbers.hpp"
#include "node/engine/engine.hpp"

namespace picket::node {
namespace {

constexpr std::string_view kTimelineVersion = "1";

Status check_replayed(const Context& ctx) {
  return ctx.is_replayed() ? Status{} : fail("ERR only a primary's stream may hold this");
}

}  // namespace

Result<SnapshotTime> SnapshotTime::parse(std::string_view text) {
  if (text.empty()) return SnapshotTime{};
  const std::vector<std::string> words = TRY(split_words(text));
  if (words.size() == 4 && words[0] == kTimelineVersion) {
    const auto mark = to_unsigned(words[1]);
    const auto wall = to_unsigned(words[2]);
    const auto slots_version = to_unsigned(words[3]);
    if (mark && wall && slots_version) return SnapshotTime{*mark, *wall, *slots_version};
  }
  return fail("the record of its time has an unknown format");
}

void add_timeline(Engine& engine, const io::Clock& clock, Persistence& persistence,
                  const ClusterView& view) {
  EffectStream& stream = engine.stream();
  const auto save = [&stream, &clock, &view]() -> std::string {
    stream.stamp(clock);
    if (stream.last_mark() == 0) return {};
    return fmt::format("{} {} {} {}", kTimelineVersion, stream.last_mark(),
                       to_micros(clock.unix_time()),
                       view.topology ? view.topology->slots_version : 0);
  };
  persistence.add_extra({kTimelineExtra, save, [&stream](std::string_view saved) -> Status {
                           stream.note_mark(TRY(SnapshotTime::parse(saved)).last_mark);
                           return {};
                         }});
  engine.registry().add("picket|time", [&stream](Context& ctx, Args args) -> Status {
    TRY(check_replayed(ctx));
    stream.note_mark(to_unsigned(args[2]).value_or(0));
    return {};
  });
  for (const char* name : {"picket|leaving", "picket|moved", "picket|scope"})
    engine.registry().add(name, [](Context& ctx, Args) { return check_replayed(ctx); });
}

}  // namespace picket::node
