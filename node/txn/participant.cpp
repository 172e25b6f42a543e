#include "node/txn/participant.hpp"

#include <algorithm>

#include "common/resp/error_code.hpp"
#include "node/engine/draft.hpp"

namespace picket::node::txn {
namespace {

constexpr Duration kInquiryPeriod = 100ms;

}  // namespace

class Participant::Part final : public Locks::Holder {
 public:
  enum class State : uint8_t { Working, Pinned, Prepared };

  Part(Participant& owner, Id own_id, Age age)
      : Holder(owner.engine_.locks(), age), id(std::move(own_id)), owner_(owner) {}

  [[nodiscard]] bool uses(FunctionRef<bool(const Claim&)> is_meant) const {
    bool found = false;
    for_each_claim([&](const Claim& claim) { found |= is_meant(claim); });
    return found;
  }

  const Id id;
  State state = State::Working;
  ChannelId channel = kNoChannel;
  Duration patience{};
  /// The one that waits for its locks.
  Step step;
  /// None if an earlier primary has prepared it.
  std::optional<Draft> draft;
  Instant inquire_at = Instant::min();

 private:
  void on_granted() override {
    if (state == State::Working) owner_.run(*this);
  }
  /// Once any part votes, the attempt has all its locks, and so is in no circle of waits.
  void on_wounded() override {
    if (state == State::Working) return owner_.quit(*this, Setback::Wounded);
  }

