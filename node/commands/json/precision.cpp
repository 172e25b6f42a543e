#include "node/commands/json/precision.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "common/base/text.hpp"
#include "node/store/types/json/walk.hpp"

namespace picket::node::json {
namespace {

struct FloatFormat {
  [[nodiscard]] double round(double real) const {
    if (real == 0) return real;
    const int last_bit = std::max(std::ilogb(real), 1 - top_exponent) - fraction_bits;
    return std::ldexp(std::nearbyint(std::ldexp(real, -last_bit)), last_bit);
  }

  /// The shortest decimal that stands for a rounded number, so that 0.1 stays 0.1.
  [[nodiscard]] double shortest(double rounded) const {
    constexpr int kDigitsOfFloat = 9;
    for (int digits = 1; digits <= kDigitsOfFloat; ++digits) {
      std::array<char, 32> text;
      const char* end =
          std::to_chars(text.begin(), text.end(), rounded, std::chars_format::general, digits).ptr;
      double candidate = 0;
      std::from_chars(text.begin(), end, candidate);
      if (round(candidate) == rounded) return candidate;
    }
    return rounded;
  }

  std::string_view name;
  int fraction_bits;
  int top_exponent;
};

constexpr FloatFormat kFloatFormats[] = {
    {"FP16", 10, 15}, {"BF16", 7, 127}, {"FP32", 23, 127}, {"FP64", 52, 1023}};

}  // namespace

Status round_arrays(Value& value, std::string_view format) {
  const auto* chosen = std::ranges::find_if(
      kFloatFormats, [&](const FloatFormat& known) { return iequals(known.name, format); });
  if (chosen == std::end(kFloatFormats)) return fail("ERR invalid FPHA type");
  for (Walk walk{value}; !walk.done(); walk.advance()) {
    const std::span<const Value> elements = walk.value().children();
    if (!walk.value().is(Kind::Array) || !std::ranges::all_of(elements, &Value::is_number))
      continue;
    for (const Value& element : elements) {
      const double rounded = chosen->round(element.real());
      if (rounded != 0 && std::ilogb(rounded) > chosen->top_exponent) {
        return fail("ERR value out of range for {}", chosen->name);
      }
      const_cast<Value&>(element) = Value::of_real(chosen->shortest(rounded));
    }
  }
  return {};
}

}  // namespace picket::node::json
