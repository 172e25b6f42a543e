// Boost.JSON reads the text, and this builds the values.
#include <charconv>
#include <cmath>
#include <string>
#include <vector>

#include <boost/json/basic_parser_impl.hpp>

#include "node/store/types/json/text.hpp"

namespace picket::node::json {
namespace {

/// Keeps finished values, and the names of members, on a stack until their container ends.
class Builder {
 public:
  using Problem = boost::json::error_code;
  using Part = boost::json::string_view;

  static constexpr size_t max_array_size = INT32_MAX;
  static constexpr size_t max_object_size = INT32_MAX;
  static constexpr size_t max_string_size = INT32_MAX;
  static constexpr size_t max_key_size = INT32_MAX;

  static bool on_document_begin(Problem&) { return true; }
  static bool on_document_end(Problem&) { return true; }
  static bool on_array_begin(Problem&) { return true; }
  static bool on_object_begin(Problem&) { return true; }
  static bool on_comment_part(Part, Problem&) { return true; }
  static bool on_comment(Part, Problem&) { return true; }

  bool on_array_end(size_t size, Problem&) { return gather(size, Value::of_elements); }
  bool on_object_end(size_t size, Problem&) { return gather(2 * size, Value::of_members); }

  bool on_string_part(Part part, size_t, Problem&) { return keep(part); }
  bool on_key_part(Part part, size_t, Problem&) { return keep(part); }
  bool on_number_part(Part part, Problem&) { return keep(part); }

  bool on_string(Part last, size_t, Problem&) { return push(Value::of_string(whole(last))); }
  bool on_key(Part last, size_t, Problem&) { return push(Value::of_string(whole(last))); }
  bool on_int64(int64_t integer, Part, Problem&) { return push(Value::of_integer(integer)); }
  bool on_uint64(uint64_t integer, Part, Problem&) { return push(Value::of_integer(integer)); }
  bool on_bool(bool boolean, Problem&) { return push(Value::of_boolean(boolean)); }
  bool on_null(Problem&) { return push({}); }

  /// Boost's own conversion may be wrong in the last digit, so a copy would differ.
  bool on_double(double rough, Part last, Problem& problem) {
    const std::string_view text = whole(last);
    double real = std::copysign(0.0, rough);
    const bool in_range = std::from_chars(text.begin(), text.end(), real).ec == std::errc{};
    if (in_range || std::abs(rough) < 1) return push(Value::of_real(real));
    problem = boost::json::error::exponent_overflow;
    return false;
  }

  Value take_root() { return std::move(stack_.back()); }

 private:
  bool keep(Part part) {
    parts_.append(part.data(), part.size());
    return true;
  }

  std::string_view whole(Part last) {
    if (parts_.empty()) return {last.data(), last.size()};
    keep(last);
    return parts_;
  }

  bool push(Value value) {
    stack_.push_back(std::move(value));
    parts_.clear();
    return true;
  }

  bool gather(size_t count, Value (&make)(std::span<Value>)) {
    Value container = make(std::span{stack_}.last(count));
    stack_.resize(stack_.size() - count);
    return push(std::move(container));
  }

  std::vector<Value> stack_;
  std::string parts_;
};

}  // namespace

Error too_deep() { return fail("ERR recursion limit exceeded: JSON may nest {} deep", kMaxDepth); }

Result<Value> parse(std::string_view text) {
  boost::json::parse_options options;
  options.max_depth = kMaxDepth;
  boost::json::basic_parser<Builder> parser{options};
  Builder::Problem problem;
  const size_t read = parser.write_some(false, text.data(), text.size(), problem);
  if (!problem && read < text.size()) problem = boost::json::error::extra_data;
  if (problem == boost::json::error::too_deep) return too_deep();
  if (problem) return fail("ERR invalid JSON at byte {}: {}", read, problem.message());
  return parser.handler().take_root();
}

}  // namespace picket::node::json
