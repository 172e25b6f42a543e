#include "node/feed/reader.hpp"

#include <algorithm>

#include "common/base/numbers.hpp"
#include "common/resp/error_code.hpp"
#include "common/topology/holdings.hpp"
#include "node/feed/wire.hpp"

namespace picket::node::feed {
namespace {

constexpr Duration kReaderTick = 100ms;
constexpr Duration kLongestSilence = 5s;
/// What one shard's track may hold while it waits for the others.
constexpr size_t kTrackBytes = 8 << 20;

uint64_t number_in(const resp::Value& field) { return to_unsigned(field.text).value_or(0); }

/// Whether the shard has keys, has had some, or is about to.
bool matters(const topology::Topology& topology, const topology::Shard& shard) {
  return !shard.moved.empty() || !holdings_of(shard).empty() ||
         std::ranges::count(topology.moves, shard.name, &topology::Move::target) > 0;
}

}  // namespace

struct Reader::Tail {
  /// What the frame that announces a base has said.
  struct Start {
    Base base;
    Place place;
    Time wall_time = 0;
    uint64_t slots_version = 0;
    std::string ledger;
  };

  std::string shard;
  std::optional<client::Line> line;
  uint64_t epoch = 0;
  Instant heard;
  std::string problem = "it has not answered yet";
  bool is_unwelcome = false;
  /// The shard knows of a move that the topology here does not show yet.
  uint64_t awaited_attempt = 0;

