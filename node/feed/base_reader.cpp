#include "node/feed/base_reader.hpp"

#include "common/topology/holdings.hpp"
#include "node/rdb/output.hpp"

namespace picket::node::feed {

Status BaseReader::add(std::string_view part, bool is_last, TakeKey take) {
  constexpr size_t kHeaderBytes = 9;
  window_ += part;
  if (!is_last && window_.size() < std::max(next_try_, kHeaderBytes)) return {};
  version_ = TRY(rdb::version_of(window_));
  const std::string_view window = window_;
  const ContainerLimits limits;
  rdb::FileReader reader{window, version_, limits};

  size_t whole = std::max(unread_, kHeaderBytes);
  for (;; whole = reader.position()) {
    Result<rdb::Item> item = reader.next();
    if (!item && is_last) return item.take_error();
    if (!item) break;
    if (item->kind == rdb::Item::Kind::End) {
      const size_t end = window.size() - sizeof(uint64_t);
      if (!is_last || reader.position() != window.size() || end < unread_)
        return fail("bytes follow the end of the snapshot");
      const auto stated = load_number<uint64_t>(window.data() + end);
      if (stated == rdb::checksum(checksum_, window.substr(unread_, end - unread_))) return {};
      return fail("the checksum of the snapshot does not match");
    }
    // A shard that owns nothing may have missed changes to the libraries.
    if (item->kind == rdb::Item::Kind::Library && !owned_.empty())
      libraries_.emplace_back(item->text);
    if (item->kind != rdb::Item::Kind::Key) continue;
    db_ = item->db;
    if (contains(owned_, db_, slot_of(item->entry->key()))) TRY(take(db_, std::move(item->entry)));
  }

  // The item that was cut short is read again, once there is twice as much of it.
  checksum_ = rdb::checksum(checksum_, window.substr(unread_, whole - unread_));
  Buffer start;
  rdb::Output out{start, false};
  out.raw(window.substr(0, kHeaderBytes));
  out.tag(rdb::Tag::Database);
  out.length(db_);
  window_.replace(0, whole, start.view());
  unread_ = start.size();
  next_try_ = 2 * window_.size();
  return {};
}

}  // namespace picket::node::feed
