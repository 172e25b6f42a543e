#pragma once

#include <functional>
#include <string_view>

#include "common/base/result.hpp"

namespace picket::node {

/// One condition of ARGREP. It views its operand.
using TextPredicate = std::function<bool(std::string_view text)>;

inline constexpr size_t kMaxRegexBytes = 2048;

/// Whether `word` is EXACT, MATCH, GLOB or RE.
bool names_predicate(std::string_view word);
/// No regular expression takes more than linear time in the text.
Result<TextPredicate> make_predicate(std::string_view kind, std::string_view operand,
                                     bool ignore_case);

}  // namespace picket::node
