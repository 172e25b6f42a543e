#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.hpp"

namespace picket::resp {

/// Finds where each reply in a stream ends, without building it.
class ReplyScanner {
 public:
  /// Returns the length of the reply at the front of `input`, or 0 if it is incomplete: call again
  /// with the same bytes and more.
  Result<size_t> scan(std::string_view input);

 private:
  size_t checked_bytes_ = 0;
  int64_t missing_values_ = 1;
};

/// A parsed reply. It views the bytes that it was read from.
struct Value {
  enum class Type : char {
    Simple = '+',
    Error = '-',
    Integer = ':',
    Bulk = '$',
    Array = '*',
    Null = '_',  ///< Also RESP2's null bulk string and null array.
    Boolean = '#',
    Real = ',',
    BigNumber = '(',
    Verbatim = '=',
    Map = '%',
    Set = '~',
    Push = '>',
  };

  Type type = Type::Null;
  std::string_view text;        ///< The content of anything but an aggregate.
  int64_t integer = 0;          ///< Of an Integer or a Boolean.
  std::vector<Value> elements;  ///< A map's keys and values alternate.
  std::string_view bytes;       ///< The whole value as it was sent.
};

inline constexpr int kMaxReplyDepth = 128;

/// Parses the reply at the front of `input`, which must hold all of it.
Result<Value> parse_reply(std::string_view input);

}  // namespace picket::resp
