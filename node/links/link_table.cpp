#include "node/links/link_table.hpp"

#include <tuple>
#include <utility>

#include "common/base/numbers.hpp"
#include "common/resp/request_parser.hpp"
#include "common/resp/writer.hpp"

namespace picket::node {
namespace {

constexpr std::string_view kLinkTableVersion = "1";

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
  acknowledge(found->second, UINT64_MAX);
  links_.erase(found);
}

void LinkTable::store(LinkRecord& link, uint64_t sequence, std::string_view reply) {
  if (sequence <= (link.replies.empty() ? link.acknowledged : link.replies.back().sequence)) return;
  link.replies.push_back({sequence, LinkRecord::Bytes{reply}});
  link.bytes += weight_of(link.replies.back());
  bytes_ += weight_of(link.replies.back());
}

void LinkTable::acknowledge(LinkRecord& link, uint64_t sequence) {
  link.acknowledged = std::max(link.acknowledged, sequence);
  while (!link.replies.empty() && link.replies.front().sequence <= sequence) {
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
  Buffer bytes;
  resp::Writer out{bytes};
  out.bulks({kLinkTableVersion});
  for (const auto& [id, link] : links_) {
    out.array(2 + 2 * link.replies.size());
    out.bulk(id);
    out.bulk(NumberText{link.acknowledged});
    for (const LinkRecord::Reply& reply : link.replies) {
      out.bulk(NumberText{reply.sequence});
      out.bulk(reply.bytes);
    }
  }
  return std::string{bytes.view()};
}

Status LinkTable::load(std::string_view saved) {
  while (!links_.empty()) forget(links_.begin()->first);
  resp::RequestParser parser;
  for (bool first = true; !saved.empty(); first = false) {
    std::vector<std::string_view> words;
    const Result<size_t> size = parser.parse(saved, words);
    if (!size || words.empty() || (!first && words.size() % 2 != 0)) {
      return fail("the table of proxy links is damaged");
    }
    saved.remove_prefix(*size);
    if (first) {
      if (words[0] == kLinkTableVersion) continue;
      return fail("the table of proxy links has the unknown version {}", quote(words[0]));
    }
    LinkRecord& link = find_or_add(words[0]);
    link.acknowledged = to_unsigned(words[1]).value_or(0);
    for (size_t i = 2; i < words.size(); i += 2) {
      store(link, to_unsigned(words[i]).value_or(0), words[i + 1]);
    }
  }
  return {};
}

}  // namespace picket::node
