#include "node/persist/foreign_forms.hpp"

#include <algorithm>

#include "common/base/text.hpp"
#include "common/resp/writer.hpp"
#include "node/store/types/producers.hpp"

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
    // The default, which the first release does not know by name.
    {"keepref", 0, true},
    {"delref"},
    {"acked"},
    // They come with the id that the entry got, which no client may give.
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

/// Goes through the options from `at` on, up to the first word that is none of `known`, and returns
/// where that then is.
size_t drop_options(Words& words, size_t at, std::span<const ForeignOption> known,
                    FunctionRef<void(Args option)> on_dropped) {
  while (at < words.size()) {
    const auto option =
        std::ranges::find_if(known, [&](auto& each) { return iequals(words[at], each.name); });
    if (option == known.end()) break;
    const bool has_sign = (option->name == "maxlen" || option->name == "minid") &&
                          at + 1 < words.size() && (words[at + 1] == "=" || words[at + 1] == "~");
    const size_t end = at + 1 + option->values + (has_sign ? 1 : 0);
    if (end > words.size()) break;
    if (option->dropped) {
      on_dropped(Args{words}.subspan(at, end - at));
      words.erase(std::next(words.begin(), at), std::next(words.begin(), end));
    } else {
      at = end;
    }
  }
  return at;
}

/// `xadd` has lost `option`, which is IDMP or IDMPAUTO with its values. Its id is at `id`.
size_t write_idempotent_xadd(Args xadd, size_t id, Args option, resp::Writer out) {
  // A request that was repeated, and so got no id, is replicated all the same.
  if (xadd[id] == "*") return 0;
  const std::string request = option.size() == 3
                                  ? std::string{option[2]}
                                  : Producers::name_for_content(xadd.subspan(id + 1));
  out.bulks(xadd);
  out.bulks({"XIDMPRECORD", xadd[1], option[1], request, xadd[id]});
  return 2;
}

}  // namespace

std::optional<size_t> rewrite_foreign_form(Args original, Buffer& out) {
  const bool sets = iequals(original[0], "set");
  if (!sets && !iequals(original[0], "xadd") && !iequals(original[0], "xtrim")) return std::nullopt;
  if (sets && original.size() <= 3) return std::nullopt;
  Words words{original.begin(), original.end()};
  Words idempotence;
  const auto note = [&](Args option) {
    if (iequals(option[0].substr(0, 4), "idmp")) idempotence.assign(option.begin(), option.end());
  };
  const size_t end = sets ? drop_options(words, 3, kSetOptions, note)
                          : drop_options(words, 2, kTrimmingOptions, note);
  if (words.size() == original.size()) return std::nullopt;
  if (!idempotence.empty() && end < words.size()) {
    return write_idempotent_xadd(words, end, idempotence, resp::Writer{out});
  }
  resp::Writer{out}.bulks(words);
  return 1;
}

}  // namespace picket::node
