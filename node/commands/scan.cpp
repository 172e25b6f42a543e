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
  const std::string_view name = ctx.command.name;
  const bool of_keys = name == "scan" || name == "clusterscan";
  if (of_keys) scan.cursors_ = ScanCursor{ScanCursor::Over::Keys};
  for (Options options{words}; options.more();) {
    if (const auto count = options.take_value("count")) {
      scan.count_ = TRY(parse_integer(*count));
      if (scan.count_ < 1) return syntax_error();
    } else if (const auto pattern = options.take_value("match")) {
      TRY(check_pattern(*pattern));
      scan.pattern_ = *pattern;
    } else if (of_keys && options.take("type", 1)) {
      scan.type_ = options.next();
    } else if (name == "clusterscan" && options.take("slot", 1)) {
      if (scan.slot) return fail("ERR SLOT option can only be specified once");
      scan.slot = TRY(parse_slot(options.next()));
    } else if (options.take("novalues")) {
      if (name != "hscan" && ctx.has_old_rules()) return syntax_error();
      if (name != "hscan") return fail("ERR NOVALUES option can only be used in HSCAN");
      scan.with_values_ = false;
    } else if (name == "zscan" && options.take("noscores")) {
      scan.with_values_ = false;
    } else {
      return syntax_error();
    }
  }
  return scan;
}

Status Scan::run(Context& ctx, uint64_t number, FunctionRef<Cursor(Cursor)> step) {
  reply(ctx, NumberText{advance(ctx, number, step)});
  return {};
}

uint64_t Scan::advance(const Context& ctx, uint64_t number, FunctionRef<Cursor(Cursor)> step) {
  // A proxy asks only primaries, and has its own use for the bits that count misses.
  const bool may_miss = cursors_.is_foreign(number) && !is_proxys_scan(ctx);
  const auto missed = may_miss ? ScanCursor::after_miss(number) : std::nullopt;
  return missed ? *missed : fill_page(cursors_.read(number), step);
}

void Scan::reply(Context& ctx, std::string_view cursor) const {
  ctx.reply.array(2);
  ctx.reply.bulk(cursor);
  ctx.reply.array(found_words_);
  ctx.reply.raw(found_.view());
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

void Scan::offer(const Database& db, const Entry& entry) {
  const bool other_type = type_ && !iequals(*type_, type_name(entry.type()));
  other_type || db.is_expired(entry) ? skip() : offer(entry.key());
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
