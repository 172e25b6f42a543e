#include "node/links/links.hpp"

#include <algorithm>
#include <utility>

#include "common/base/numbers.hpp"
#include "common/catalog/renames.hpp"
#include "node/links/tap.hpp"

namespace picket::node {
namespace {

constexpr size_t kLongestLinkId = 64;
constexpr Millis kSweepPeriod = 1min;

/// The proxy may hear of a new database first. It tries again until this node knows the owner too.
Result<int> parse_link_database(const Context& ctx, std::string_view word) {
  const auto index = to_unsigned(word);
  if (!index || std::cmp_greater_equal(*index, ctx.keyspace.database_count()))
    return fail("ERR DB index is out of range");
  return static_cast<int>(*index);
}

// PICKET RENAMES (own given)...
Status adopt_renames(Context& ctx, Args args) {
  if (args.size() % 2 != 0 || args.size() > 2 * catalog::kMaxCommands)
    return fail("ERR syntax error");
  std::vector<catalog::Renames::Entry> entries;
  for (size_t i = 2; i < args.size(); i += 2)
    entries.push_back({std::string{args[i]}, std::string{args[i + 1]}});
  ctx.session.proxy_renames = std::make_shared<const catalog::Renames>(std::move(entries));
  ctx.reply.ok();
  return {};
}

// PICKET WATCH key
Status give_version(Context& ctx, Args args) {
  ctx.reply.integer(static_cast<int64_t>(ctx.watches().versions.watch(ctx.db.index(), args[2])));
  return {};
}

// PICKET EXPECT (db key version)...
Status expect_versions(Context& ctx, Args args) {
  if (args.size() % 3 != 2) return fail("ERR syntax error");
  std::vector<Transaction::Expected> expected;
  for (size_t i = 2; i < args.size(); i += 3) {
    const int db = TRY(parse_link_database(ctx, args[i]));
    expected.push_back({db, std::string{args[i + 1]}, TRY(parse_sequence(args[i + 2]))});
  }
  ctx.session.transaction.expected = std::move(expected);
  ctx.reply.ok();
  return {};
}

}  // namespace

Error not_primary() { return fail("READONLY this node is not the primary"); }

Links::Links(Engine& engine) : engine_(engine) {
  Registry& registry = engine.registry();
  registry.add("picket|link", *this, &Links::open);
  registry.add("picket|resume", *this, &Links::resume);
  registry.add("picket|reader", *this, &Links::open_reader);
  registry.add("picket|unlink", *this, &Links::unlink);
  registry.add("picket|record", *this, &Links::record);
  registry.add({{"picket|expect", expect_versions},
                {"picket|renames", adopt_renames},
                {"picket|watch", give_version}});
  Tap::add_commands(registry);
  registry.add("picket|with", std::bind_front(run_on_copies, std::ref(engine)));
  engine.info_sections.emplace("stats", [this](Figures& figures) {
    figures.add("proxy_links", table_.size());
    figures.add("proxy_link_bytes", table_.bytes());
  });
  engine.info_sections.emplace("memory", [this](Figures& figures) {
    figures.add({"mem_stored_replies",
                 {"stored_replies_bytes", "Replies that proxies have not acknowledged."}},
                table_.bytes());
    figures.add({"maxmemory_stored_replies",
                 {"max_stored_replies_bytes", "The setting maxmemory-stored-replies."}},
                budget());
  });
}

void Links::tidy() {
  if (engine_.busy()) return;
  for (Tap* tap : std::exchange(untidy_, {})) tap->tidy();
}

Status Links::check_can_attach(const Context& ctx, std::string_view id) const {
  if (ctx.session.tap) return fail("ERR this connection is a link already");
  if (id.size() > kLongestLinkId) return fail("ERR the link's id is too long");
  if (engine_.is_replica()) return not_primary();
  return {};
}

/// The record in the stream holds the reply back until the replicas know the link too, and so
/// proves that this node is still the primary.
void Links::attach(Context& ctx, LinkRecord& link, int database, uint64_t last_sequence) {
  if (const auto cut_off = std::exchange(link.cut_off, nullptr)) cut_off();
  link.unused_since = 0;
  ctx.session.db = database;
  if (iequals(ctx.call.args.back(), "seats")) ctx.session.scope = Session::Scope::Link;
  ctx.session.tap = std::make_unique<Tap>(*this, ctx.session, &link, last_sequence);
  engine_.stream().append({"PICKET", "RECORD", link.id, NumberText{link.acknowledged.after}});
}

Status Links::open(Context& ctx, Args args) {
  TRY(check_can_attach(ctx, args[2]));
  const int database = TRY(parse_link_database(ctx, args[3]));
  if (table_.find(args[2]) != nullptr) return fail("ERR there is such a link already");
  attach(ctx, table_.find_or_add(args[2]), database, 0);
  if (table_.is_overfull(budget()) || ctx.now() - last_sweep_ > kSweepPeriod.count()) make_room();
  ctx.reply.ok();
  return {};
}

Status Links::resume(Context& ctx, Args args) {
  TRY(check_can_attach(ctx, args[2]));
  const int database = TRY(parse_link_database(ctx, args[3]));
  const uint64_t settled = TRY(parse_sequence(args[4]));
  const uint64_t last_sent = TRY(parse_sequence(args[5]));
  LinkRecord* link = table_.find(args[2]);
  if (link == nullptr) return fail("NOLINK no such link");

  table_.acknowledge(*link, {settled});
  attach(ctx, *link, database, last_sent);
  ctx.reply.array(2 * link->replies.size());
  for (const LinkRecord::Reply& reply : link->replies) {
    ctx.reply.integer(static_cast<int64_t>(reply.sequence));
    ctx.reply.bulk(reply.bytes);
  }
  return {};
}

Status Links::open_reader(Context& ctx, Args args) {
  if (ctx.session.tap) return fail("ERR this connection is a link already");
  ctx.session.db = TRY(parse_link_database(ctx, args[2]));
  ctx.session.reads_from_replica = true;
  ctx.session.tap = std::make_unique<Tap>(*this, ctx.session, nullptr, 0);
  ctx.reply.ok();
  return {};
}

Status Links::unlink(Context& ctx, Args args) {
  if (ctx.call.origin == Origin::Stream) {
    table_.forget(args[2]);
  } else {
    if (engine_.is_replica()) return not_primary();
    forget(args[2]);
  }
  ctx.reply.ok();
  return {};
}

Status Links::record(Context& ctx, Args args) {
  if (ctx.call.origin != Origin::Stream) return fail("ERR only a primary's stream may hold this");
  LinkRecord& link = table_.find_or_add(args[2]);
  const uint64_t acknowledged = TRY(parse_sequence(args[3]));
  table_.acknowledge(link, {acknowledged});
  if (args.size() < 6) return {};
  const uint64_t sequence = TRY(parse_sequence(args[4]));
  ReplyPlace place{sequence};
  if (args.size() == 8) {
    place.after = TRY(parse_sequence(args[6]));
    place.late = TRY(parse_sequence(args[7]));
  }
  table_.store(link, sequence, place, args[5]);
  return {};
}

void Links::forget(std::string_view id) {
  engine_.stream().append({"PICKET", "UNLINK", id});
  table_.forget(id);
}

void Links::make_room() {
  last_sweep_ = engine_.keyspace().now();
  do {
    for (const std::string& id : table_.sweep(last_sweep_, budget())) forget(id);
  } while (table_.is_overfull(budget()));
}

}  // namespace picket::node
