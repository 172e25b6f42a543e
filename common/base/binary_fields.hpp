#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include <boost/endian/conversion.hpp>

#include "common/base/buffer.hpp"
#include "common/base/time.hpp"

/// The fields of a binary message: 64-bit numbers, and texts behind a 32-bit length, all
/// little-endian. Writer and reader have the same calls, so one list of fields serves both.
namespace picket {

template <class Number>
void store_little(char* at, Number number) {
  boost::endian::native_to_little_inplace(number);
  std::memcpy(at, &number, sizeof number);
}

template <class Number>
Number load_little(const char* at) {
  Number number;
  std::memcpy(&number, at, sizeof number);
  return boost::endian::little_to_native(number);
}

struct FieldWriter {
  template <class Number>
  void number(Number value) {
    store_little(out.reserve(sizeof value), value);
    out.commit(sizeof value);
  }
  void field(uint64_t value) { number(value); }
  void field(Duration span) { number<int64_t>(span.count()); }
  void field(Instant time) { field(time.time_since_epoch()); }
  void field(std::string_view text) {
    number(static_cast<uint32_t>(text.size()));
    out.append(text);
  }
  void field(bool flag) { number<uint8_t>(flag ? 1 : 0); }
  void optional_field(std::string_view text) { field(text); }
  /// The length, and then `visit` for each item.
  template <class Items, class Visit>
  void list(const Items& items, Visit visit) {
    number(static_cast<uint32_t>(items.size()));
    for (const auto& item : items) visit(item);
  }

  Buffer& out;
};

struct FieldReader {
  std::string_view take(size_t size) {
    if (size > rest.size()) truncated = true;
    const std::string_view bytes = rest.substr(0, size);
    rest.remove_prefix(bytes.size());
    return bytes;
  }
  template <class Number>
  Number number() {
    const std::string_view bytes = take(sizeof(Number));
    return truncated ? 0 : load_little<Number>(bytes.data());
  }
  void field(uint64_t& value) { value = number<uint64_t>(); }
  void field(Duration& span) { span = Duration{number<int64_t>()}; }
  void field(Instant& time) { time = Instant{Duration{number<int64_t>()}}; }
  void field(std::string_view& text) { text = take(number<uint32_t>()); }
  void field(std::string& text) { text = take(number<uint32_t>()); }
  /// A flag comes last, and an older peer leaves it out.
  void field(bool& flag) { flag = !rest.empty() && number<uint8_t>() != 0; }
  /// So does this text.
  void optional_field(std::string& text) {
    if (!rest.empty()) field(text);
  }
  template <class Items, class Visit>
  void list(Items& items, Visit visit) {
    for (auto left = number<uint32_t>(); left > 0 && !truncated; --left)
      visit(items.emplace_back());
  }

  std::string_view rest;
  bool truncated = false;
};

}  // namespace picket
