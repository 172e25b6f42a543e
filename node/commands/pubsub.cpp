#include "common/base/pattern.hpp"
#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/engine/channels.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

/// Confirms one change of subscription, under the command's own name.
void confirm_subscription(Context& ctx, ChannelKind kind, std::optional<std::string_view> name) {
  Session& session = ctx.session;
  ctx.reply.push(3);
  ctx.reply.bulk(ctx.command.name);
  name ? ctx.reply.bulk(*name) : ctx.reply.null();
  ctx.reply.integer(kind == ChannelKind::ShardChannel
                        ? std::ssize(session.subscribed_to(kind))
                        : std::ssize(session.subscribed_to(ChannelKind::Channel)) +
                              std::ssize(session.subscribed_to(ChannelKind::Pattern)));
}

template <ChannelKind kind>
Status subscribe(Context& ctx, Args args) {
  if (kind == ChannelKind::ShardChannel && !ctx.may_block()) {
    return fail("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client");
  }
  if (kind == ChannelKind::Pattern) {
    for (const std::string_view pattern : args.subspan(1)) TRY(check_pattern(pattern));
  }
  for (const std::string_view name : args.subspan(1)) {
    ctx.channels().subscribe(ctx.session, kind, name);
    confirm_subscription(ctx, kind, name);
  }
  return {};
}

template <ChannelKind kind>
Status unsubscribe(Context& ctx, Args args) {
  std::vector<std::string> names{args.begin() + 1, args.end()};
  const auto& subscribed = ctx.session.subscribed_to(kind);
  if (names.empty()) names.assign(subscribed.begin(), subscribed.end());
  if (names.empty()) confirm_subscription(ctx, kind, std::nullopt);
  for (const std::string& name : names) {
    ctx.channels().unsubscribe(ctx.session, kind, name);
    confirm_subscription(ctx, kind, name);
  }
  return {};
}

template <ChannelKind kind>
Status publish(Context& ctx, Args args) {
  ctx.reply.integer(ctx.is_replayed() ? ctx.channels().deliver(kind, args[1], args[2])
                                      : ctx.publish(kind, args[1], args[2]));
  return {};
}

template <ChannelKind kind>
Status list_channels(Context& ctx, Args args) {
  if (args.size() > 3) {
    return fail("ERR unknown subcommand or wrong number of arguments for '{}'. Try PUBSUB HELP.",
                args[1]);
  }
  if (args.size() == 3) TRY(check_pattern(args[2]));
  std::vector<std::string_view> names;
  for (const auto& [name, sessions] : ctx.channels().of(kind)) {
    if (args.size() == 2 || glob_match(args[2], name)) names.push_back(name);
  }
  ctx.reply.bulks(names);
  return {};
}

template <ChannelKind kind>
Status count_subscribers(Context& ctx, Args args) {
  const Channels::Subscribers& subscribers = ctx.channels().of(kind);
  ctx.reply.array(2 * (args.size() - 2));
  for (const std::string_view name : args.subspan(2)) {
    const auto found = subscribers.find(name);
    ctx.reply.bulk(name);
    ctx.reply.integer(found != subscribers.end() ? std::ssize(found->second) : 0);
  }
  return {};
}

Status count_patterns(Context& ctx, Args) {
  ctx.reply.integer(std::ssize(ctx.channels().of(ChannelKind::Pattern)));
  return {};
}

}  // namespace

void add_pubsub_commands(Registry& registry) {
  using enum ChannelKind;
  registry.add({
      {"subscribe", subscribe<Channel>},
      {"psubscribe", subscribe<Pattern>},
      {"ssubscribe", subscribe<ShardChannel>},
      {"unsubscribe", unsubscribe<Channel>},
      {"punsubscribe", unsubscribe<Pattern>},
      {"sunsubscribe", unsubscribe<ShardChannel>},
      {"publish", publish<Channel>},
      {"spublish", publish<ShardChannel>},
      {"pubsub|channels", list_channels<Channel>},
      {"pubsub|shardchannels", list_channels<ShardChannel>},
      {"pubsub|numsub", count_subscribers<Channel>},
      {"pubsub|shardnumsub", count_subscribers<ShardChannel>},
      {"pubsub|numpat", count_patterns},
  });
}

}  // namespace picket::node
