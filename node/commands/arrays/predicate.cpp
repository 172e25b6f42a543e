#include "node/commands/arrays/predicate.hpp"

#include <cstring>
#include <memory>

#include <re2/re2.h>

#include "common/base/pattern.hpp"
#include "common/base/text.hpp"

namespace picket::node {
namespace {

/// In the words of Redis's library, where it has the same complaint.
Error bad_regex(const RE2& regex) {
  const auto because = [](std::string_view reason) {
    return fail("ERR invalid regular expression: {}", reason);
  };
  const std::string& culprit = regex.error_arg();
  switch (regex.error_code()) {
    case RE2::ErrorMissingParen:
      return because("Missing ')'");
    case RE2::ErrorMissingBracket:
      return because("Missing ']'");
    case RE2::ErrorTrailingBackslash:
      return because("Trailing backslash");
    case RE2::ErrorBadCharRange:
      return because(culprit.starts_with("[:") ? "Unknown character class name"
                                               : "Invalid character range");
    case RE2::ErrorBadEscape:
      if (culprit.size() < 2 || culprit[1] < '1' || culprit[1] > '9') break;
      return fail("ERR regular expression backreferences are not supported");
    default:
      break;
  }
  return because(printable(regex.error()));
}

Result<TextPredicate> regex_predicate(std::string_view pattern, bool ignore_case) {
  constexpr int64_t kMaxRegexMemory = 1 << 20;
  if (pattern.empty()) return fail("ERR regular expression is empty");
  if (pattern.size() > kMaxRegexBytes) {
    return fail("ERR regular expression is too long, maximum is {} bytes", kMaxRegexBytes);
  }
  RE2::Options options{RE2::Latin1};
  options.set_log_errors(false);
  options.set_dot_nl(true);
  options.set_never_capture(true);
  options.set_case_sensitive(!ignore_case);
  options.set_max_mem(kMaxRegexMemory);
  auto regex =
      std::make_shared<const RE2>(re2::StringPiece{pattern.data(), pattern.size()}, options);
  if (!regex->ok()) return bad_regex(*regex);
  return TextPredicate{[regex = std::move(regex)](std::string_view text) {
    return RE2::PartialMatch(re2::StringPiece{text.data(), text.size()}, *regex);
  }};
}

/// In linear time, which std::string_view::find() is not.
bool contains_text(std::string_view text, std::string_view part) {
  return part.empty() || memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

}  // namespace

bool names_predicate(std::string_view word) {
  return iequals(word, "exact") || iequals(word, "match") || iequals(word, "glob") ||
         iequals(word, "re");
}

Result<TextPredicate> make_predicate(std::string_view kind, std::string_view operand,
                                     bool ignore_case) {
  if (iequals(kind, "re")) return regex_predicate(operand, ignore_case);
  if (iequals(kind, "glob")) {
    TRY(check_pattern(operand));
    return TextPredicate{
        [=](std::string_view text) { return glob_match(operand, text, ignore_case); }};
  }
  if (iequals(kind, "exact")) {
    return TextPredicate{[=](std::string_view text) {
      return ignore_case ? iequals(text, operand) : text == operand;
    }};
  }
  if (!ignore_case) {
    return TextPredicate{[=](std::string_view text) { return contains_text(text, operand); }};
  }
  return TextPredicate{[part = to_lower(operand)](std::string_view text) {
    return contains_text(to_lower(text), part);
  }};
}

}  // namespace picket::node
