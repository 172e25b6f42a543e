#include "node/audit/survey.hpp"

namespace picket::node::audit {
namespace {

/// An outline and one element.
constexpr uint64_t kLeastWorkForKey = 2;
/// Copying a name and looking it up costs about as much again.
constexpr uint64_t kWorkForName = 2;

/// No fewer than a walk through the value meets.
uint64_t most_elements(const Entry& entry) {
  const Object* object = entry.object();
  return (object != nullptr ? object->size() : 0) + entry.memory_usage() / 64;
}

}  // namespace

Survey Survey::of_names_from(const Probe& probe) {
  Survey survey{Detail::Names};
  survey.db_ = static_cast<int>(probe.db);
  survey.slot_ = probe.first_slot;
  return survey;
}

Probe Survey::next(const Copy& copy) {
  INVARIANT(!done());
  const Dataset& data = copy.data(db_);
  Probe probe{.db = static_cast<uint64_t>(db_), .first_slot = slot_, .end_slot = slot_};
  work_ = 0;
  if (!large_.empty()) {
    while (!large_.empty() && budget_left() > 0) add_part_of_value(data, probe);
  } else {
    if (cursor_ == 0) add_whole_slots(data, probe);
    if (probe.end_slot == probe.first_slot) add_part_of_slot(data.slot(slot_), probe);
  }
  if (slot_ == kSlotCount && large_.empty()) {
    slot_ = 0;
    done_ = ++db_ >= std::max(copy.keyspace.databases_in_use(), kUsualDatabaseCount);
    if (done_) probe.libraries = {copy.digest_libraries()};
  }
  return probe;
}

void Survey::add_whole_slots(const Dataset& data, Probe& probe) {
  const bool named = detail_ == Detail::Names;
  probe.rest = named ? Probe::None : Probe::Summed;
  for (slot_ = data.next_occupied(slot_); slot_ < kSlotCount;
       slot_ = data.next_occupied(slot_ + 1)) {
    const Table<Entry>& slot = data.slot(slot_);
    if (slot.size() * (kLeastWorkForKey + (named ? kWorkForName : 0)) >= budget_left()) break;
    ++work_;
    probe.key_count += slot.size();
    slot.for_each([&](const Entry* entry) { add_key(*entry, probe); });
  }
  probe.end_slot = slot_;
}

void Survey::add_part_of_slot(const Table<Entry>& slot, Probe& probe) {
  probe.rest = Probe::Unknown;
  probe.end_slot = slot_ + 1;
  probe.key_count = slot.size();
  do {
    cursor_ = slot.scan(cursor_, [&](const Entry* entry) { add_key(*entry, probe); });
  } while (cursor_ != 0 && budget_left() > 0);
  if (cursor_ == 0) ++slot_;
}

void Survey::add_key(const Entry& entry, Probe& probe) {
  ++keys_seen_;
  const uint64_t budget = std::max(budget_left(), kLeastWorkForKey);
  if (entry.object() == nullptr || entry.object()->size() < budget) {
    const Digest whole = digest_of(entry, budget);
    work_ += whole.work();
    if (!whole.exhausted() && probe.rest == Probe::Summed) {
      probe.sum += whole.sum();
      return;
    }
    if (!whole.exhausted()) {
      work_ += kWorkForName;
      probe.keys.push_back({std::string{entry.key()}, whole.sum()});
      return;
    }
  }
  Digest outline{entry.key()};
  digest_outline(entry, outline);
  work_ += outline.work() + kWorkForName;
  probe.keys.push_back({std::string{entry.key()}, outline.sum(), {Part{}}});
  large_.push_back({std::string{entry.key()}, {}, 2 * most_elements(entry)});
}

void Survey::add_part_of_value(const Dataset& data, Probe& probe) {
  Large& large = large_.front();
  work_ += kWorkForName;
  if (const Entry* entry = data.find(Key::of(large.key))) {
    // Half, since members are named and looked up as well.
    Part part{.from = large.place, .budget = budget_left() / 2 + 1};
    Digest digest{large.key, part.budget};
    digest.collect_members(part.members);
    digest_outline(*entry, digest);
    std::optional<DigestPlace> next = digest_elements(*entry, part.from, digest);
    work_ += 2 * digest.work();
    // A stretch of empty buckets is no stretch at all on a replica.
    if (part.members.empty() && digest.elements() == 1) part.budget = 0;
    probe.keys.push_back({large.key, digest.sum(), {std::move(part)}});
    if (next && digest.elements() < large.elements_left) {
      large.place = std::move(*next);
      large.elements_left -= digest.elements();
      return;
    }
  }
  large_.pop_front();
}

}  // namespace picket::node::audit