  Participant& owner_;
};

Participant::Participant(Station& station) : station_(station) {
  for (const auto& [id, prepared] : station.ledger.prepared()) {
    Part& part = *(parts_[id] = std::make_unique<Part>(*this, id, Age{}));
    part.state = Part::State::Prepared;
    for (const OwnedClaim& claim : prepared.claims) part.claim(claim.view());
    part.hold_up_censuses();
  }
}

Participant::~Participant() = default;

Participant::Part* Participant::find(const Id& id) const {
  const auto found = parts_.find(id);
  return found != parts_.end() ? found->second.get() : nullptr;
}

void Participant::on(ChannelId from, Step step) {
  Part* part = find(step.id);
  // Without its earlier locks, what it has read may have changed.
  if (step.is_first != (part == nullptr) || (part && part->state != Part::State::Working)) {
    return station_.post.send(from, Quit{step.id});
  }
  if (part == nullptr) {
    part = (parts_[step.id] = std::make_unique<Part>(*this, step.id, step.age)).get();
    part->channel = from;
    part->patience = step.patience;
    part->draft.emplace(engine_.keyspace(), engine_.stream(), engine_.changes());
  }
  for (const Operation& operation : step.operations) {
    if (const Status sound = Workbench::check(operation); !sound) {
      return quit(*part, Setback::Refused, sound.message());
    }
    Workbench::for_each_claim(operation, [&](Claim claim) {
      claim.exclusive = step.is_exclusive;
      part->claim(claim);
    });
  }
  part->step = std::move(step);
  if (part->has_all()) run(*part);
}

void Participant::run(Part& part) {
  const Step step = std::exchange(part.step, {});
  if (const Setback setback = check_keys(step); setback != Setback::None)
    return quit(part, setback);
  std::optional<Result<std::vector<Outcome>>> outcomes;
  engine_.in_unit([&] { outcomes.emplace(run_in_unit(step, *part.draft)); });
  if (!*outcomes) {
    const bool passes = resp::ErrorCode::of(outcomes->message()).invites_resend;
    return quit(part, passes ? Setback::Unavailable : Setback::Refused, outcomes->message());
  }
  station_.post.send(part.channel,
                     Stepped{part.id, station_.clock(), part.key_count(), outcomes->take()});
}

Setback Participant::check_keys(const Step& step) const {
  const RecentExpiries& expiries = *engine_.keyspace().recent_expiries;
  bool is_here = true;
  bool is_stale = step.clock < station_.serves_since;
  for (const Operation& operation : step.operations) {
    Workbench::for_each_claim(operation, [&](const Claim& claim) {
      // If all of its shards have one slot map, and lock their parts of it, none is left out.
      is_here &= claim.kind == Claim::Kind::Database
                     ? step.slots_version == station_.layout->slots_version() &&
                           !overlaps(claim, station_.closed)
                     : station_.serves(claim);
      is_stale |=
          claim.kind == Claim::Kind::Key && expiries.latest(hash_bytes(claim.key)) >= step.clock;
    });
  }
  return !is_here ? Setback::Unavailable : is_stale ? Setback::StaleClock : Setback::None;
}

Result<std::vector<Outcome>> Participant::run_in_unit(const Step& step, Draft& draft) {
  for (const Operation& operation : step.operations) TRY(workbench_.admit(operation));
  Keyspace& keyspace = engine_.keyspace();
  keyspace.set_time(step.clock);
  keyspace.touches = !keyspace.usage.counts_changes_only();
  // Under a shared lock it may change nothing. Under its own it must see no key that it hides.
  keyspace.expiry = step.is_exclusive ? Expiry::Remove : Expiry::Hide;

  std::vector<Outcome> outcomes;
  size_t bytes = 0;
  draft.begin();
  for (const Operation& operation : step.operations) {
    Result<Outcome> outcome = workbench_.run(operation, draft);
    bytes += outcome ? weight_of(*outcome) : 0;
    if (!outcome || bytes > engine_.settings().transaction_max_bytes) {
      draft.drop();
      return outcome ? too_many_bytes() : outcome.take_error();
    }
    outcomes.push_back(outcome.take());
  }
  draft.lift();
  if (draft.effects().bytes.size() > engine_.settings().transaction_max_bytes)
    return too_many_bytes();
  return outcomes;
}

void Participant::quit(Part& part, Setback setback, std::string error) {
  station_.post.send(part.channel, Quit{part.id, setback, station_.clock(), std::move(error)});
  parts_.erase(parts_.find(part.id));
}

void Participant::on(ChannelId from, const Prepare& message) {
  Part* part = find(message.id);
  if (part == nullptr || part->state != Part::State::Working) {
    return station_.post.send(from, Quit{message.id});
  }
  const bool changes = part->draft->changes_anything();
  if (changes && !station_.may_write()) return quit(*part, Setback::Unavailable);
  station_.post.vouch(from, Vote{message.id, changes});
  if (!changes) return void(parts_.erase(message.id));

  const EffectStream::Effects& effects = part->draft->effects();
  Prepared record{
      part->id,  station_.cluster, station_.clock(), {}, std::string{effects.bytes.view()},
      effects.db};
  part->for_each_claim([&](const Claim& claim) { record.claims.push_back(OwnedClaim::of(claim)); });
  part->state = Part::State::Prepared;
  part->inquire_at = station_.now() + 2 * part->patience;
  part->hold_up_censuses();
  engine_.in_unit([&] { station_.ledger.write(std::move(record)); });
}

void Participant::on(ChannelId from, const Commit& message) {
  if (Part* part = find(message.id)) finish(*part, true);
  if (find(message.id) == nullptr)
    station_.post.vouch(from, Committed{message.id, station_.own_name()});
}

void Participant::on(ChannelId /*from*/, const Abort& message) {
  if (Part* part = find(message.id)) finish(*part, false);
}

void Participant::finish(Part& part, bool commits) {
  const Id id = part.id;
  if (part.state != Part::State::Prepared) return void(parts_.erase(id));
  // The home will say it again.
  if (!station_.may_write()) {
    part.inquire_at = Instant::min();
    return;
  }
  engine_.in_unit([&] {
    if (commits && part.draft) {
      part.draft->keep();
    } else if (commits) {
      const Prepared& prepared = station_.ledger.prepared().at(id);
      workbench_.replay(prepared.effects, prepared.last_db);
    }
    station_.ledger.write(Finished{id});
    parts_.erase(id);
  });
}

void Participant::on_closed(ChannelId channel) {
  std::erase_if(parts_, [channel](const auto& entry) {
    Part& part = *entry.second;
    if (part.channel == channel) part.inquire_at = Instant::min();
    return part.channel == channel && part.state == Part::State::Working;
  });
}

void Participant::inquire() {
  const Instant now = station_.now();
  std::vector<Part*> orphans;
  for (const auto& [id, prepared] : station_.ledger.prepared()) {
    Part& part = *parts_.at(id);
    if (part.inquire_at > now) continue;
    // A shard leaves its cluster only after every participant has heard of its decisions.
    const bool is_gone =
        station_.topology_version >= id.topology_version && !station_.layout->has(id.home);
    if (is_gone || prepared.cluster != station_.cluster) {
      orphans.push_back(&part);
    } else if (const ChannelId channel = station_.post.reach(id.home); channel != kNoChannel) {
      station_.post.send(channel, Inquiry{id});
      part.inquire_at = now + kInquiryPeriod;
    }
  }
  for (Part* part : orphans) finish(*part, false);
}

bool Participant::vacate(const topology::Holdings& batch) {
  bool is_vacant = true;
  for (auto next = parts_.begin(); next != parts_.end();) {
    Part& part = *(next++)->second;
    if (!part.uses([&batch](const Claim& claim) { return overlaps(claim, batch); })) continue;
    part.state == Part::State::Working ? quit(part, Setback::Unavailable) : void(is_vacant = false);
  }
  return is_vacant;
}

bool Participant::locks_a_database() const {
  return std::ranges::any_of(parts_, [](const auto& entry) {
    return entry.second->uses([](const Claim& one) { return one.kind == Claim::Kind::Database; });
  });
}

bool Participant::pin(const Id& id) {
  Part* part = find(id);
  if (part != nullptr) part->state = Part::State::Pinned;
  return part != nullptr;
}

bool Participant::changes_anything(const Id& id) const {
  const Part* part = find(id);
  return part != nullptr && part->draft->changes_anything();
}

void Participant::keep(const Id& id) {
  const auto found = parts_.find(id);
  if (found == parts_.end()) return;
  found->second->draft->keep();
  parts_.erase(found);
}

}  // namespace picket::node::txn
