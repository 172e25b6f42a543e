#include "tests/unit/persist/values.hpp"

#include <set>

#include <fmt/format.h>

#include "node/store/types/array.hpp"
#include "node/store/types/bloom.hpp"
#include "node/store/types/count_min.hpp"
#include "node/store/types/cuckoo.hpp"
#include "node/store/types/hash.hpp"
#include "node/store/types/json/document.hpp"
#include "node/store/types/json/text.hpp"
#include "node/store/types/list.hpp"
#include "node/store/types/set.hpp"
#include "node/store/types/sorted_set.hpp"
#include "node/store/types/stream.hpp"
#include "node/store/types/t_digest.hpp"
#include "node/store/types/top_k.hpp"

namespace picket::node {
namespace {

std::string random_word(Random& random) {
  if (random.below(20) == 0) return std::string(random.below(300), 'x');
  return std::to_string(static_cast<int64_t>(random.next()) >> random.below(64));
}

void grow(Random& random, List& list) { list.push(End::Front, random_word(random), {}); }
void grow(Random& random, Set& set) { set.add(random_word(random), {}); }
void grow(Random& random, SortedSet& set) { set.set(random_word(random), random.fraction(), {}); }
void grow(Random& random, Bloom& bloom) { INVARIANT(bloom.add(random_word(random)).ok()); }
void grow(Random& random, Cuckoo& filter) { filter.add(random_word(random)); }
void grow(Random& random, CountMin& sketch) { sketch.add(random_word(random), random.below(99)); }
void grow(Random& random, TopK& list) { list.add(random_word(random), 1 + random.below(9)); }
void grow(Random& random, TDigest& digest) { digest.add(std::array{random.fraction()}); }
void grow(Random& random, json::Document& document) {
  const std::string text = fmt::format(R"({{"{}":[{},{},null]}})", random_word(random),
                                       random.next(), random.fraction());
  json::Value element = json::parse(text).take();
  document.insert(document.root(), document.root().size(), {&element, 1});
}
void grow(Random& random, LongString& string) {
  string.resize(string.view().size() + 1 + random.below(200));
  string.bytes()[random.below(string.view().size())] = 'x';
}

void grow(Random& random, SparseArray& array) {
  const uint64_t index = random.next() >> (1 + random.below(63));
  array.set(index, random_word(random));
  if (random.below(4) == 0) array.cursor = index + 1;
}

void grow(Random& random, Hash& hash) {
  const UnixMillis deadline = random.below(8) == 0 ? 5000 + random.below(1000) : kNever;
  hash.set({random_word(random), random_word(random), deadline}, {});
}

void grow(Random& random, Stream& stream) {
  const StreamId id{stream.history().last_id.millis + 1 + random.below(1000), random.next()};
  const std::string value = random_word(random);
  const std::array<std::string_view, 4> fields{"f", value, "g", ""};
  stream.append(id, Args{fields}.first(random.below(4) == 0 ? 4 : 2));
  if (random.below(2) == 0) {
    const std::string name = std::to_string(random.below(2));
    stream.add_group(name);
    ConsumerGroup& group = *stream.group(name);
    const std::string consumer = std::to_string(random.below(3));
    group.add_consumer(consumer, 77);
    group.consumer(consumer)->active_at = static_cast<UnixMillis>(random.below(50)) - 1;
    group.deliver(id, {group.consumer(consumer), 88, random.below(5)});
    group.last_delivered = id;
    if (random.below(8) == 0) group.release(id, random.below(5));
  }
  if (random.below(20) == 0)
    stream.producers().record(std::to_string(random.below(3)), id.text(), id);
  if (random.below(10) == 0) stream.erase(id);
}

template <class T>
EntryPtr filled(Random& random, std::string_view key, std::unique_ptr<T> value, size_t count) {
  for (size_t i = 0; i < count; ++i) grow(random, *value);
  const UnixMillis deadline = random.below(3) == 0 ? random.below(2000) : kNever;
  return Entry::make(key, std::move(*value), deadline);
}

void describe_stream(const Stream& stream, ConsumerTimes times, std::string& text) {
  stream.ascend({}, StreamId::max(), [&](StreamId id, Args fields) {
    text += fmt::format(" {} {}", id.text(), fmt::join(fields, " "));
    return true;
  });
  const Stream::History& history = stream.history();
  text += fmt::format(" last {} {} {}", history.last_id.text(), history.max_deleted_id.text(),
                      history.entries_added);
  if (!stream.producers().is_unused()) text += fmt::format(" added {}", stream.producers().added);
  for (const auto& [name, producer] : stream.producers().all()) {
    for (const auto& [id, request] : producer.by_age) {
      text += fmt::format(" {} {} {}", name, request, id.text());
    }
  }
  for (const auto& [name, group] : stream.groups()) {
    text += fmt::format(" group {} {} {}", name, group.last_delivered.text(),
                        group.entries_read.value_or(-1));
    for (const auto& [id, sent] : group.pending()) {
      text +=
          fmt::format(" {} {} {} {}", id.text(), sent.owner_name(), sent.shown_time(), sent.count);
    }
    for (const auto& [place, id] : group.released()) text += " released " + id.text();
    for (const auto& [who, consumer] : group.consumers()) {
      text += " " + who;
      if (times == ConsumerTimes::Told)
        text += fmt::format(" {} {}", consumer.seen_at, consumer.active_at);
    }
  }
}

template <class T>
std::unique_ptr<T> boxed(Result<T> made) {
  return std::make_unique<T>(made.take());
}

std::string described(const json::Document& document) {
  Buffer text;
  json::Printer{text}.print(document.root());
  return std::string{text.view()};
}

std::string described(const CuckooState& filter) {
  return fmt::format("{} {} {} {} {} {}", filter.bucket_size, filter.max_iterations,
                     filter.expansion, filter.items, filter.deletions,
                     fmt::join(filter.layers, " "));
}

std::string described(const CountMinState& sketch) {
  return fmt::format("{} {} {}", sketch.width, sketch.total, fmt::join(sketch.counters, " "));
}

std::string described(const TopKState& list) {
  std::string text = fmt::format("{} {} {}", list.width, list.decay, list.chance);
  for (const auto& it : list.buckets) text += fmt::format(" {}={}", it.fingerprint, it.count);
  for (const auto& it : list.leaders) text += fmt::format(" {}={}", it.item, it.count);
  return text;
}

std::string described(const TDigestState& digest) {
  std::string text =
      fmt::format("{} {} {} {}", digest.compression, digest.compressions, digest.min, digest.max);
  for (const auto& [mean, weight] : digest.centroids) text += fmt::format(" {}*{}", mean, weight);
  return text;
}

}  // namespace

EntryPtr random_entry(Random& random, std::string_view key, size_t most) {
  const size_t count = 1 + random.below(most);
  switch (random.below(14)) {
    case 0:
      return filled(random, key, std::make_unique<List>(), count);
    case 1:
      return filled(random, key, std::make_unique<Set>(), count);
    case 2:
      return filled(random, key, std::make_unique<SortedSet>(), count);
    case 3:
      return filled(random, key, std::make_unique<Hash>(), count);
    case 4:
      return filled(random, key, std::make_unique<Stream>(), count);
    case 5:
      return filled(random, key, Bloom::create({.capacity = most * 50}).take(), count);
    case 6:
      return filled(random, key, std::make_unique<LongString>(""), 2 * count);
    case 7:
      return filled(random, key, std::make_unique<json::Document>(json::Value::of_elements({})),
                    count / 4);
    case 8:
      return filled(random, key, boxed(Cuckoo::create({.buckets = 2, .expansion = 4})), count);
    case 9:
      return filled(random, key, boxed(CountMin::create(most, 3)), count);
    case 10:
      return filled(random, key, boxed(TopK::create(count / 8 + 1, {most, 2})), count);
    case 11:
      return filled(random, key, boxed(TDigest::restore({count / 8 + 1})), count);
    case 12:
      return filled(random, key, std::make_unique<SparseArray>(), count);
    default:
      return Entry::make(key, random_word(random));
  }
}

void edit_randomly(Random& random, Database& db, std::string_view key) {
  switch (db.peek(key)->type()) {
    case Type::String:
      return grow(random, **db.edit_string(key));
    case Type::List:
      return grow(random, **db.edit<List>(key));
    case Type::Set:
      return grow(random, **db.edit<Set>(key));
    case Type::SortedSet:
      return grow(random, **db.edit<SortedSet>(key));
    case Type::Hash:
      return grow(random, **db.edit<Hash>(key));
    case Type::Stream:
      return grow(random, **db.edit<Stream>(key));
    case Type::Bloom:
      return grow(random, **db.edit<Bloom>(key));
    case Type::Json:
      return grow(random, **db.edit<json::Document>(key));
    case Type::Cuckoo:
      return grow(random, **db.edit<Cuckoo>(key));
    case Type::CountMin:
      return grow(random, **db.edit<CountMin>(key));
    case Type::TopK:
      return grow(random, **db.edit<TopK>(key));
    case Type::TDigest:
      return grow(random, **db.edit<TDigest>(key));
    case Type::Array:
      return grow(random, **db.edit<SparseArray>(key));
  }
}

std::string describe(const Entry& entry, ConsumerTimes times) {
  std::string text{type_name(entry.type())};
  std::set<std::string> unordered;
  switch (entry.type()) {
    case Type::String:
      text += fmt::format(" {}", entry.string());
      break;
    case Type::List:
      entry.as<List>().walk(0, Direction::Forward, [&](std::string_view element) {
        text.append(" ").append(element);
        return true;
      });
      break;
    case Type::Set:
      entry.as<Set>().for_each([&](std::string_view member) { unordered.emplace(member); });
      break;
    case Type::SortedSet:
      entry.as<SortedSet>().for_each(
          [&](const Scored& item) { text += fmt::format(" {}={}", item.member, item.score); });
      break;
    case Type::Hash:
      entry.as<Hash>().for_each([&](const Hash::Field& field) {
        const std::string until =
            field.deadline == kNever ? "" : fmt::format("@{}", field.deadline);
        unordered.insert(fmt::format("{}={}{}", field.name, field.value, until));
      });
      break;
    case Type::Stream:
      describe_stream(entry.as<Stream>(), times, text);
      break;
    case Type::Array:
      text += fmt::format(" {}", entry.as<SparseArray>().cursor);
      entry.as<SparseArray>().walk(0, UINT64_MAX, [&](uint64_t index, std::string_view value) {
        text += fmt::format(" {}={}", index, value);
        return true;
      });
      break;
    case Type::Bloom:
      for (const Bloom::Layer& layer : entry.as<Bloom>().layers()) {
        text += fmt::format(" {} {} {} {} {}", layer.capacity, layer.items, layer.error_rate,
                            layer.hashes, layer.bits);
      }
      break;
    case Type::Json:
      text += " " + described(entry.as<json::Document>());
      break;
    case Type::Cuckoo:
      text += " " + described(entry.as<Cuckoo>().state());
      break;
    case Type::CountMin:
      text += " " + described(entry.as<CountMin>().state());
      break;
    case Type::TopK:
      text += " " + described(entry.as<TopK>().state());
      break;
    case Type::TDigest:
      text += " " + described(entry.as<TDigest>().state());
      break;
  }
  for (const std::string& element : unordered) text += " " + element;
  if (entry.has_deadline()) text += fmt::format(" until {}", entry.deadline());
  return text;
}

}  // namespace picket::node
