#include "node/store/types/stream_block.hpp"

#include <bit>

namespace picket::node {
namespace {

constexpr char kOwnNames = 0;
constexpr char kCommonNames = 1;

void put_number(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out.push_back(static_cast<char>(number | 0x80));
  out.push_back(static_cast<char>(number));
}

uint64_t take_number(std::string_view& rest) {
  uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(rest.front());
    rest.remove_prefix(1);
    number |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
}

std::string_view take_text(std::string_view& rest) {
  const size_t length = take_number(rest);
  const std::string_view text = rest.substr(0, length);
  rest.remove_prefix(length);
  return text;
}

/// The bytes that put_texts() writes.
size_t texts_size(Args words, size_t first, size_t step) {
  size_t bytes = 0;
  for (size_t i = first; i < words.size(); i += step) {
    bytes += (std::bit_width(words[i].size() | 1) + 6) / 7 + words[i].size();
  }
  return bytes;
}

void put_texts(std::string& out, Args words, size_t first, size_t step) {
  for (size_t i = first; i < words.size(); i += step) {
    put_number(out, words[i].size());
    out.append(words[i]);
  }
}

}  // namespace

StreamBlock::StreamBlock(StreamId id, Args fields) : base_millis_(id.millis) {
  put_number(bytes_, texts_size(fields, 0, 2));
  put_texts(bytes_, fields, 0, 2);
  append(id, fields);
}

void StreamBlock::append(StreamId id, Args fields) {
  const bool common = has_common_names(fields);
  const size_t first = common ? 1 : 0;
  const size_t step = common ? 2 : 1;
  put_number(bytes_, id.millis - base_millis_);
  put_number(bytes_, id.sequence);
  put_number(bytes_, 1 + texts_size(fields, first, step));
  bytes_.push_back(common ? kCommonNames : kOwnNames);
  put_texts(bytes_, fields, first, step);
  last_ = id;
  ++size_;
  ++appended_;
}

bool StreamBlock::ascend(StreamId first, StreamId last, VisitStreamEntry visit) const {
  std::vector<std::string_view> fields;
  for (std::string_view rest = entries(); !rest.empty();) {
    const Packed entry = take_entry(rest);
    if (entry.id < first) continue;
    if (entry.id > last) break;
    unpack(entry.body, fields);
    if (!visit(entry.id, fields)) return false;
  }
  return true;
}

bool StreamBlock::descend(StreamId first, StreamId last, VisitStreamEntry visit) const {
  std::vector<Packed> wanted;
  for (std::string_view rest = entries(); !rest.empty();) {
    const Packed entry = take_entry(rest);
    if (entry.id > last) break;
    if (entry.id >= first) wanted.push_back(entry);
  }
  std::vector<std::string_view> fields;
  for (; !wanted.empty(); wanted.pop_back()) {
    unpack(wanted.back().body, fields);
    if (!visit(wanted.back().id, fields)) return false;
  }
  return true;
}

StreamId StreamBlock::first_id() const {
  std::string_view rest = entries();
  return take_entry(rest).id;
}

bool StreamBlock::erase(StreamId id) {
  for (std::string_view rest = entries(); !rest.empty();) {
    const char* start = rest.data();
    if (take_entry(rest).id != id) continue;
    bytes_.erase(start - bytes_.data(), rest.data() - start);
    --size_;
    return true;
  }
  return false;
}

size_t StreamBlock::erase_oldest(size_t limit, StreamId bound) {
  const std::string_view all = entries();
  std::string_view kept = all;
  size_t erased = 0;
  for (std::string_view rest = all; erased < limit && !rest.empty(); ++erased) {
    if (take_entry(rest).id >= bound) break;
    kept = rest;
  }
  bytes_.erase(bytes_.size() - all.size(), all.size() - kept.size());
  size_ -= erased;
  return erased;
}

std::string_view StreamBlock::entries() const {
  std::string_view rest = bytes_;
  take_text(rest);
  return rest;
}

StreamBlock::Packed StreamBlock::take_entry(std::string_view& rest) const {
  const uint64_t millis = base_millis_ + take_number(rest);
  const uint64_t sequence = take_number(rest);
  return {{millis, sequence}, take_text(rest)};
}

void StreamBlock::unpack(std::string_view body, std::vector<std::string_view>& fields) const {
  std::string_view block = bytes_;
  std::string_view names = take_text(block);
  const bool common = body.front() == kCommonNames;
  body.remove_prefix(1);
  fields.clear();
  while (!body.empty()) {
    fields.push_back(take_text(common ? names : body));
    fields.push_back(take_text(body));
  }
}

bool StreamBlock::has_common_names(Args fields) const {
  std::string_view block = bytes_;
  std::string_view names = take_text(block);
  for (size_t i = 0; i < fields.size(); i += 2) {
    if (names.empty() || take_text(names) != fields[i]) return false;
  }
  return names.empty();
}

}  // namespace picket::node
