#include "node/store/types/producers.hpp"

#include <algorithm>
#include <bit>

#include "common/base/buffer.hpp"
#include "common/base/hash.hpp"
#include "node/rdb/bytes.hpp"

namespace picket::node {

std::string Producers::name_for_content(Args fields) {
  std::array<uint64_t, 2> sum{};
  std::array<uint64_t, 2> parity{};
  Buffer bytes;
  for (size_t i = 0; i + 1 < fields.size(); i += 2) {
    bytes.append(fields[i]);
    append_number(bytes, uint64_t{fields[i].size()});
    bytes.append(fields[i + 1]);
    const auto [low, high] = xxh3_128(bytes.view());
    sum = {sum[0] + low, sum[1] + high};
    parity = {parity[0] ^ low, parity[1] ^ high};
    bytes.clear();
  }
  append_number(bytes, sum[0] ^ std::rotl(parity[1], 1));
  append_number(bytes, sum[1] ^ std::rotl(parity[0], 1));
  return std::string{bytes.view()};
}

size_t Producers::memory_usage() const {
  constexpr size_t kTreeNode = 32;
  constexpr size_t kNamedId = kTreeNode + sizeof(ByAge::value_type);
  return producers_.size() * (kTreeNode + sizeof(ByName::value_type) + kNamedId) +
         2 * (size_ * kNamedId + request_bytes_);
}

StreamId Producers::horizon(UnixMillis now) const {
  const UnixMillis oldest = now - static_cast<UnixMillis>(limits.seconds) * 1000 + 1;
  return {static_cast<uint64_t>(std::max<UnixMillis>(oldest, 0)), 0};
}

std::optional<StreamId> Producers::find(std::string_view producer, std::string_view request,
                                        StreamId horizon) const {
  const auto named = producers_.find(producer);
  if (named == producers_.end()) return std::nullopt;
  const auto found = named->second.entries.find(request);
  if (found == named->second.entries.end() || found->second < horizon) return std::nullopt;
  return found->second;
}

void Producers::record(std::string_view name, std::string_view request, StreamId id) {
  auto& [own_name, producer] = *producers_.try_emplace(std::string{name}).first;
  if (!producer.by_age.empty()) by_oldest_.erase({producer.by_age.begin()->first, own_name});
  if (const auto old = producer.entries.find(request); old != producer.entries.end()) {
    drop(producer, producer.by_age.find({old->second, old->first}));
  }
  producer.entries.emplace(request, id);
  producer.by_age.emplace(id, request);
  ++size_;
  request_bytes_ += request.size();
  ++added;
  while (producer.by_age.size() > limits.requests) drop(producer, producer.by_age.begin());
  by_oldest_.emplace(producer.by_age.begin()->first, own_name);
}

void Producers::forget_before(StreamId bound) {
  while (!by_oldest_.empty() && by_oldest_.begin()->first < bound) {
    const auto named = producers_.find(by_oldest_.begin()->second);
    by_oldest_.erase(by_oldest_.begin());
    ByAge& requests = named->second.by_age;
    while (!requests.empty() && requests.begin()->first < bound)
      drop(named->second, requests.begin());
    if (requests.empty()) {
      producers_.erase(named);
    } else {
      by_oldest_.emplace(requests.begin()->first, named->first);
    }
  }
}

void Producers::forget_all() {
  producers_.clear();
  by_oldest_.clear();
  size_ = request_bytes_ = 0;
}

void Producers::drop(Producer& producer, ByAge::iterator request) {
  --size_;
  request_bytes_ -= request->second.size();
  producer.entries.erase(request->second);
  producer.by_age.erase(request);
}

}  // namespace picket::node
