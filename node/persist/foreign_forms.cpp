#include "node/persist/foreign_forms.hpp"

#include <algorithm>

#include "common/base/text.hpp"

namespace picket::node {
namespace {

using Words = std::vector<std::string_view>;

struct ForeignOption {
  std::string_view name;
  size_t values = 0;
  bool dropped = false;
};

constexpr ForeignOption kTrimmingOptions[] = {
    {"nomkstream"},
    {"maxlen", 1},
    {"minid", 1},
    // A trim with ~ is rewritten to the exact one that it came to, but its LIMIT stays behind.
    {"limit", 1, true},
    // What Picket always does with pending entries.
    {"keepref", 0, true},
    // A repeated request is not replicated, and Picket remembers none.
    {"idmp", 2, true},
    {"idmpauto", 1, true},
};

/// A SET is replicated only if its condition held.
constexpr ForeignOption kSetOptions[] = {
    {"nx"},
    {"xx"},
    {"get"},
    {"keepttl"},
    {"ex", 1},
    {"px", 1},
    {"exat", 1},
    {"pxat", 1},
    {"ifeq", 1, true},
    {"ifne", 1, true},
    {"ifdeq", 1, true},
    {"ifdne", 1, true},
};

/// Goes through the options from `at` on, up to the first word that is none of `known`.
void drop_options(Words& words, size_t at, std::span<const ForeignOption> known) {
  while (at < words.size()) {
    const auto option =
        std::ranges::find_if(known, [&](auto& each) { return iequals(words[at], each.name); });
    if (option == known.end()) return;
    const bool has_sign = (option->name == "maxlen" || option->name == "minid") &&
                          at + 1 < words.size() && (words[at + 1] == "=" || words[at + 1] == "~");
    const size_t end = at + 1 + option->values + (has_sign ? 1 : 0);
    if (end > words.size()) return;
    if (option->dropped) {
      words.erase(std::next(words.begin(), at), std::next(words.begin(), end));
    } else {
      at = end;
    }
  }
}

}  // namespace

bool drop_foreign_words(Words& words) {
  const size_t before = words.size();
  const std::string_view name = words[0];
  if (iequals(name, "set")) {
    drop_options(words, 3, kSetOptions);
  } else if (iequals(name, "xadd") || iequals(name, "xtrim")) {
    drop_options(words, 2, kTrimmingOptions);
  } else if (iequals(name, "xcfgset") || iequals(name, "xidmprecord")) {
    words.clear();
  }
  return words.size() != before;
}

}  // namespace picket::node
