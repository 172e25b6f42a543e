#pragma once

#include <string_view>

#include "common/base/buffer.hpp"
#include "common/base/result.hpp"
#include "node/store/types/json/walk.hpp"

/// Values from and to JSON text. What is printed reads back exactly.
namespace picket::node::json {

/// Takes what RFC 8259 allows, down to kMaxDepth. The Error is a reply.
Result<Value> parse(std::string_view text);
Error too_deep();

/// The longest text of a number.
inline constexpr size_t kMaxNumberText = 24;

/// The bytes that a Printer without a style writes for a value that is no container.
size_t printed_size(const Value& scalar);
/// The same for a string or a name, with its quotes.
size_t printed_size(std::string_view string);

/// What is put between the parts of a text.
struct Style {
  std::string_view indent;   ///< For each level, at the start of a line.
  std::string_view newline;  ///< Before each child, and before a container's end.
  std::string_view space;    ///< After a name's colon.
};

/// Appends text to a buffer.
class Printer {
 public:
  /// Once the buffer holds more than `limit` bytes, the text is cut short.
  explicit Printer(Buffer& out, const Style& style = {}, size_t limit = SIZE_MAX)
      : out_(out), style_(style), limit_(limit) {}

  void print(const Value& value);
  /// Prints the walk's value without its children, and what ends after it, and advances the walk.
  void print_next(Walk& walk);

  // For containers that exist only in a reply.
  void open(Kind container);
  void begin_element();
  void begin_member(std::string_view name);
  void close(Kind container);

  [[nodiscard]] bool is_cut_short() const { return out_.size() > limit_; }

 private:
  void print_string(std::string_view string);
  void break_line();

  Buffer& out_;
  Style style_;
  size_t limit_;
  int level_ = 0;
  bool just_opened_ = false;
};

}  // namespace picket::node::json
