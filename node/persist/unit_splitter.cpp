#include "node/persist/unit_splitter.hpp"

#include "common/resp/writer.hpp"
#include "node/persist/foreign_forms.hpp"

namespace picket::node {

Result<UnitSplitter::Unit> UnitSplitter::next(std::string_view input) {
  if (taken_ == 0) transaction_.clear();
  while (taken_ < input.size()) {
    const std::string_view rest = input.substr(taken_);
    if (rest.starts_with('#')) {
      const size_t end = rest.find('\n');
      if (end == std::string_view::npos) break;
      if (taken_ == 0) return Unit{.length = end + 1};
      taken_ += end + 1;
      continue;
    }
    if (!rest.starts_with('*')) return fail("{} is no command", quote(rest.substr(0, 20)));
    words_.clear();
    const size_t length = TRY(parser_.parse(rest, words_, {.max_bulk = kMaxUnitBytes}));
    if (length == 0) break;
    if (words_.empty()) return fail("a command has no words");

    const std::string_view name = renames_.own_name(words_[0]).value_or(words_[0]);
    const bool renamed = std::exchange(words_[0], name) != name;
    std::string_view command = rest.substr(0, length);
    rewritten_.clear();
    const std::optional<size_t> commands = rewrite_foreign_form(words_, rewritten_);
    if (!commands && renamed) resp::Writer{rewritten_}.bulks(words_);
    if (commands > size_t{1} && taken_ == 0) {
      rewritten_.insert(0, "*1\r\n$5\r\nMULTI\r\n");
      resp::Writer{rewritten_}.bulks({"EXEC"});
    }
    if (commands || renamed) command = rewritten_.view();
    if (taken_ == 0 && !iequals(name, "multi")) return Unit{length, command, name};
    transaction_ += command;
    taken_ += length;
    if (iequals(name, "exec")) return Unit{std::exchange(taken_, 0), transaction_, name};
  }
  if (input.size() > kMaxUnitBytes) return fail("a command or transaction is longer than 2 GB");
  return Unit{};
}

}  // namespace picket::node
