#include "node/persist/rdb/value_reader.hpp"

#include <cmath>

#include "node/persist/rdb/stream_reader.hpp"
#include "node/store/types/bloom.hpp"
#include "node/store/types/hash.hpp"
#include "node/store/types/list.hpp"
#include "node/store/types/set.hpp"
#include "node/store/types/sorted_set.hpp"

namespace picket::node::rdb {
namespace {

/// Redis keeps a field's deadline in 48 bits.
constexpr uint64_t kLatestFieldDeadline = (uint64_t{1} << 48) - 1;

std::string module_name(uint64_t id) {
  std::string name;
  for (int shift = 58; shift >= 10; shift -= 6) name += kModuleLetters[id >> shift & 63];
  return name;
}

Status add_member(SortedSet& set, std::string_view member, std::optional<double> score,
                  const ContainerLimits& limits) {
  if (!score || std::isnan(*score)) return fail("a score is not a number");
  if (!set.set(member, *score, limits)) return fail("a sorted set has a member twice");
  return {};
}

}  // namespace

Result<EntryPtr> ValueReader::read(Tag tag, std::string_view key, UnixMillis deadline,
                                   std::string_view active_times) {
  if (tag == Tag::String) return Entry::make(key, TRY(in_.string(first_)), deadline);
  const Value value = TRY(read_object(tag, active_times));
  if (value->vanishes_when_empty() && value->size() == 0) return nullptr;
  return Entry::make(key, std::move(*value), deadline);
}

Result<ValueReader::Value> ValueReader::read_object(Tag tag, std::string_view active_times) {
  const bool foreign_number = version_ == kValkeyVersion ? tag > Tag::ValkeyHashWithDeadlines
                                                         : tag == Tag::ValkeyHashWithDeadlines;
  if (!foreign_number) {
    switch (tag) {
      case Tag::List:
      case Tag::ListZiplist:
      case Tag::ListOfZiplists:
      case Tag::ListOfListpacks:
        return read_list(tag);
      case Tag::Set:
      case Tag::SetIntset:
      case Tag::SetListpack:
        return read_set(tag);
      case Tag::SortedSet:
      case Tag::SortedSetWithTextScores:
        return read_sorted_set(tag);
      case Tag::SortedSetZiplist:
        return read_packed_sorted_set(Packing::Ziplist);
      case Tag::SortedSetListpack:
        return read_packed_sorted_set(Packing::Listpack);
      case Tag::Hash:
      case Tag::HashWithDeadlines:
      case Tag::ValkeyHashWithDeadlines:
        return read_hash(tag);
      case Tag::HashZipmap:
        return read_packed_hash(Packing::Zipmap, 2);
      case Tag::HashZiplist:
        return read_packed_hash(Packing::Ziplist, 2);
      case Tag::HashListpack:
        return read_packed_hash(Packing::Listpack, 2);
      case Tag::HashListpackWithDeadlines:
        TRY(in_.fixed<UnixMillis>());  // The earliest.
        return read_packed_hash(Packing::Listpack, 3);
      case Tag::Stream:
      case Tag::StreamWithHistory:
      case Tag::StreamWithActiveTimes:
      case Tag::StreamWithProducers:
      case Tag::StreamWithReleased:
        return TRY(read_stream(in_, tag, active_times));
      case Tag::Module:
        return read_module();
      case Tag::Array:
        return fail("Picket does not support its type, array");
      default:
        break;
    }
  }
  return fail("Picket does not support its type, number {}", static_cast<int>(tag));
}

Result<Args> ValueReader::unpack(Packing packing, size_t stride) {
  TRY(unpacked_.read(packing, TRY(in_.string(first_))));
  if (unpacked_.elements().size() % stride != 0) return fail("a packed value lacks an element");
  return unpacked_.elements();
}

Result<ValueReader::Value> ValueReader::read_list(Tag tag) {
  constexpr uint64_t kPlainNode = 1;
  constexpr uint64_t kPackedNode = 2;
  const Packing packing = tag == Tag::ListOfListpacks ? Packing::Listpack : Packing::Ziplist;
  auto list = std::make_unique<List>();
  for (uint64_t left = tag == Tag::ListZiplist ? 1 : TRY(in_.length()); left > 0; --left) {
    uint64_t node = tag == Tag::List ? kPlainNode : kPackedNode;
    if (tag == Tag::ListOfListpacks) node = TRY(in_.length());
    if (node == kPlainNode) {
      list->push(End::Back, TRY(in_.string(first_)), limits_);
    } else if (node == kPackedNode) {
      for (const std::string_view element : TRY(unpack(packing))) {
        list->push(End::Back, element, limits_);
      }
    } else {
      return fail("a list has a node of an unknown kind");
    }
  }
  return list;
}

Result<ValueReader::Value> ValueReader::read_set(Tag tag) {
  const bool packed = tag != Tag::Set;
  Args members;
  if (packed) members = TRY(unpack(tag == Tag::SetIntset ? Packing::Intset : Packing::Listpack));
  const uint64_t count = packed ? members.size() : TRY(in_.length());
  auto set = std::make_unique<Set>();
  set->reserve(count, limits_);
  for (uint64_t i = 0; i < count; ++i) {
    const std::string_view member = packed ? members[i] : TRY(in_.string(first_));
    if (!set->add(member, limits_)) return fail("a set has a member twice");
  }
  return set;
}

Result<ValueReader::Value> ValueReader::read_sorted_set(Tag tag) {
  const uint64_t count = TRY(in_.length());
  auto set = std::make_unique<SortedSet>();
  set->reserve(count, limits_);
  for (uint64_t i = 0; i < count; ++i) {
    const std::string_view member = TRY(in_.string(first_));
    const double score = TRY(tag == Tag::SortedSet ? in_.fixed<double>() : read_text_score());
    TRY(add_member(*set, member, score, limits_));
  }
  return set;
}

Result<double> ValueReader::read_text_score() {
  const auto length = TRY(in_.fixed<uint8_t>());
  if (length == 255) return -HUGE_VAL;
  if (length == 254) return HUGE_VAL;
  if (length == 253) return NAN;
  return to_double(TRY(in_.raw(length))).value_or(NAN);
}

Result<ValueReader::Value> ValueReader::read_packed_sorted_set(Packing packing) {
  const Args elements = TRY(unpack(packing, 2));
  auto set = std::make_unique<SortedSet>();
  set->reserve(elements.size() / 2, limits_);
  for (size_t end = elements.size(); end > 0; end -= 2) {
    TRY(add_member(*set, elements[end - 2], to_double(elements[end - 1]), limits_));
  }
  return set;
}

Result<ValueReader::Value> ValueReader::read_hash(Tag tag) {
  const uint64_t earliest = tag == Tag::HashWithDeadlines ? TRY(in_.fixed<uint64_t>()) : 0;
  const uint64_t count = TRY(in_.length());
  auto hash = std::make_unique<Hash>();
  hash->reserve(count, limits_);
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t distance = tag == Tag::HashWithDeadlines ? TRY(in_.length()) : 0;
    auto deadline = distance == 0 ? kNever : static_cast<UnixMillis>(earliest + distance - 1);
    const std::string_view name = TRY(in_.string(first_));
    const std::string_view value = TRY(in_.string(second_));
    if (tag == Tag::ValkeyHashWithDeadlines) {
      deadline = TRY(in_.fixed<UnixMillis>());
      deadline = deadline == -1 ? kNever : std::min<UnixMillis>(deadline, kLatestFieldDeadline);
    }
    TRY(add_field(*hash, name, value, deadline));
  }
  return hash;
}

