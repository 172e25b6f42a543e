#include "node/commands/scan.hpp"

#include "common/base/pattern.hpp"
#include "common/catalog/command.hpp"
#include "node/commands/arguments.hpp"
#include "node/engine/session.hpp"

namespace picket::node {

Result<uint64_t> parse_cursor(std::string_view text) {
  // Redis reads the cursor with strtoul, so clients get away with these forms.
  if (text.empty()) return 0;
  const bool negative = text.starts_with('-');
  const auto cursor = to_unsigned(text.substr(negative || text.starts_with('+') ? 1 : 0));
  if (!cursor) return fail("ERR invalid cursor");
  return negative ? -*cursor : *cursor;
}

bool is_proxys_scan(const Context& ctx) {
  if (ctx.command.name != "scan") return false;
  return ctx.session.scope == Session::Scope::Step ||
         (ctx.session.tap && ctx.call.origin != Origin::Script);
}

Result<Scan> Scan::parse(const Context& ctx, Args words) {
  Scan scan;
  if (ctx.command.name == "scan") scan.cursors_ = ScanCursor{ScanCursor::Over::Keys};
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

Status Scan::run(Context& ctx, uint64_t number, FunctionRef<Cursor(Cursor)> step) {
  // A proxy asks only primaries, and has its own use for the bits that count misses.
  const bool may_miss = cursors_.is_foreign(number) && !is_proxys_scan(ctx);
  const auto missed = may_miss ? ScanCursor::after_miss(number) : std::nullopt;
  const uint64_t cursor = missed ? *missed : fill_page(cursors_.read(number), step);
  ctx.reply.array(2);
  ctx.reply.bulk(NumberText{cursor});
  ctx.reply.array(found_words_);
  ctx.reply.raw(found_.view());
  return {};
}

uint64_t Scan::fill_page(Cursor place, FunctionRef<Cursor(Cursor)> step) {
  if (static_cast<TableCursor>(place) != 0) from_ = place;
  do {
    place = step(place);
    from_.reset();
  } while (place != 0 && !stopped_ && seen_ < count_);

  // A step ends with a bucket, and a page with a grain. So the page takes part of one bucket more.
  until_ = cursors_.round_up(place);
  while (place != 0 && !stopped_ && place < *until_) place = step(place);
  if (!withheld_ && (place == 0 || stopped_)) return place;
  return cursors_.write(*until_);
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
  if (from_ && cursors_.place_of(name) < *from_) return false;
  if (until_ && cursors_.place_of(name) >= *until_) {
    withheld_ = true;
    return false;
  }
  ++seen_;
  return glob_match(pattern_, name);
}

void Scan::add(std::string_view word) {
  resp::Writer{found_}.bulk(word);
  ++found_words_;
}

}  // namespace picket::node
