#include "node/commands/scan.hpp"

#include "common/base/pattern.hpp"
#include "common/catalog/command.hpp"
#include "node/commands/arguments.hpp"

namespace picket::node {

Result<uint64_t> parse_cursor(std::string_view text) {
  // Redis reads the cursor with strtoul, so clients get away with these forms.
  if (text.empty()) return 0;
  const bool negative = text.starts_with('-');
  const auto cursor = to_unsigned(text.substr(negative || text.starts_with('+') ? 1 : 0));
  if (!cursor) return fail("ERR invalid cursor");
  return negative ? -*cursor : *cursor;
}

Result<Scan> Scan::parse(const Context& ctx, Args words) {
  Scan scan;
  for (Options options{words}; options.more();) {
    if (const auto count = options.take_value("count")) {
      scan.count_ = TRY(parse_integer(*count));
      if (scan.count_ < 1) return syntax_error();
    } else if (const auto pattern = options.take_value("match")) {
      TRY(check_pattern(*pattern));
      scan.pattern_ = *pattern;
    } else if (ctx.command.name == "scan" && options.take("type", 1)) {
      scan.type = options.next();
    } else if (ctx.command.name == "hscan" && options.take("novalues")) {
      scan.with_values_ = false;
    } else {
      return syntax_error();
    }
  }
  return scan;
}

Status Scan::run(Context& ctx, uint64_t cursor, FunctionRef<uint64_t(uint64_t)> step) {
  do {
    cursor = step(cursor);
  } while (cursor != 0 && seen_ < count_);
  ctx.reply.array(2);
  ctx.reply.bulk(NumberText{cursor});
  ctx.reply.array(found_words_);
  ctx.reply.raw(found_.view());
  return {};
}

void Scan::offer(std::string_view name) {
  if (admits(name)) add(name);
}

void Scan::offer(std::string_view name, std::string_view value) {
  if (!admits(name)) return;
  add(name);
  if (with_values_) add(value);
}

bool Scan::admits(std::string_view name) {
  ++seen_;
  return glob_match(pattern_, name);
}

void Scan::add(std::string_view word) {
  resp::Writer{found_}.bulk(word);
  ++found_words_;
}

}  // namespace picket::node
