#include "node/links/link_table.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "common/base/numbers.hpp"
#include "common/resp/request_parser.hpp"
#include "common/resp/writer.hpp"

namespace picket::node {
namespace {

constexpr std::string_view kWithoutPlaces = "1";
constexpr std::string_view kWithPlaces = "2";

size_t weight_of(const LinkRecord::Reply& reply) { return sizeof(reply) + reply.bytes.size(); }

}  // namespace

LinkRecord* LinkTable::find(std::string_view id) {
  const auto found = links_.find(id);
  return found == links_.end() ? nullptr : &found->second;
}

LinkRecord& LinkTable::find_or_add(std::string_view id) {
  LinkRecord* link = find(id);
  if (link == nullptr) link = &links_.emplace(id, LinkRecord{.id = std::string{id}}).first->second;
  link->unused_since = 0;
  return *link;
}

void LinkTable::forget(std::string_view id) {
  const auto found = links_.find(id);
  if (found == links_.end()) return;
  if (const auto cut_off = std::exchange(found->second.cut_off, nullptr)) cut_off();
  acknowledge(found->second, {UINT64_MAX});
  links_.erase(found);
}

void LinkTable::store(LinkRecord& link, uint64_t sequence, ReplyPlace place,
                      std::string_view reply) {
  if (place <= (link.replies.empty() ? link.acknowledged : link.replies.back().place)) return;
  link.replies.push_back({sequence, place, LinkRecord::Bytes{reply}});
  link.bytes += weight_of(link.replies.back());
  bytes_ += weight_of(link.replies.back());
}

void LinkTable::acknowledge(LinkRecord& link, ReplyPlace place) {
  link.acknowledged = std::max(link.acknowledged, place);
  while (!link.replies.empty() && link.replies.front().place <= place) {
    link.bytes -= weight_of(link.replies.front());
    bytes_ -= weight_of(link.replies.front());
    link.replies.pop_front();
  }
}

std::vector<std::string> LinkTable::sweep(UnixMillis now, size_t budget) {
  std::vector<std::string> doomed;
  const LinkRecord* worst = nullptr;
  std::tuple<bool, size_t, UnixMillis> worst_rank;
  for (auto& [id, link] : links_) {
    const bool unused = !link.cut_off;
    if (unused && link.unused_since == 0) link.unused_since = now;
    if (unused && now - link.unused_since > kLifetime.count()) doomed.push_back(id);
    if (!is_overfull(budget) || (bytes_ > budget && link.bytes == 0)) continue;

    const std::tuple rank{unused, bytes_ > budget ? link.bytes : 0, -link.unused_since};
    if (worst == nullptr || rank > worst_rank) std::tie(worst, worst_rank) = std::pair{&link, rank};
  }
  if (doomed.empty() && worst != nullptr) doomed.push_back(worst->id);
  return doomed;
}

std::string LinkTable::save() const {
  const bool has_late = std::ranges::any_of(links_, [](const auto& entry) {
    return std::ranges::any_of(entry.second.replies,
                               [](const auto& reply) { return reply.place.late > 0; });
  });
  Buffer bytes;
  resp::Writer out{bytes};
  out.bulks({has_late ? kWithPlaces : kWithoutPlaces});
  for (const auto& [id, link] : links_) {
    out.array(2 + (has_late ? 4 : 2) * link.replies.size());
    out.bulk(id);
    out.bulk(NumberText{link.acknowledged.after});
    for (const LinkRecord::Reply& reply : link.replies) {
      out.bulk(NumberText{reply.sequence});
      out.bulk(reply.bytes);
      if (!has_late) continue;
      out.bulk(NumberText{reply.place.after});
      out.bulk(NumberText{reply.place.late});
    }
  }
  return std::string{bytes.view()};
}

Status LinkTable::load(std::string_view saved) {
  while (!links_.empty()) forget(links_.begin()->first);
  resp::RequestParser parser;
  for (size_t width = 0; !saved.empty();) {
    std::vector<std::string_view> words;
    const Result<size_t> size = parser.parse(saved, words);
    if (!size || words.empty() || (width > 0 && words.size() % width != 2 % width)) {
      return fail("the table of proxy links is damaged");
    }
    saved.remove_prefix(*size);
    if (width == 0) {
      width = words[0] == kWithoutPlaces ? 2 : words[0] == kWithPlaces ? 4 : 0;
      if (width > 0) continue;
      return fail("the table of proxy links has the unknown version {}", quote(words[0]));
    }
    const auto number = [&words](size_t index) { return to_unsigned(words[index]).value_or(0); };
    LinkRecord& link = find_or_add(words[0]);
    link.acknowledged = {number(1)};
    for (size_t i = 2; i < words.size(); i += width) {
      store(link, number(i),
            width == 2 ? ReplyPlace{number(i)} : ReplyPlace{number(i + 2), number(i + 3)},
            words[i + 1]);
    }
  }
  return {};
}

}  // namespace picket::node