  std::optional<Start> start;
  size_t base_index = 0;
  uint64_t base_bytes_left = 0;
  uint64_t goal = 0;
  Time goal_time = 0;
};

Reader::Reader(const Source& source, std::optional<Bookmark> from, std::function<void()> on_news)
    : source_(source), on_news_(std::move(on_news)) {
  if (from) {
    cluster_ = from->cluster;
    merger_.emplace(std::move(*from));
  }
  follow_topology();
  ticker_.every(kReaderTick, [this] { tick(); });
}

Reader::~Reader() = default;

void Reader::tick() {
  follow_topology();
  for (const auto& [shard, tail] : tails_) {
    if (!tail->line) continue;
    if (!has_room(*tail, false) && tail->problem.empty()) tail->heard = source_.loop.now();
    source_.loop.now() - tail->heard > kLongestSilence ? hang_up(*tail, "it is silent")
                                                       : acknowledge(*tail);
  }
  on_news_();
}

void Reader::follow_topology() {
  Result<topology::TopologyPtr> latest = source_.topology();
  topology_problem_ = latest ? "" : latest.message();
  if (!latest || ending_) return;
  const bool is_first = std::exchange(topology_, *latest) == nullptr;
  if (cluster_.empty()) cluster_ = topology_->cluster_id;
  if (cluster_ != topology_->cluster_id) return end(Ending::Fork, "it is another cluster");

  // Bases are taken of the shards that there were at first.
  for (const topology::Shard& shard : topology_->shards) {
    const bool is_followed = merger_ && merger_->track(shard.name) != nullptr;
    if (tails_.contains(shard.name) || !(merger_ || is_first)) continue;
    if (!is_followed && !matters(*topology_, shard)) continue;
    if (merger_ && !is_followed) merger_->follow({.shard = shard.name, .since = UINT64_MAX});
    (tails_[shard.name] = std::make_unique<Tail>())->shard = shard.name;
  }
  for (const std::string& shard : merger_ ? merger_->followed() : std::vector<std::string>{}) {
    if (topology_->shard(shard) != nullptr) continue;
    if (needs_bases()) return end(Ending::Interrupted, shard + " has left the cluster");
    if (const Status whole = merger_->retire(shard); !whole)
      return end(Ending::Gap, whole.message());
    tails_.erase(shard);
    kept_from_.erase(shard);
  }
  for (const auto& [shard, tail] : tails_) connect(*tail);
}

void Reader::connect(Tail& tail) {
  const topology::Shard* shard = topology_->shard(tail.shard);
  if (shard == nullptr) return end(Ending::Interrupted, tail.shard + " has left the cluster");
  const topology::NodeRecord* primary = topology_->primary_of(*shard);
  if (primary == nullptr) return hang_up(tail, "it has no primary");
  if (tail.line && (tail.epoch != shard->epoch || tail.line->address() != primary->addresses.peer))
    hang_up(tail, "its primary has changed");
  if (tail.line || ending_) return;

  tail.epoch = shard->epoch;
  tail.heard = source_.loop.now();
  tail.line.emplace(source_.loop, primary->addresses.peer, source_.login, kLongestSilence,
                    on_news_);
  const NumberText version{kWireVersion};
  if (!merger_) {
    return tail.line->requests().bulks({"PICKET", "TAIL", version, cluster_, tail.shard, "BASE"});
  }
  Track& track = *merger_->track(tail.shard);
  track.rewind();
  tail.line->requests().bulks({"PICKET", "TAIL", version, cluster_, tail.shard, "FROM",
                               track.received().epoch_id, NumberText{track.received().offset}});
}

void Reader::acknowledge(Tail& tail) {
  // Until the first frame, the node would take it for a command.
  if (!tail.line || !tail.problem.empty()) return;
  const uint64_t received = merger_ ? merger_->track(tail.shard)->received().offset : 0;
  const auto kept = kept_from_.find(tail.shard);
  const bool will_return = kept != kept_from_.end();
  tail.line->requests().bulks(
      {"ACK", NumberText{will_return ? kept->second : received}, will_return ? "1" : "0",
       NumberText{merger_ ? merger_->latest_time() : 0}, NumberText{goal_}});
  tail.line->flush();
}

void Reader::hang_up(Tail& tail, std::string_view cause) {
  tail.problem = cause;
  tail.is_unwelcome = tail.line && (tail.line->is_unwelcome() || cause.starts_with("NOPERM"));
  tail.line.reset();
  if (tail.base_bytes_left > 0)
    end(Ending::Interrupted, fmt::format("the base of {} broke off: {}", tail.shard, tail.problem));
}

void Reader::end(Ending::Cause cause, std::string text) {
  if (!ending_) ending_ = {cause, std::move(text)};
}

bool Reader::has_room(const Tail& tail, bool for_part) {
  if (tail.awaited_attempt > topology_->last_attempt) return false;
  if (!merger_) return !tail.start;
  if (tail.base_bytes_left > 0) return for_part;
  const Track& track = *merger_->track(tail.shard);
  return track.bytes() < kTrackBytes || track.next()->end.time > track.frontier();
}

void Reader::pull(Tail& tail, std::optional<Part>* part) {
  while (tail.line && !ending_ && has_room(tail, part != nullptr) && !(part && *part)) {
    const std::optional<resp::Value> frame = tail.line->take();
    if (!frame) {
      if (!tail.line->failure().empty()) hang_up(tail, std::string{tail.line->failure()});
      return;
    }
    if (frame->type == resp::Value::Type::Error) {
      const std::string error = printable(frame->text);
      const std::string text = fmt::format("{}: {}", tail.shard, resp::without_code(error));
      if (merger_ && error.starts_with(kGone)) end(Ending::Gap, text);
      if (merger_ && error.starts_with(kForked)) end(Ending::Fork, text);
      return hang_up(tail, error);
    }
    tail.heard = source_.loop.now();
    const bool is_first = !std::exchange(tail.problem, {}).empty();
    if (const Status read = on_frame(tail, frame->elements, part); !read)
      return end(needs_bases() ? Ending::Interrupted : Ending::Gap,
                 fmt::format("{}: {}", tail.shard, read.message()));
    if (is_first) acknowledge(tail);
  }
}

Status Reader::on_frame(Tail& tail, Frame frame, std::optional<Part>* part) {
  const std::string_view kind = frame.empty() ? "" : frame[0].text;
  Track* track = merger_ ? merger_->track(tail.shard) : nullptr;
  if (kind == "wait") {
    if (!merger_) advanced_at_ = tail.heard;
  } else if (kind == "attempt" && frame.size() >= 2) {
    tail.awaited_attempt = number_in(frame[1]);
  } else if (kind == "base" && frame.size() >= 10 && !merger_) {
    return on_base(tail, frame);
  } else if (kind == "part" && frame.size() >= 2 && part != nullptr && tail.base_bytes_left > 0) {
    tail.base_bytes_left -= std::min<uint64_t>(frame[1].text.size(), tail.base_bytes_left);
    *part = {tail.base_index, std::string{frame[1].text}, tail.base_bytes_left == 0};
    missing_bases_ -= tail.base_bytes_left == 0 ? 1 : 0;
    advanced_at_ = tail.heard;
  } else if (kind == "start" && frame.size() >= 5 && track != nullptr) {
    const Time since = number_in(frame[4]);
    merger_->follow({tail.shard, std::string{frame[1].text}, number_in(frame[2]),
                     static_cast<int>(number_in(frame[3])), since, since});
  } else if (kind == "data" && frame.size() >= 2 && track != nullptr) {
    return track->add(frame[1].text);
  } else if (kind == "fence" && frame.size() >= 4 && track != nullptr) {
    track->on_fence(number_in(frame[1]), frame[2].text == "1");
    if (std::exchange(tail.goal, number_in(frame[3])) != tail.goal)
      tail.goal_time = number_in(frame[1]);
  } else {
    return fail("it sent a frame out of turn");
  }
  return {};
}

// base size epoch offset db time wall-time slots-version holdings ledger
Status Reader::on_base(Tail& tail, Frame frame) {
  tail.base_bytes_left = number_in(frame[1]);
  tail.start = {{tail.shard, TRY(topology::parse_holdings(frame[8].text)), tail.base_bytes_left},
                {tail.shard, std::string{frame[2].text}, number_in(frame[3]),
                 static_cast<int>(number_in(frame[4])), number_in(frame[5])},
                number_in(frame[6]),
                number_in(frame[7]),
                std::string{frame[9].text}};
  const auto has_start = [](const auto& entry) { return entry.second->start.has_value(); };
  return std::ranges::all_of(tails_, has_start) ? start_from_bases() : Status{};
}

Status Reader::start_from_bases() {
  Bookmark from{.cluster = cluster_, .time = UINT64_MAX};
  topology::Holdings covered;
  const uint64_t slots_version = tails_.begin()->second->start->slots_version;
  for (const auto& [shard, tail] : tails_) {
    const Tail::Start& start = *tail->start;
    if (start.slots_version != slots_version) return fail("slots moved between the shards' bases");
    covered = covered + start.base.owned;
    from.places.push_back(start.place);
    from.time = std::min(from.time, start.place.time);
    whole_from_ = std::max({whole_from_, start.place.time, start.wall_time});
  }
  if (count_slots(covered) != kSlotCount || covered.databases.empty() ||
      covered.databases.size() != covered.databases.back()) {
    return fail("keys have moved to a new shard");
  }
  merger_.emplace(std::move(from));
  for (const auto& [shard, tail] : tails_) {
    TRY(merger_->add_ledger(shard, tail->start->ledger));
    tail->base_index = bases_.size();
    bases_.push_back(std::exchange(tail->start, {})->base);
  }
  missing_bases_ = bases_.size();
  return {};
}

std::optional<Reader::Part> Reader::take_part() {
  std::optional<Part> part;
  if (!merger_) {
    for (const auto& [shard, tail] : tails_) pull(*tail);
    if (!merger_) return part;
    // A shard that has joined meanwhile must be followed before any change is passed on.
    follow_topology();
  }
  for (const auto& [shard, tail] : tails_) pull(*tail, &part);
  return part;
}

std::string Reader::take(size_t bytes) {
  if (!topology_) return {};
  for (const auto& [shard, tail] : tails_) pull(*tail);
  if (ending_) return {};
  const Time before = time();
  Result<std::string> changes = merger_->take(bytes);
  if (time() != before) advanced_at_ = source_.loop.now();
  if (changes) return changes.take();
  end(Ending::Gap, changes.message());
  return {};
}

void Reader::keep_from(const Bookmark& stored) {
  for (const Place& place : stored.places) {
    const bool is_first = kept_from_.insert_or_assign(place.shard, place.offset).second;
    const auto tail = tails_.find(place.shard);
    if (is_first && tail != tails_.end()) acknowledge(*tail->second);
  }
}

void Reader::set_goal() {
  ++goal_;
  advanced_at_ = source_.loop.now();
  for (const auto& [shard, tail] : tails_) acknowledge(*tail);
}

bool Reader::has_caught_up() const {
  if (goal_ == 0 || needs_bases() || tails_.empty() || time() < whole_from_) return false;
  return std::ranges::all_of(tails_, [this](const auto& entry) {
    return entry.second->goal == goal_ && entry.second->goal_time <= time();
  });
}

std::string Reader::problem() const {
  if (!topology_) return topology_problem_;
  for (const auto& [shard, tail] : tails_) {
    if (!tail->problem.empty()) return fmt::format("cannot read {}: {}", shard, tail->problem);
    if (tail->awaited_attempt > topology_->last_attempt)
      return fmt::format("{} knows of a move that no sentinel has told of", shard);
  }
  return {};
}

bool Reader::is_unwelcome() const {
  return std::ranges::any_of(tails_, [](const auto& entry) { return entry.second->is_unwelcome; });
}

}  // namespace picket::node::feed
