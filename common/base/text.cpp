#include "common/base/text.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "common/base/hash.hpp"

namespace picket {
namespace {

constexpr std::string_view kEscapeLetters = "nrtab";
constexpr std::string_view kEscapedBytes = "\n\r\t\a\b";

bool is_blank(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }

std::string hex_escape(char c) { return fmt::format("\\x{:02x}", static_cast<unsigned char>(c)); }

/// Takes one escape from the front of `rest`, which starts just after the backslash.
char take_escape(std::string_view& rest) {
  unsigned char byte = 0;
  if (rest.size() >= 3 && rest[0] == 'x' &&
      std::from_chars(&rest[1], &rest[1] + 2, byte, 16).ptr == &rest[1] + 2) {
    rest.remove_prefix(3);
    return static_cast<char>(byte);
  }
  const char letter = rest.front();
  rest.remove_prefix(1);
  const size_t known = kEscapeLetters.find(letter);
  return known == std::string_view::npos ? letter : kEscapedBytes[known];
}

/// Moves a quoted run from `rest`, which starts just after the opening quote, to `word`.
bool take_quoted(std::string_view& rest, char mark, std::string& word) {
  while (!rest.empty()) {
    const char c = rest.front();
    rest.remove_prefix(1);
    if (c == mark) return rest.empty() || is_blank(rest.front());
    const bool escapes = c == '\\' && !rest.empty() && (mark == '"' || rest.front() == mark);
    word += escapes ? take_escape(rest) : c;
  }
  return false;
}

}  // namespace

std::string to_lower(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) c = to_lower(c);
  return lower;
}

std::string to_upper(std::string_view text) {
  std::string upper{text};
  for (char& c : upper) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return upper;
}

std::string printable(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (std::iscntrl(static_cast<unsigned char>(c))) {
      out += hex_escape(c);
    } else {
      out += c;
    }
  }
  return out;
}

std::string quote(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      out += {'\\', c};
    } else if (const size_t known = kEscapedBytes.find(c); known != std::string_view::npos) {
      out += {'\\', kEscapeLetters[known]};
    } else if (std::isprint(static_cast<unsigned char>(c))) {
      out += c;
    } else {
      out += hex_escape(c);
    }
  }
  return out + '"';
}

Result<std::vector<std::string>> split_words(std::string_view line) {
  std::vector<std::string> words;
  while (true) {
    while (!line.empty() && is_blank(line.front())) line.remove_prefix(1);
    if (line.empty()) return words;
    std::string& word = words.emplace_back();
    while (!line.empty() && !is_blank(line.front())) {
      const char c = line.front();
      line.remove_prefix(1);
      if (c != '"' && c != '\'') {
        word += c;
      } else if (!take_quoted(line, c, word)) {
        return fail("unbalanced quotes");
      }
    }
  }
}

size_t TextHash::operator()(std::string_view text) const { return hash_bytes(text); }

OwnedArgs::OwnedArgs(Args args) {
  size_t total = 0;
  for (const std::string_view word : args) total += word.size();
  bytes_.resize(total);
  views_.reserve(args.size());
  char* next = bytes_.data();
  for (const std::string_view word : args) {
    views_.emplace_back(next, word.size());
    next += word.copy(next, word.size());
  }
}

}  // namespace picket
