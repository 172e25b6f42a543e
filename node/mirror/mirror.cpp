#include "node/mirror/mirror.hpp"

#include "common/base/log.hpp"
#include "common/base/plural.hpp"
#include "node/feed/base_reader.hpp"
#include "node/mirror/translation.hpp"

namespace picket::node::mirror {
namespace {

constexpr size_t kBatchBytes = 128 << 10;
constexpr Duration kTryAgainAfter = 100ms;
/// How often the position is written while there are no changes.
constexpr Duration kIdleWrites = 500ms;

using Phase = Position::Phase;

Status set_standby(Target& target, const char* value) {
  if (target.is_picket()) TRY(target.server_of("").call({"CONFIG", "SET", "standby", value}));
  return {};
}

}  // namespace

Mirror::Mirror(const feed::Source& source, Destination destination, Options options, Random random,
               std::function<void(Status)> done)
    : source_(source),
      destination_(std::move(destination)),
      options_(options),
      id_(random.next()),
      strand_(source.loop, [this, done = std::move(done)] { done(run()); }) {}

void Mirror::stop() {
  is_stopping_ = true;
  last_success_ = source_.loop.now();
  strand_.wake();
}

Error Mirror::give_up(std::string cause) {
  has_given_up_ = true;
  return fail(std::move(cause));
}

Status Mirror::run() {
  while (true) {
    Target target{strand_, destination_};
    Status outcome = attempt(target);
    const bool is_new = term_ == 0 || is_ending();
    const bool is_overdue = is_new && source_.loop.now() - last_success_ > options_.patience;
    if (outcome || has_given_up_ || is_overdue || target.is_unwelcome()) return outcome;
    if (std::exchange(problem_, outcome.message()) != problem_) log::warning("{}", problem_);
    strand_.sleep(kTryAgainAfter);
  }
}

Status Mirror::attempt(Target& target) {
  TRY(target.connect());
  if (!TRY(claim(target))) return {};
  if (position_.phase != Phase::Opening) {
    TRY(set_standby(target, "yes"));
    TRY(follow(target));
  }
  // A signal only stops it.
  if (is_stopping_ && options_.cuts_over) return give_up("stopped before the cut-over");
  return options_.cuts_over ? cut_over(target) : Status{};
}

Result<bool> Mirror::claim(Target& target) {
  const std::string stored = TRY(target.read_position());
  const Result<topology::TopologyPtr> topology = source_.topology();
  const std::string cluster = topology ? (*topology)->cluster_id : "";
  if (!cluster.empty() && cluster == target.cluster_id())
    return give_up("the target is the very cluster that is to be mirrored");
  if (stored.empty()) {
    // An earlier try at the cut-over has come as far as this.
    if (position_.phase == Phase::Opening) return false;
    if (term_ != 0 && position_.applied != 0)
      return give_up("the target has lost the mirror's position: it was cut over, or flushed");
    TRY(check_unclaimed(target));
    if (!topology) return fail(topology.message());
    position_ = {.bookmark = {.cluster = cluster}};
  } else {
    Result<Position> found = Position::decode(stored);
    if (!found) return give_up(found.message());
    if (term_ != 0 && found->term >= term_ && found->owner != id_)
      return give_up("another mirror has taken the target over");
    position_ = found.take();
  }
  const bool is_foreign = !cluster.empty() && cluster != position_.bookmark.cluster;
  if (is_foreign && !options_.replaces)
    return give_up("the target mirrors another cluster; pass --replace to give its data up");
  if (position_.phase == Phase::Opening && !options_.cuts_over)
    return give_up("a cut-over of the target has begun; finish it with --cut-over");
  needs_copy_ |= is_foreign;
  const uint64_t term = position_.owner == id_ ? position_.term : position_.term + 1;
  position_.term = term;
  position_.owner = id_;
  TRY(target.commit({}, position_));
  term_ = term;
  return true;
}

Status Mirror::check_unclaimed(Target& target) {
  if (options_.replaces) return {};
  for (const int db : TRY(target.databases_in_use())) {
    TRY(target.scan(db, "", [this, db](Server& /*server*/, Words& /*keys*/) -> Status {
      return give_up(fmt::format(
          "database {} of the target has keys; empty it, or pass --replace to give them up", db));
    }));
  }
  return {};
}

Status Mirror::follow(Target& target) {
  const bool copies = needs_copy_ || position_.phase == Phase::Copying;
  feed::Reader reader{source_, copies ? std::nullopt : std::optional{position_.bookmark},
                      [this] { strand_.wake(); }};
  Applier applier{target, position_, source_.loop};
  if (copies) TRY(copy_bases(reader, applier));
  reader.keep_from(reader.bookmark());

  bool has_goal = false;
  for (Instant written = Instant::min();;) {
    if (is_ending() && !std::exchange(has_goal, true)) reader.set_goal();
    const std::string changes = reader.take(kBatchBytes);
    const bool has_caught_up = reader.has_caught_up();
    const bool has_advanced = reader.time() != position_.bookmark.time;
    const bool is_due = has_advanced && source_.loop.now() >= written + kIdleWrites;
    if (!changes.empty() || has_caught_up || is_due) {
      TRY(applier.add_changes(changes));
      if (reader.time() >= reader.whole_from()) position_.phase = Phase::Following;
      TRY(applier.finish(reader.bookmark()));
      reader.keep_from(position_.bookmark);
      last_success_ = written = source_.loop.now();
    }
    if (has_caught_up || (changes.empty() && !TRY(await(reader)))) return {};
  }
}

Status Mirror::copy_bases(feed::Reader& reader, Applier& applier) {
  std::deque<feed::BaseReader> bases;
  std::set<std::string> libraries;
  keys_copied_ = 0;
  while (reader.needs_bases()) {
    const std::optional<feed::Reader::Part> part = reader.take_part();
    if (!part && !TRY(await(reader)))
      return give_up("the source is gone, and the target has no whole copy of it");
    if (!part) continue;
    if (bases.empty()) {
      for (const feed::Base& base : reader.bases()) bases.emplace_back(base.owned);
      position_.bookmark.cluster = reader.bookmark().cluster;
      TRY(applier.start_afresh());
      needs_copy_ = false;
    }
    TRY(bases[part->base].add(part->bytes, part->is_last, [&](int db, EntryPtr entry) {
      ++keys_copied_;
      return applier.add_key(db, *entry);
    }));
    last_success_ = source_.loop.now();
    problem_.clear();
  }
  for (const feed::BaseReader& base : bases) {
    for (const std::string& code : base.libraries()) {
      if (libraries.insert(code).second) TRY(applier.add_library(code));
    }
  }
  return {};
}

Result<bool> Mirror::await(const feed::Reader& reader) {
  if (const auto& ending = reader.ending()) {
    if (ending->cause == feed::Reader::Ending::Fork && !options_.replaces) {
      return give_up(fmt::format(
          "the target has writes that the source has lost ({}). Cut over to it with the source "
          "stopped, or pass --replace to give them up",
          ending->text));
    }
    needs_copy_ = true;
    return fail("the target must be copied anew: {}", ending->text);
  }
  problem_ = reader.problem();
  if (reader.is_unwelcome()) return give_up(problem_);
  if (options_.cuts_over && !problem_.empty() && reader.stalled_for() > options_.gone_after) {
    has_lost_source_ = true;
    return false;
  }
  if (is_ending() && reader.stalled_for() > options_.patience) {
    return give_up("the latest writes are not in the target: " +
                   (problem_.empty() ? "a shard releases none" : problem_));
  }
  strand_.wait();
  return true;
}

Status Mirror::cut_over(Target& target) {
  if (position_.phase == Phase::Copying)
    return give_up("the source is gone, and the target has no whole copy of it");
  if (position_.applied != position_.counted)
    log::warning("the target has only a part of the source's last transaction or flush");
  position_.phase = Phase::Opening;
  TRY(target.commit(std::exchange(position_.intent, {}), position_));
  TRY(unpark_deadlines(target, position_));
  const uint64_t evictions = TRY(target.evictions());
  if (evictions > position_.evictions_at_start) {
    position_.omissions.count += evictions - position_.evictions_at_start;
    if (position_.omissions.first.empty()) position_.omissions.first = "keys that it has evicted";
  }
  // The position goes last, since it is what lets a second try finish the job.
  TRY(set_standby(target, "no"));
  return target.remove_position();
}

}  // namespace picket::node::mirror
