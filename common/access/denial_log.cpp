#include "common/access/denial_log.hpp"

#include <algorithm>

namespace picket::access {

void DenialLog::set_capacity(size_t entries) {
  capacity_ = entries;
  while (entries_.size() > capacity_) entries_.pop_back();
}

void DenialLog::add(Event event, std::string client_info, UnixMillis now) {
  constexpr ptrdiff_t kEntriesSearched = 10;
  constexpr UnixMillis kGroupingWindow = 60'000;

  ++totals_[static_cast<size_t>(event.reason)];
  for (std::string* text : {&event.object, &event.username, &client_info}) {
    if (text->size() > kMaxText) *text = text->substr(0, kMaxText);
  }
  const auto end = entries_.begin() + std::min(kEntriesSearched, std::ssize(entries_));
  const auto repeated = std::find_if(entries_.begin(), end, [&](const Entry& entry) {
    return entry.event == event && now - entry.updated <= kGroupingWindow;
  });
  if (repeated == end) {
    entries_.push_front({.event = std::move(event), .id = next_id_++, .created = now});
  } else {
    std::rotate(entries_.begin(), repeated, repeated + 1);
  }
  Entry& entry = entries_.front();
  entry.client_info = std::move(client_info);
  entry.updated = now;
  ++entry.count;
  set_capacity(capacity_);
}

void DenialLog::write(size_t limit, UnixMillis now, resp::Writer& reply) const {
  static constexpr std::string_view kReasons[] = {"database", "command", "key", "auth", "channel"};
  static constexpr std::string_view kScopes[] = {"toplevel", "multi", "lua"};
  const auto text = [&reply](std::string_view name, std::string_view value) {
    reply.bulk(name);
    reply.bulk(value);
  };
  const auto number = [&reply](std::string_view name, int64_t value) {
    reply.bulk(name);
    reply.integer(value);
  };

  limit = std::min(limit, entries_.size());
  reply.array(limit);
  for (size_t i = 0; i < limit; ++i) {
    const Entry& entry = entries_[i];
    reply.map(10);
    number("count", entry.count);
    text("reason", kReasons[static_cast<size_t>(entry.event.reason)]);
    text("context", kScopes[static_cast<size_t>(entry.event.scope)]);
    text("object", entry.event.object);
    text("username", entry.event.username);
    reply.bulk("age-seconds");
    reply.real(static_cast<double>(now - entry.updated) / 1000);
    text("client-info", entry.client_info);
    number("entry-id", entry.id);
    number("timestamp-created", entry.created);
    number("timestamp-last-updated", entry.updated);
  }
}

}  // namespace picket::access
