#pragma once

#include <array>
#include <optional>
#include <string_view>

struct lua_State;

namespace picket::node::lua {

/// Matches a Lua 5.1 pattern against one subject. Backtracking can take for ever, and Lua's own
/// matcher cannot be interrupted; this one lets the script be killed as it goes. A malformed
/// pattern raises a Lua error once a match reaches the mistake.
class PatternMatcher {
 public:
  /// A leading '^' is an ordinary character here: anchoring is the caller's business.
  PatternMatcher(lua_State* state, std::string_view subject, std::string_view pattern);

  /// The end of a match that starts at `start`.
  std::optional<size_t> match_at(size_t start);

  // About the last match.

  [[nodiscard]] int capture_count() const { return capture_count_; }
  /// Counts from 0. In a pattern without captures, capture 0 is the whole match.
  void push_capture(int index) const;
  /// Pushes every capture, or else the whole match, and returns how many values that is.
  int push_captures() const;

 private:
  static constexpr int kMaxCaptures = 32;
  static constexpr int kMaxDepth = 1000;

  struct Capture {
    enum class Kind : uint8_t { Open, Closed, Position };
    Kind kind;
    size_t start;
    size_t end;
  };

  // Each of these has `at` in the subject and what is left of the pattern, and moves `end_`.
  bool match(size_t at, std::string_view rest);
  bool match_items(size_t at, std::string_view rest);
  bool open_capture(size_t at, std::string_view rest);
  bool close_capture(size_t at, std::string_view rest);
  bool repeat(size_t at, std::string_view item, char quantifier, std::string_view rest);

  /// Takes %b, %f or a back reference off `rest`, and advances `at`. Returns whether it matched.
  bool take_special(size_t& at, std::string_view& rest);
  /// Takes a character, an escape or a [set] off `rest`.
  std::string_view take_item(std::string_view& rest) const;
  bool accepts(std::string_view item, size_t at);
  void spend(size_t steps);
  [[noreturn]] void refuse(const char* problem) const;

  lua_State* state_;
  std::string_view subject_;
  std::string_view pattern_;
  size_t start_ = 0;
  size_t end_ = 0;
  size_t steps_ = 0;
  int depth_ = 0;
  int capture_count_ = 0;
  std::array<Capture, kMaxCaptures> captures_{};
};

}  // namespace picket::node::lua
