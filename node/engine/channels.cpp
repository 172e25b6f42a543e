#include "node/engine/channels.hpp"

#include "node/engine/reply_limit.hpp"
#include "node/engine/units.hpp"

namespace picket::node {

void Channels::subscribe(Session& session, ChannelKind kind, std::string_view name) {
  if (!session.subscribed_to(kind).emplace(name).second) return;
  subscribers_[static_cast<size_t>(kind)][std::string{name}].push_back(&session);
}

void Channels::unsubscribe(Session& session, ChannelKind kind, std::string_view name) {
  const auto own = session.subscribed_to(kind).find(name);
  if (own == session.subscribed_to(kind).end()) return;
  Subscribers& subscribers = subscribers_[static_cast<size_t>(kind)];
  const auto channel = subscribers.find(name);
  std::erase(channel->second, &session);
  if (channel->second.empty()) subscribers.erase(channel);
  session.subscribed_to(kind).erase(own);
}

void Channels::unsubscribe_all(Session& session) {
  for (const auto kind : {ChannelKind::Channel, ChannelKind::Pattern, ChannelKind::ShardChannel}) {
    const auto& names = session.subscribed_to(kind);
    while (!names.empty()) unsubscribe(session, kind, *names.begin());
  }
}

int64_t Channels::deliver(ChannelKind kind, std::string_view channel, std::string_view message) {
  return deliver(kind, channel, message, [](const Session&) { return true; });
}

int64_t Channels::deliver(ChannelKind kind, std::string_view channel, std::string_view message,
                          Reaches reaches) {
  const bool sharded = kind == ChannelKind::ShardChannel;
  int64_t receivers = 0;
  if (const auto found = of(kind).find(channel); found != of(kind).end()) {
    receivers += send(found->second, reaches, {sharded ? "smessage" : "message", channel, message});
  }
  if (sharded) return receivers;
  for (const auto& [pattern, sessions] : of(ChannelKind::Pattern)) {
    if (!glob_match(pattern, channel)) continue;
    receivers += send(sessions, reaches, {"pmessage", pattern, channel, message});
  }
  return receivers;
}

int64_t Channels::count_receivers(ChannelKind kind, std::string_view channel) const {
  const auto found = of(kind).find(channel);
  int64_t receivers = found != of(kind).end() ? std::ssize(found->second) : 0;
  if (kind == ChannelKind::ShardChannel) return receivers;
  for (const auto& [pattern, sessions] : of(ChannelKind::Pattern)) {
    if (glob_match(pattern, channel)) receivers += std::ssize(sessions);
  }
  return receivers;
}

int64_t Channels::send(const std::vector<Session*>& sessions, Reaches reaches,
                       std::initializer_list<std::string_view> words) {
  int64_t receivers = 0;
  for (Session* session : sessions) {
    if (!reaches(*session)) continue;
    resp::Writer out = units_.push_to(*session);
    if (is_too_long(out)) {
      session->transport->close(false);
      continue;
    }
    ++receivers;
    out.push(words.size());
    for (const std::string_view word : words) out.bulk(word);
  }
  return receivers;
}

}  // namespace picket::node
