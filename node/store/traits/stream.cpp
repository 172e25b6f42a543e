#include "node/store/traits.hpp"
#include "node/store/traits/stream_reader.hpp"
#include "node/store/traits/stream_writer.hpp"

namespace picket::node {
namespace {

rdb::Tag stream_tag(const Entry& entry, const Saving& saving) {
  using enum rdb::Tag;
  if (!saving.active_times) return StreamWithHistory;
  return entry.as<node::Stream>().has_redis8_state() ? StreamWithReleased : StreamWithActiveTimes;
}

void save_stream_aux(const Entry& entry, rdb::Output& out) {
  const std::string rest = rdb::beyond_shared_form(entry.as<Stream>());
  if (!rest.empty()) out.aux(rdb::kActiveTimesAux, rest);
}

bool save_stream(const Entry& entry, Saving& saving, rdb::Output& out) {
  if (saving.begins()) {
    saving.place.emplace<rdb::StreamWriter>(entry.as<Stream>(), stream_tag(entry, saving));
  }
  return std::any_cast<rdb::StreamWriter&>(saving.place).step(out);
}

bool is_stream_form(Form form) {
  using enum rdb::Tag;
  return form.is_one_of(
      {Stream, StreamWithHistory, StreamWithActiveTimes, StreamWithProducers, StreamWithReleased});
}

Result<EntryPtr> load_stream(Loading& from) {
  const auto stream = TRY(rdb::read_stream(from.in, from.tag, from.active_times));
  return from.entry_for(std::move(*stream));
}

bool same_stream_entries(const Stream& first, const Stream& second) {
  bool same = first.length() == second.length();
  first.ascend({}, StreamId::max(), [&](StreamId id, Args fields) {
    bool found = false;
    second.ascend(id, id, [&](StreamId /*id*/, Args others) {
      found = std::ranges::equal(fields, others);
      return false;
    });
    same = same && found;
    return same;
  });
  return same;
}

/// Whether two ordered maps have the same keys, and values that `same` accepts.
template <class Map>
bool same_maps(const Map& first, const Map& second, auto same) {
  return std::ranges::equal(first, second, [&](const auto& one, const auto& other) {
    return one.first == other.first && same(one.second, other.second);
  });
}

bool same_progress(const ConsumerGroup& first, const ConsumerGroup& second) {
  return first.last_delivered == second.last_delivered &&
         same_maps(first.pending(), second.pending(),
                   [](auto& one, auto& other) { return one.owner_name() == other.owner_name(); });
}

bool same_bookkeeping(const ConsumerGroup& first, const ConsumerGroup& second) {
  return same_maps(first.consumers(), second.consumers(), [](auto&, auto&) { return true; }) &&
         same_maps(first.pending(), second.pending(),
                   [](auto& one, auto& other) { return one.count == other.count; });
}

Difference compare_streams(const Entry& first_entry, const Entry& second_entry, UnixMillis) {
  const auto& first = first_entry.as<Stream>();
  const auto& second = second_entry.as<Stream>();
  const Stream::History& one = first.history();
  const Stream::History& other = second.history();
  if (one.last_id != other.last_id || !same_stream_entries(first, second) ||
      !same_maps(first.groups(), second.groups(), same_progress)) {
    return Difference::Value;
  }
  const bool same = one.entries_added == other.entries_added &&
                    one.max_deleted_id == other.max_deleted_id &&
                    first.producers().limits == second.producers().limits &&
                    first.producers().all() == second.producers().all() &&
                    same_maps(first.groups(), second.groups(), same_bookkeeping);
  return same ? Difference::None : Difference::Bookkeeping;
}

void outline_stream(const Entry& entry, Digest& digest) {
  const auto& stream = entry.as<Stream>();
  const auto& [last, deleted, added] = stream.history();
  add_outline(entry, digest, stream.length(), stream.groups().size(), last.millis, last.sequence,
              deleted.millis, deleted.sequence, added);
  if (const Producers& producers = stream.producers(); !producers.is_unused()) {
    digest.add(producers.limits.seconds, producers.limits.requests, producers.size(),
               producers.added, producers.repeats);
  }
}

// A stream's section 0 is its entries. Each group then has two: its consumers, and what is pending.
// The last is its producers, if it has any.

NextPlace digest_entries(const Stream& stream, const DigestPlace& from, Digest& digest) {
  NextPlace next;
  bool more = true;
  stream.ascend({from.index, from.subindex}, StreamId::max(), [&](StreamId id, Args fields) {
    if (!more) next = {.index = id.millis, .subindex = id.sequence};
    more = more && digest.add(id.millis, id.sequence, fields);
    return !next;
  });
  return next;
}

/// When a consumer was last seen is left out: an attempt to read that finds nothing is no write.
NextPlace digest_consumers(std::string_view name, const ConsumerGroup& group,
                           const DigestPlace& from, Digest& digest) {
  digest.add(name, group.last_delivered.millis, group.last_delivered.sequence,
             group.entries_read.value_or(-1), group.pending().size());
  const ConsumerGroup::Consumers& consumers = group.consumers();
  for (auto consumer = consumers.lower_bound(from.name); consumer != consumers.end();) {
    const bool more = digest.add(name, consumer->first);
    if (++consumer != consumers.end() && !more) {
      return DigestPlace{.section = from.section, .name = consumer->first};
    }
  }
  return std::nullopt;
}

NextPlace digest_pending(std::string_view name, const ConsumerGroup& group, const DigestPlace& from,
                         Digest& digest) {
  const ConsumerGroup::Deliveries& pending = group.pending();
  for (auto next = pending.lower_bound({from.index, from.subindex}); next != pending.end();) {
    const auto& [id, delivery] = *next++;
    const bool more = digest.add(name, id.millis, id.sequence, delivery.owner_name(),
                                 delivery.shown_time(), delivery.count);
    if (next != pending.end() && !more) {
      return DigestPlace{from.section, next->first.millis, next->first.sequence};
    }
  }
  return std::nullopt;
}

NextPlace digest_producers(const Producers::ByName& producers, const DigestPlace& from,
                           Digest& digest) {
  for (auto next = producers.lower_bound(from.name); next != producers.end();) {
    for (const auto& [id, request] : next->second.by_age) {
      digest.add(next->first, request, id.millis, id.sequence);
    }
    if (++next != producers.end() && digest.exhausted()) {
      return DigestPlace{.section = from.section, .name = next->first};
    }
  }
  return std::nullopt;
}

NextPlace digest_stream(const Entry& entry, DigestPlace at, Digest& digest) {
  const auto& stream = entry.as<Stream>();
  const uint64_t first = at.section;
  if (at.section == 0) {
    if (NextPlace next = digest_entries(stream, at, digest)) return next;
    at = {.section = 1};
  }
  uint64_t section = 1;
  for (const auto& [name, group] : stream.groups()) {
    for (const auto digest_section : {digest_consumers, digest_pending}) {
      if (section++ < at.section) continue;
      if (at.section > first && digest.exhausted()) return at;
      if (NextPlace next = digest_section(name, group, at, digest)) return next;
      at = {.section = section};
    }
  }
  const Producers::ByName& producers = stream.producers().all();
  if (producers.empty() || at.section != section) return std::nullopt;
  if (at.section > first && digest.exhausted()) return at;
  return digest_producers(producers, at, digest);
}

}  // namespace

constinit const TypeTraits traits::kStream{
    .name = "stream",
    .tag = stream_tag,
    .save_aux = save_stream_aux,
    .save = save_stream,
    .loads = is_stream_form,
    .load = load_stream,
    .outline = outline_stream,
    .digest = digest_stream,
    .digest_member = nullptr,
    .compare = compare_streams,
    .in_parts = nullptr,
};

}  // namespace picket::node
