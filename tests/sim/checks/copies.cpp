#include "tests/sim/checks/copies.hpp"

#include <algorithm>

#include "common/topology/holdings.hpp"
#include "node/engine/engine.hpp"
#include "node/persist/dump.hpp"
#include "node/store/types/hash.hpp"
#include "node/store/types/list.hpp"
#include "node/store/types/set.hpp"
#include "node/store/types/sorted_set.hpp"
#include "node/store/types/stream.hpp"

namespace picket::sim {
namespace {

/// Of a collection of tuples, whatever their order. The product's audit has a digest of its own,
/// which this must not trust.
class Digest {
 public:
  template <class... Parts>
  void add(const Parts&... parts) {
    uint64_t tuple = 0;
    ((tuple = Random{tuple ^ std::hash<Parts>{}(parts)}.next()), ...);
    sum_ += tuple;
  }
  bool operator==(const Digest&) const = default;
  [[nodiscard]] uint64_t sum() const { return sum_; }

 private:
  uint64_t sum_ = 0;
};

/// Copies need not agree on when a consumer was last seen.
void add_stream(Digest& digest, const node::Stream& stream) {
  const node::Stream::History& history = stream.history();
  digest.add(history.last_id.millis, history.last_id.sequence, history.entries_added);
  stream.ascend({}, history.last_id, [&](node::StreamId id, Args fields) {
    for (size_t index = 0; index < fields.size(); ++index) {
      digest.add(id.millis, id.sequence, index, fields[index]);
    }
    return true;
  });
  const node::Producers& producers = stream.producers();
  digest.add(producers.limits.seconds, producers.limits.requests, producers.added,
             producers.repeats);
  for (const auto& [name, producer] : producers.all()) {
    for (const auto& [id, request] : producer.by_age)
      digest.add(name, request, id.millis, id.sequence);
  }
  for (const auto& [name, group] : stream.groups()) {
    digest.add(name, group.last_delivered.millis, group.last_delivered.sequence,
               group.entries_read);
    for (const auto& consumer : group.consumers()) digest.add(name, consumer.first);
    for (const auto& [id, delivery] : group.pending()) {
      digest.add(name, id.millis, id.sequence, delivery.is_released(), delivery.owner_name(),
                 delivery.count, delivery.shown_time());
    }
  }
}

Digest digest_of(const node::Entry& entry) {
  using node::Type;
  Digest digest;
  digest.add(entry.type(), entry.deadline());
  if (entry.type() == Type::String) {
    digest.add(entry.string());
  } else if (entry.type() == Type::List) {
    size_t index = 0;
    entry.as<node::List>().walk(0, node::Direction::Forward, [&](std::string_view element) {
      digest.add(index++, element);
      return true;
    });
  } else if (entry.type() == Type::Set) {
    entry.as<node::Set>().for_each([&](std::string_view member) { digest.add(member); });
  } else if (entry.type() == Type::SortedSet) {
    entry.as<node::SortedSet>().for_each([&](const auto& it) { digest.add(it.member, it.score); });
  } else if (entry.type() == Type::Hash) {
    entry.as<node::Hash>().for_each(
        [&](const auto& field) { digest.add(field.name, field.value, field.deadline); });
  } else if (entry.type() == Type::Stream) {
    add_stream(digest, entry.as<node::Stream>());
  } else {
    digest.add(node::dump_value(entry, false));
  }
  return digest;
}

std::string shown(const node::Entry* entry) {
  if (entry == nullptr) return "nothing";
  return fmt::format("{} until {}", quote(node::dump_value(*entry, false).substr(0, 600)),
                     entry->deadline());
}

/// Of the key, of a field, or of a request that a stream remembers.
UnixMillis first_deadline_of(const node::Entry& entry) {
  UnixMillis of_part = node::kNever;
  if (entry.type() == node::Type::Hash) of_part = entry.object()->next_field_deadline();
  if (entry.type() == node::Type::Stream && entry.as<node::Stream>().producers().size() > 0) {
    const node::Producers& producers = entry.as<node::Stream>().producers();
    of_part = static_cast<UnixMillis>(producers.by_oldest().begin()->first.millis +
                                      1000 * producers.limits.seconds);
  }
  return std::min(entry.deadline(), of_part);
}

void for_each_entry(Node& holder, FunctionRef<void(int db, const node::Entry&)> visit) {
  holder.with_engine([&](node::Engine& engine) {
    for (int db = 0; db < engine.keyspace().databases_in_use(); ++db) {
      const node::Dataset* data = engine.keyspace().db(db).dataset();
      if (data == nullptr) continue;
      node::Cursor cursor = 0;
      do {
        cursor = data->scan(cursor, [&](const node::Entry& entry) { visit(db, entry); });
      } while (cursor != 0);
    }
  });
}

}  // namespace

std::string find_difference(Node& first, Node& second) {
  // An entry of each, by database and key.
  std::map<std::pair<int, std::string_view>, std::array<const node::Entry*, 2>> pairs;
  for_each_entry(first, [&](int db, const auto& entry) { pairs[{db, entry.key()}][0] = &entry; });
  for_each_entry(second, [&](int db, const auto& entry) { pairs[{db, entry.key()}][1] = &entry; });

  for (const auto& [name, entries] : pairs) {
    const auto [one, other] = entries;
    if (one != nullptr && other != nullptr && digest_of(*one) == digest_of(*other)) continue;
    return fmt::format("copies differ in key {} of database {}: node {} has {}, and node {} has {}",
                       name.second, name.first, first.port, shown(one), second.port, shown(other));
  }
  return {};
}

void Contents::add(int db, const node::Entry& entry) {
  values_[{db, std::string{entry.key()}}] = {digest_of(entry).sum(), first_deadline_of(entry),
                                             shown(&entry)};
}

void Contents::add(Node& holder) {
  for_each_entry(holder, [this](int db, const node::Entry& entry) { add(db, entry); });
}

std::string Contents::difference_from(const Contents& expected, UnixMillis now) const {
  std::map<std::pair<int, std::string>, std::array<std::optional<Value>, 2>> pairs;
  for (const auto& [name, value] : values_) pairs[name][0] = value;
  for (const auto& [name, value] : expected.values_) pairs[name][1] = value;
  for (const auto& [name, both] : pairs) {
    const auto& [own, other] = both;
    if (own && other && own->digest == other->digest) continue;
    if ((own && own->first_deadline <= now) || (other && other->first_deadline <= now)) continue;
    return fmt::format("has in key {} of database {} {}, not {}", name.second, name.first,
                       own ? own->shown : "nothing", other ? other->shown : "nothing");
  }
  return {};
}

bool has_leftovers(Node& node, const topology::Shard& shard) {
  const topology::Holdings owned = holdings_of(shard);
  bool found = false;
  for_each_entry(node, [&](int db, const node::Entry& entry) {
    found |= !contains(owned, db, slot_of(entry.key()));
  });
  return found;
}

}  // namespace picket::sim
