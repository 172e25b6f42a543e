#include "node/store/digest.hpp"

#include <algorithm>
#include <bit>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "node/store/types/bloom.hpp"
#include "node/store/types/hash.hpp"
#include "node/store/types/hyperloglog.hpp"
#include "node/store/types/list.hpp"
#include "node/store/types/set.hpp"
#include "node/store/types/sorted_set.hpp"
#include "node/store/types/stream.hpp"

namespace picket::node {
namespace {

using NextPlace = std::optional<DigestPlace>;

constexpr size_t kBytesInOneStep = 512;

bool is_counter(std::string_view string) {
  return string.starts_with("HYLL") && hll::check(string).ok();
}

/// A HyperLogLog counts by its registers: when it turns dense depends on each node's settings.
void digest_counter(std::string_view counter, Digest& digest) {
  constexpr uint64_t kDecodingWork = 200;
  hll::Registers registers{};
  hll::merge_into(registers, counter);
  digest.charge(kDecodingWork);
  digest.add(std::string_view{reinterpret_cast<const char*>(registers.data()), registers.size()},
             hll::cached_count(counter).value_or(-1));
}

NextPlace digest_bytes(std::string_view bytes, DigestPlace at, Digest& digest) {
  constexpr size_t kPiece = 16 << 10;
  while (at.index < bytes.size()) {
    const bool more = digest.add(at.section, at.index, bytes.substr(at.index, kPiece));
    at.index += kPiece;
    if (!more) return at;
  }
  return std::nullopt;
}

NextPlace digest_string(std::string_view string, const DigestPlace& from, Digest& digest) {
  if (!is_counter(string)) return digest_bytes(string, from, digest);
  digest_counter(string, digest);
  return std::nullopt;
}

NextPlace digest_list(const List& list, DigestPlace at, Digest& digest) {
  list.walk(at.index, Direction::Forward,
            [&](std::string_view element) { return digest.add(at.index++, element); });
  return at.index < list.size() ? NextPlace{at} : std::nullopt;
}

NextPlace digest_sorted_set(const SortedSet& set, DigestPlace at, Digest& digest) {
  constexpr size_t kBatch = 32;
  while (at.index < set.size()) {
    const size_t count = std::min(kBatch, set.size() - at.index);
    // Adding zero turns -0 into 0, as a packed set does.
    set.walk(at.index, count, Direction::Forward, [&](const Scored& scored) {
      digest.add(scored.member, std::bit_cast<uint64_t>(scored.score + 0.0));
    });
    at.index += count;
    if (digest.exhausted()) return at;
  }
  return std::nullopt;
}

void digest_member(std::string_view member, Digest& digest) {
  digest.name(member);
  digest.add(member);
}

void digest_member(const Hash::Field& field, Digest& digest) {
  digest.name(field.name);
  digest.add(field.name, field.value, field.deadline);
}

template <class Unordered>
NextPlace digest_unordered(const Unordered& value, DigestPlace at, Digest& digest) {
  do {
    at.index = value.scan(static_cast<TableCursor>(at.index),
                          [&](const auto& member) { digest_member(member, digest); });
  } while (at.index != 0 && !digest.exhausted());
  return at.index != 0 ? NextPlace{at} : std::nullopt;
}

NextPlace digest_bloom(const Bloom& bloom, DigestPlace at, Digest& digest) {
  for (; at.section < bloom.layers().size(); at = {.section = at.section + 1}) {
    const Bloom::Layer& layer = bloom.layers()[at.section];
    if (at.index == 0) digest.add(at.section, layer.capacity, layer.items, layer.hashes);
    if (NextPlace next = digest_bytes(layer.bits, at, digest)) return next;
  }
  return std::nullopt;
}

// A stream's section 0 is its entries. Each group then has two: its consumers, and what is pending.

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
    const bool more = digest.add(name, id.millis, id.sequence, delivery.owner->name, delivery.time,
                                 delivery.count);
    if (next != pending.end() && !more) {
      return DigestPlace{from.section, next->first.millis, next->first.sequence};
    }
  }
  return std::nullopt;
}

NextPlace digest_stream(const Stream& stream, DigestPlace at, Digest& digest) {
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
  return std::nullopt;
}

}  // namespace

Digest::Digest(std::string_view key, uint64_t budget) : budget_(budget), seed_(mix(0, key)) {}

uint64_t Digest::mix(uint64_t hash, std::string_view text) {
  // With a seed, XXH3 would derive a new secret for every long text.
  work_ += text.size() / kBytesInOneStep;
  return mix(hash, XXH3_64bits(text.data(), text.size()));
}

uint64_t Digest::mix(uint64_t hash, std::span<const std::string_view> texts) {
  work_ += texts.size() / 4;
  for (const std::string_view text : texts) hash = mix(hash, text);
  return hash;
}

uint64_t Digest::mix(uint64_t hash, uint64_t number) {
  const std::array<uint64_t, 2> both{hash, number};
  return XXH3_64bits(both.data(), sizeof both);
}

void digest_outline(const Entry& entry, Digest& digest) {
  const auto add = [&](const auto&... facts) {
    digest.add(type_name(entry.type()), entry.deadline(), facts...);
  };
  if (entry.type() == Type::String)
    return add(is_counter(entry.string()) ? 0 : entry.string().size());
  if (entry.type() == Type::Bloom) {
    return add(entry.as<Bloom>().expansion(), entry.as<Bloom>().layers().size());
  }
  if (entry.type() != Type::Stream) return add(entry.object()->size());
  const auto& stream = entry.as<Stream>();
  const auto& [last, deleted, added] = stream.history();
  add(stream.length(), stream.groups().size(), last.millis, last.sequence, deleted.millis,
      deleted.sequence, added);
}

NextPlace digest_elements(const Entry& entry, const DigestPlace& from, Digest& digest) {
  switch (entry.type()) {
    case Type::String:
      return digest_string(entry.string(), from, digest);
    case Type::List:
      return digest_list(entry.as<List>(), from, digest);
    case Type::Set:
      return digest_unordered(entry.as<Set>(), from, digest);
    case Type::SortedSet:
      return digest_sorted_set(entry.as<SortedSet>(), from, digest);
    case Type::Hash:
      return digest_unordered(entry.as<Hash>(), from, digest);
    case Type::Stream:
      return digest_stream(entry.as<Stream>(), from, digest);
    case Type::Bloom:
      return digest_bloom(entry.as<Bloom>(), from, digest);
  }
  __builtin_unreachable();
}

void digest_members(const Entry& entry, std::span<const std::string> members, Digest& digest) {
  for (const std::string_view member : members) {
    if (entry.type() == Type::Set && entry.as<Set>().contains(member))
      digest_member(member, digest);
    if (entry.type() != Type::Hash) continue;
    if (const auto field = entry.as<Hash>().find(member)) digest_member(*field, digest);
  }
}

Digest digest_of(const Entry& entry, uint64_t budget) {
  Digest digest{entry.key(), budget};
  digest_outline(entry, digest);
  if (!digest.exhausted()) digest_elements(entry, {}, digest);
  return digest;
}

}  // namespace picket::node
