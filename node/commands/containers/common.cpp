#include "node/commands/containers/common.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace picket::node {

Slice Slice::between(int64_t start, int64_t stop, size_t size) {
  const auto length = static_cast<int64_t>(size);
  start = std::max<int64_t>(start < 0 ? start + length : start, 0);
  stop = std::min(stop < 0 ? stop + length : stop, length - 1);
  if (start > stop) return {};
  return {static_cast<size_t>(start), static_cast<size_t>(stop - start + 1)};
}

Result<int64_t> parse_signed_count(std::string_view text) {
  return parse_integer(text, -INT64_MAX);
}

std::optional<double> to_lenient_double(std::string_view text) {
  if (const auto whole = to_integer(text)) return static_cast<double>(*whole);
  const std::string terminated{text};
  char* stop = nullptr;
  const double value = std::strtod(terminated.c_str(), &stop);
  return *stop == '\0' && !std::isnan(value) ? std::optional{value} : std::nullopt;
}

Result<MultiPop> MultiPop::parse(Args words, std::string_view front, std::string_view back) {
  const size_t keys =
      TRY(parse_integer(words[0], 1, INT64_MAX, "ERR numkeys should be greater than 0"));
  if (keys + 1 >= words.size()) return syntax_error();
  MultiPop pop{.keys = words.subspan(1, keys)};
  Options options{words.subspan(1 + keys)};
  pop.from_front = options.take(front);
  if (!pop.from_front && !options.take(back)) return syntax_error();
  if (const auto count = options.take_value("count")) {
    pop.count = TRY(parse_integer(*count, 1, INT64_MAX, "ERR count should be greater than 0"));
  }
  if (options.more()) return syntax_error();
  return pop;
}

void replicate_elements(Context& ctx, std::string_view command, std::string_view key,
                        std::span<const std::string> elements) {
  constexpr size_t kPiece = 1024;
  for (size_t first = 0; first < elements.size(); first += kPiece) {
    const auto piece = elements.subspan(first, std::min(kPiece, elements.size() - first));
    std::vector<std::string_view> words{command, key};
    words.insert(words.end(), piece.begin(), piece.end());
    ctx.replicate_as(words);
  }
}

void replicate_replacement(Context& ctx, std::string_view command, std::string_view key,
                           std::span<const std::string> elements) {
  if (ctx.db.peek(key) != nullptr) ctx.replicate_as({"del", key});
  replicate_elements(ctx, command, key, elements);
}

}  // namespace picket::node
