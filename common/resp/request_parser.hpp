#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.hpp"
#include "common/base/text.hpp"

namespace picket::resp {

struct RequestLimits {
  int64_t max_bulk = 512 << 20;
  int64_t max_words = INT32_MAX;
  /// Before a client has authenticated it may send only 10 words of 16 KB.
  bool authenticated = true;
};

/// Splits a connection's input into requests, in RESP or inline form, without copying them. Its
/// memory follows the bytes received, never a length that was only announced.
class RequestParser {
 public:
  static constexpr size_t kMaxInline = 64 * 1024;

  /// Reads the request at the front of `input`, appends its words to `words` and returns its
  /// length. A blank request has a length and no words. Returns 0 for an incomplete request: call
  /// again with the same bytes and more. After an Error, which is Redis's protocol error, the
  /// connection must be closed.
  ///
  /// The words view `input`. Those of an inline request (one that does not start with '*') view the
  /// parser instead, until it reads the next inline request.
  Result<size_t> parse(std::string_view input, std::vector<std::string_view>& words,
                       const RequestLimits& limits = {});

 private:
  Result<size_t> parse_array(std::string_view input, std::vector<std::string_view>& words,
                             const RequestLimits& limits);
  Result<size_t> parse_inline(std::string_view input, std::vector<std::string_view>& words);

  // How far an incomplete request has been checked, so that a long one is not read over and over.
  size_t checked_bytes_ = 0;
  int64_t missing_words_ = 0;
  std::vector<std::string> inline_words_;
};

}  // namespace picket::resp
