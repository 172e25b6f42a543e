#include "node/archive/archiver.hpp"

#include "common/base/log.hpp"
#include "common/topology/holdings.hpp"

namespace picket::node::archive {
namespace {

constexpr size_t kParcelBytes = 4 << 20;
constexpr Duration kLongestSeries = 24h;
constexpr Duration kBasesAgain = 100ms;

}  // namespace

struct Archiver::Run {
  Run(Archiver& owner, Series started, std::optional<feed::Bookmark> from)
      : series(std::move(started)),
        reader(owner.source_, std::move(from), [&owner] { owner.step_soon(); }) {}

  Series series;
  feed::Reader reader;
  std::vector<std::string> base_parts;
  uint64_t base_bytes_read = 0;
  std::string changes;
  Instant published;
  bool has_goal = false;
};

Archiver::Archiver(const feed::Source& source, Folder folder, Options options, Random random)
    : source_(source), folder_(std::move(folder)), options_(options), random_(random) {}

Archiver::~Archiver() = default;

Status Archiver::start(std::function<void(Status)> done) {
  TRY(folder_.disk().make_folder(folder_.path()));
  lock_ = TRY(folder_.disk().lock_folder(folder_.path()));
  if (!lock_) return fail("another process is writing to {}", folder_.path());
  if (!folder_.has_manifest() && TRY(folder_.parcel_names()).empty())
    TRY(folder_.write_manifest({}));
  manifest_ = TRY(folder_.read_manifest());
  TRY(remove_strays());
  if (options_.follows && !manifest_.series.empty()) {
    current_ = std::make_unique<Run>(*this, manifest_.series.back(), manifest_.bookmark);
    current_->reader.keep_from(manifest_.bookmark);
  }
  done_ = std::move(done);
  ticker_.every(kBasesAgain, [this] { step_soon(); });
  step_soon();
  return {};
}

/// Those of bases that were never finished, and of series that were being removed.
Status Archiver::remove_strays() {
  for (const std::string& name : TRY(folder_.parcel_names())) {
    const auto owns = [&name](const Series& series) { return name.starts_with(series.id); };
    if (std::ranges::none_of(manifest_.series, owns)) TRY(folder_.remove(name));
  }
  return {};
}

void Archiver::stop() {
  is_stopping_ = true;
  last_success_ = source_.loop.now();
  step_soon();
}

void Archiver::step_soon() {
  if (stepper_.pending() || !done_) return;
  stepper_.after(0s, [this] {
    Status outcome = step();
    const bool is_over = is_stopping_ && current_ && current_->reader.has_caught_up();
    if (outcome && !is_over) return;
    if (outcome) outcome = publish(*current_);
    current_.reset();
    next_.reset();
    ticker_.cancel();
    stepper_.cancel();
    if (outcome) outcome = remove_strays();
    std::exchange(done_, nullptr)(std::move(outcome));
  });
}

Status Archiver::step() {
  const Result<topology::TopologyPtr> topology = source_.topology();
  const std::string& archived = manifest_.bookmark.cluster;
  if (topology && !archived.empty() && archived != (*topology)->cluster_id)
    return fail("{} is the archive of another cluster; choose a new folder", folder_.path());
  if (!next_ && wants_new_bases() && source_.loop.now() >= next_try_) {
    next_ =
        std::make_unique<Run>(*this, Series{fmt::format("{:016x}", random_.next())}, std::nullopt);
  }
  if (next_ && next_->reader.needs_bases()) TRY(take_bases(*next_));

  for (Run* run : {current_.get(), next_.get()}) {
    if (run == nullptr || run->reader.needs_bases()) continue;
    if (is_stopping_ && !std::exchange(run->has_goal, true)) run->reader.set_goal();
    TRY(take_changes(*run));
  }
  if (current_ && source_.loop.now() >= current_->published + options_.period)
    TRY(publish(*current_));
  TRY(check_readers());

  if (!next_ || next_->reader.needs_bases()) return {};
  // The series before goes on until it meets this one, so that no time falls between them.
  const Time from = next_->series.from = next_->reader.whole_from();
  if (next_->reader.time() < from || (current_ && current_->reader.time() < from)) return {};
  if (current_) TRY(publish(*current_));
  current_ = std::move(next_);
  if (options_.follows) current_->reader.keep_from(current_->reader.bookmark());
  manifest_.series.push_back(current_->series);
  last_setback_.clear();
  return publish(*current_);
}

bool Archiver::wants_new_bases() const {
  if (!current_) return true;
  const Series& series = current_->series;
  const Duration longest =
      options_.keep > 0s ? std::min(options_.keep / 2, kLongestSeries) : kLongestSeries;
  return !is_stopping_ &&
         (series.change_bytes > std::max(series.base_bytes(), options_.least_growth) ||
          std::cmp_greater(series.until - series.from, to_micros(longest)));
}

Status Archiver::take_bases(Run& run) {
  std::optional<feed::Reader::Part> part = run.reader.take_part();
  if (!part) return {};
  step_soon();
  for (size_t i = run.series.bases.size(); i < run.reader.bases().size(); ++i) {
    const feed::Base& base = run.reader.bases()[i];
    run.series.bases.push_back({base.shard, holdings_text(base.owned), 0, base.size});
    run.base_parts.emplace_back();
  }
  run.base_bytes_read += part->bytes.size();
  last_success_ = source_.loop.now();
  std::string& bytes = run.base_parts[part->base] += part->bytes;
  if (bytes.size() < kParcelBytes && !part->is_last) return {};
  const uint64_t number = ++run.series.bases[part->base].parcels;
  return folder_.write(run.series.base_name(part->base, number), std::exchange(bytes, {}));
}

Status Archiver::take_changes(Run& run) {
  const Time before = run.reader.time();
  run.changes += run.reader.take(kParcelBytes);
  if (run.reader.time() == before) return {};
  last_success_ = source_.loop.now();
  // Taking has made room for what waits on the network.
  step_soon();
  return run.changes.size() >= kParcelBytes ? write_parcel(run) : Status{};
}

Status Archiver::write_parcel(Run& run) {
  if (run.changes.empty()) return {};
  Series& series = run.series;
  const ChangeParcel parcel{series.last_parcel_ends, run.reader.time(),
                            std::exchange(run.changes, {})};
  TRY(folder_.write_changes(series.changes_name(series.change_parcels + 1), parcel));
  ++series.change_parcels;
  series.change_bytes += parcel.changes.size();
  series.last_parcel_ends = parcel.until;
  return {};
}

Status Archiver::publish(Run& run) {
  run.published = source_.loop.now();
  if (run.reader.time() == run.series.until && run.changes.empty()) return {};
  TRY(write_parcel(run));
  run.series.until = run.reader.time();
  std::vector<Series>& all = manifest_.series;
  all.back() = run.series;
  manifest_.bookmark = run.reader.bookmark();

  const auto is_kept = [&](const Series& series) {
    return options_.keep == 0s || series.until + to_micros(options_.keep) >= run.series.until;
  };
  const auto first_kept = std::ranges::find_if(all, is_kept);
  const std::vector<Series> expired{all.begin(), first_kept};
  all.erase(all.begin(), first_kept);
  TRY(folder_.write_manifest(manifest_));
  if (options_.follows) run.reader.keep_from(manifest_.bookmark);
  for (const Series& series : expired) TRY(remove(series));
  return {};
}

Status Archiver::remove(const Series& series) const {
  for (size_t base = 0; base < series.bases.size(); ++base) {
    for (uint64_t parcel = 1; parcel <= series.bases[base].parcels; ++parcel)
      TRY(folder_.remove(series.base_name(base, parcel)));
  }
  for (uint64_t parcel = 1; parcel <= series.change_parcels; ++parcel)
    TRY(folder_.remove(series.changes_name(parcel)));
  return {};
}

Status Archiver::check_readers() {
  if (current_ && current_->reader.ending()) {
    log::warning("the archive will have a gap until new bases are taken: {}",
                 current_->reader.ending()->text);
    TRY(publish(*current_));
    current_.reset();
  }
  if (next_ && next_->reader.ending()) {
    last_setback_ = next_->reader.ending()->text;
    TRY(remove(std::exchange(next_, nullptr)->series));
    next_try_ = source_.loop.now() + kBasesAgain;
  }
  const Run* run = current_ ? current_.get() : next_.get();
  if (run != nullptr && run->reader.is_unwelcome()) return fail(run->reader.problem());
  // The shards may take long to make their snapshots, and say so meanwhile.
  const bool awaits_bases = run != nullptr && run->reader.bases().empty() &&
                            run != current_.get() && run->reader.problem().empty() &&
                            last_setback_.empty();
  if (awaits_bases) last_success_ = source_.loop.now();
  if (!is_stopping_ || source_.loop.now() - last_success_ < options_.patience) return {};
  const std::string cause = problem();
  return fail("the latest writes are not in the archive: {}",
              cause.empty() ? "a shard releases none" : cause);
}

std::pair<uint64_t, uint64_t> Archiver::base_progress() const {
  if (!next_) return {};
  return {next_->base_bytes_read, next_->series.base_bytes()};
}

std::string Archiver::problem() const {
  const Run* run = current_ ? current_.get() : next_.get();
  const std::string of_reader = run != nullptr ? run->reader.problem() : "";
  return of_reader.empty() ? last_setback_ : of_reader;
}

}  // namespace picket::node::archive
