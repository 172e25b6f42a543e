#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "common/base/result.hpp"
#include "common/base/text.hpp"
#include "common/base/time.hpp"
#include "common/base/uncounted.hpp"

namespace picket::node {

/// Where a reply stands among those of its link: it is the answer to command number `after`, or the
/// `late`th of the late replies that followed that answer.
struct ReplyPlace {
  uint64_t after = 0;
  uint64_t late = 0;

  auto operator<=>(const ReplyPlace&) const = default;
};

/// What a shard remembers of one proxy's link: the replies to its writes that the proxy has not
/// acknowledged yet. They are outside `maxmemory`.
struct LinkRecord {
  using Bytes = std::basic_string<char, std::char_traits<char>, memory::Uncounted<char>>;
  struct Reply {
    uint64_t sequence = 0;
    ReplyPlace place;
    Bytes bytes;
  };

  std::string id;
  /// In rising order of place.
  std::deque<Reply, memory::Uncounted<Reply>> replies;
  /// What they take.
  size_t bytes = 0;
  /// The proxy has no use for replies up to this one.
  ReplyPlace acknowledged;
  /// Closes the connection that serves the link on this node. Empty if there is none.
  std::function<void()> cut_off;
  /// When it was first seen without a connection; 0 if it has been used since.
  UnixMillis unused_since = 0;
};

/// The links of a shard. A replica's copy follows the stream, and snapshots hold it. Keyspace
/// thread only.
///
/// Invariant: a link that is here has the reply to each of its unacknowledged requests that changed
/// data. So room is made by forgetting whole links, which the proxy notices, never single replies.
class LinkTable {
 public:
  static constexpr size_t kMaxLinks = 65536;
  /// A link without a connection for this long belongs to a proxy that has gone.
  static constexpr Millis kLifetime = 10min;

  /// Null if there is none. A record stays in place until it is forgotten.
  [[nodiscard]] LinkRecord* find(std::string_view id);
  LinkRecord& find_or_add(std::string_view id);
  /// Also cuts off its connection.
  void forget(std::string_view id);

  /// Ignores a reply that is not newer than all that the link has had.
  void store(LinkRecord& link, uint64_t sequence, ReplyPlace place, std::string_view reply);
  void store(LinkRecord& link, uint64_t sequence, std::string_view reply) {
    store(link, sequence, {sequence}, reply);
  }
  void acknowledge(LinkRecord& link, ReplyPlace place);

  [[nodiscard]] size_t size() const { return links_.size(); }
  [[nodiscard]] size_t bytes() const { return bytes_; }
  /// Whether `link` has used up its part of `budget`, so that it must take no write before its
  /// replies are acknowledged. That keeps the table from getting overfull while proxies are alive.
  [[nodiscard]] bool is_full(const LinkRecord& link, size_t budget) const {
    return link.bytes > (bytes_ > budget / 2 ? budget / 256 : budget / 8);
  }
  [[nodiscard]] bool is_overfull(size_t budget) const {
    return size() > kMaxLinks || bytes_ > budget;
  }
  /// The links to forget: those past their lifetime, and the one that is best spared if the table
  /// is overfull.
  std::vector<std::string> sweep(UnixMillis now, size_t budget);

  /// The table as a snapshot holds it: RESP arrays, the first with the format's version. That is 1
  /// unless there are late replies; version 2 adds each reply's place.
  [[nodiscard]] std::string save() const;
  /// Replaces the table. No bytes at all are an empty one.
  Status load(std::string_view saved);

 private:
  std::unordered_map<std::string, LinkRecord, TextHash, std::equal_to<>> links_;
  size_t bytes_ = 0;
};

}  // namespace picket::node