Result<ValueReader::Value> ValueReader::read_packed_hash(Packing packing, size_t stride) {
  const Args elements = TRY(unpack(packing, stride));
  auto hash = std::make_unique<Hash>();
  hash->reserve(elements.size() / stride, limits_);
  for (size_t i = 0; i < elements.size(); i += stride) {
    const UnixMillis deadline = stride == 3 ? to_integer(elements[i + 2]).value_or(-1) : 0;
    TRY(add_field(*hash, elements[i], elements[i + 1], deadline == 0 ? kNever : deadline));
  }
  return hash;
}

Status ValueReader::add_field(Hash& hash, std::string_view name, std::string_view value,
                              UnixMillis deadline) {
  if (deadline != kNever && static_cast<uint64_t>(deadline) > kLatestFieldDeadline) {
    return fail("a field's deadline is out of range");
  }
  if (!hash.set({name, value, deadline}, limits_)) return fail("a hash has a field twice");
  return {};
}

Result<ValueReader::Value> ValueReader::read_module() {
  const uint64_t id = TRY(in_.length());
  if (id != kBloomModule) {
    return fail("Picket does not support its type, {}, which a module defines", module_name(id));
  }
  const uint64_t expansion = TRY(read_module_number());
  const uint64_t count = TRY(read_module_number());
  if (count > Bloom::kMaxLayers) return fail("a Bloom filter has too many layers");
  std::vector<Bloom::Layer> layers(count);
  for (Bloom::Layer& layer : layers) {
    layer.capacity = TRY(read_module_number());
    layer.items = TRY(read_module_number());
    layer.hashes = std::min<uint64_t>(TRY(read_module_number()), UINT32_MAX);
    TRY(expect(ModuleField::Double));
    layer.error_rate = TRY(in_.fixed<double>());
    TRY(expect(ModuleField::String));
    layer.bits = TRY(in_.string(first_));
  }
  TRY(expect(ModuleField::End));
  return TRY(Bloom::restore(std::min<uint64_t>(expansion, UINT32_MAX), std::move(layers)));
}

Result<uint64_t> ValueReader::read_module_number() {
  TRY(expect(ModuleField::Unsigned));
  return in_.length();
}

Status ValueReader::expect(ModuleField field) {
  if (TRY(in_.fixed<ModuleField>()) != field) return fail("a Bloom filter has an unexpected field");
  return {};
}

Result<std::string> ValueReader::skip_module_state() {
  const std::string name = module_name(TRY(in_.length()));
  while (true) {
    switch (TRY(in_.fixed<ModuleField>())) {
      case ModuleField::End:
        return name;
      case ModuleField::Signed:
      case ModuleField::Unsigned:
        TRY(in_.length());
        break;
      case ModuleField::Float:
        TRY(in_.fixed<float>());
        break;
      case ModuleField::Double:
        TRY(in_.fixed<double>());
        break;
      case ModuleField::String:
        TRY(in_.string(first_));
        break;
      default:
        return fail("the state of the module {} has an unknown field", name);
    }
  }
}

}  // namespace picket::node::rdb
