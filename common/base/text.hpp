#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.hpp"
#include "common/base/uncounted.hpp"

namespace picket {

/// A command's words, its name first. They view a buffer that lives until the command returns.
using Args = std::span<const std::string_view>;

constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

/// Compares without regard to ASCII letter case.
constexpr bool iequals(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  for (size_t i = 0; i < a.size(); ++i) {
    if (to_lower(a[i]) != to_lower(b[i])) return false;
  }
  return true;
}

/// `text` with its control characters written as \xNN.
std::string printable(std::string_view text);

/// `text` in double quotes with every unprintable byte escaped; split_words() reads it back.
std::string quote(std::string_view text);

/// Splits an inline command or a configuration line at blanks, honouring Redis's quoting.
Result<std::vector<std::string>> split_words(std::string_view line);

/// Redis's glob: `*`, `?`, `[a-z]`, `[^a]` and `\`. Takes time at most proportional to the product
/// of both lengths, whatever the pattern.
bool glob_match(std::string_view pattern, std::string_view text, bool ignore_case = false);

/// Lets unordered containers keyed by std::string be searched with a view.
struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const;
};

/// A copy of a command's words that outlives the buffer they came from. Like that buffer, it is
/// outside `maxmemory`.
class OwnedArgs {
 public:
  OwnedArgs() = default;
  explicit OwnedArgs(Args args);
  OwnedArgs(OwnedArgs&&) = default;
  OwnedArgs& operator=(OwnedArgs&&) = default;

  [[nodiscard]] Args args() const { return views_; }
  [[nodiscard]] size_t bytes() const { return bytes_.size(); }

 private:
  std::vector<char, memory::Uncounted<char>> bytes_;
  std::vector<std::string_view, memory::Uncounted<std::string_view>> views_;
};

}  // namespace picket
