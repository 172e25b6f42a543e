#include "node/store/types/stream.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "node/store/journal.hpp"

namespace picket::node {
namespace {

bool has_room(const StreamBlock& block, Args fields, StreamBlockLimits limits) {
  // Whatever the settings, a block stays small enough to walk for each look-up.
  constexpr size_t kLargestBlock = 1 << 20;
  size_t bytes = block.bytes();
  for (const std::string_view word : fields) bytes += word.size();
  if (bytes >= kLargestBlock || (limits.bytes != 0 && bytes >= limits.bytes)) return false;
  return limits.entries == 0 || block.appended() < limits.entries;
}

}  // namespace

StreamId Stream::first_id() const {
  return blocks_.empty() ? StreamId{} : blocks_.begin()->second.first_id();
}

StreamId Stream::newest_id() const {
  StreamId newest;
  descend({}, StreamId::max(), [&](StreamId id, Args) {
    newest = id;
    return false;
  });
  return newest;
}

bool Stream::contains(StreamId id) const {
  bool found = false;
  ascend(id, id, [&](StreamId, Args) { return found = true; });
  return found;
}

void Stream::ascend(StreamId first, StreamId last, VisitStreamEntry visit) const {
  auto block = blocks_.upper_bound(first);
  if (block != blocks_.begin() && std::prev(block)->second.last_appended() >= first) --block;
  for (; block != blocks_.end() && block->first <= last; ++block) {
    if (!block->second.ascend(first, last, visit)) return;
  }
}

void Stream::descend(StreamId first, StreamId last, VisitStreamEntry visit) const {
  for (auto after = blocks_.upper_bound(last); after != blocks_.begin();) {
    const StreamBlock& block = (--after)->second;
    if (block.last_appended() < first || !block.descend(first, last, visit)) return;
  }
}

void Stream::append(StreamId id, Args fields, StreamBlockLimits limits) {
  INVARIANT(id > history_.last_id && !fields.empty() && fields.size() % 2 == 0);
  StreamBlock* tail = blocks_.empty() ? nullptr : &blocks_.rbegin()->second;
  const bool fits = tail != nullptr && has_room(*tail, fields, limits);
  note_block(fits ? blocks_.rbegin()->first : id);
  if (fits) {
    block_bytes_ -= tail->bytes();
    tail->append(id, fields);
  } else {
    if (tail != nullptr) tail->seal();
    tail = &blocks_.try_emplace(blocks_.end(), id, id, fields)->second;
  }
  block_bytes_ += tail->bytes();
  ++length_;
  history_.last_id = id;
  ++history_.entries_added;
}

bool Stream::erase(StreamId id) {
  const auto after = blocks_.upper_bound(id);
  if (after == blocks_.begin()) return false;
  bool erased = false;
  change_block(std::prev(after), [&](StreamBlock& block) { erased = block.erase(id); });
  if (erased) history_.max_deleted_id = std::max(history_.max_deleted_id, id);
  return erased;
}

size_t Stream::trim(const StreamTrim& trim) {
  const size_t before = length_;
  while (!blocks_.empty()) {
    const StreamBlock& oldest = blocks_.begin()->second;
    if (length_ - oldest.size() < trim.max_length && oldest.last_appended() >= trim.min_id) break;
    if (trim.whole_blocks && before - length_ + oldest.size() > trim.limit) break;
    drop_block(blocks_.begin());
  }
  if (!trim.whole_blocks && !blocks_.empty()) {
    const size_t excess = length_ - std::min(length_, trim.max_length);
    change_block(blocks_.begin(), [&](StreamBlock& block) {
      block.erase_oldest(excess, StreamId::max());
      block.erase_oldest(SIZE_MAX, trim.min_id);
    });
  }
  return before - length_;
}

std::vector<StreamId> Stream::choose(const StreamTrim& trim, bool only_done) const {
  StreamId last = StreamId::max();
  for (const auto& [name, group] : groups_) {
    if (only_done) last = std::min(last, group.last_delivered);
  }
  std::vector<StreamId> chosen;
  const auto offer = [&](StreamId id, Args) {
    if (length_ - chosen.size() <= trim.max_length && id >= trim.min_id) return false;
    if (!only_done || !is_needed(id)) chosen.push_back(id);
    return true;
  };
  for (const auto& [start, block] : blocks_) {
    if (trim.whole_blocks && chosen.size() + block.size() > trim.limit) break;
    if (start > last || !block.ascend({}, last, offer)) break;
  }
  return chosen;
}

void Stream::set_history(const History& history) {
  INVARIANT(history.last_id >= newest_id());
  note_totals();
  history_ = history;
}

void Stream::note_totals() {
  Journal* journal = Journal::of(this);
  if (journal == nullptr) return;
  journal->add<Stream>([other = std::tuple{history_, length_, block_bytes_}](Stream& self) mutable {
    std::tie(self.history_, self.length_, self.block_bytes_) =
        std::exchange(other, {self.history_, self.length_, self.block_bytes_});
  });
}

void Stream::note_block(StreamId id) {
  Journal* journal = Journal::of(this);
  if (journal == nullptr) return;
  note_totals();
  Blocks copy;
  if (const auto found = blocks_.find(id); found != blocks_.end()) copy.insert(*found);
  journal->add_element<Stream>(std::mem_fn(&Stream::blocks_), id, copy.extract(id));
}

void Stream::note_group(std::string_view name, Groups::node_type removed) {
  if (Journal* journal = Journal::of(this)) {
    journal->add_element<Stream>(std::mem_fn(&Stream::groups_), std::string{name},
                                 std::move(removed));
  }
}

void Stream::change_block(Blocks::iterator block, FunctionRef<void(StreamBlock&)> change) {
  note_block(block->first);
  length_ -= block->second.size();
  block_bytes_ -= block->second.bytes();
  change(block->second);
  length_ += block->second.size();
  block_bytes_ += block->second.bytes();
  if (block->second.size() == 0) drop_block(block);
}

void Stream::drop_block(Blocks::iterator block) {
  note_block(block->first);
  length_ -= block->second.size();
  block_bytes_ -= block->second.bytes();
  blocks_.erase(block);
}

const ConsumerGroup* Stream::group(std::string_view name) const {
  const auto found = groups_.find(name);
  return found != groups_.end() ? &found->second : nullptr;
}

ConsumerGroup* Stream::group(std::string_view name) {
  auto* found = const_cast<ConsumerGroup*>(std::as_const(*this).group(name));
  Journal* journal = Journal::of(this);
  if (found != nullptr && journal != nullptr) found->record_in(*journal);
  return found;
}

ConsumerGroup* Stream::add_group(std::string_view name) {
  const auto [place, added] = groups_.try_emplace(std::string{name});
  if (added) note_group(name, {});
  return added ? &place->second : nullptr;
}

bool Stream::remove_group(std::string_view name) {
  Groups::node_type removed = groups_.extract(std::string{name});
  if (removed.empty()) return false;
  note_group(name, std::move(removed));
  return true;
}

Producers& Stream::producers() {
  if (Journal* journal = Journal::of(this); journal && Journal::of(&producers_) == nullptr) {
    journal->cover(&producers_);
    journal->add<Stream>([other = std::make_shared<Producers>(producers_)](Stream& stream) {
      std::swap(stream.producers_, *other);
    });
  }
  return producers_;
}

bool Stream::is_needed(StreamId id) const {
  return std::ranges::any_of(groups_, [id](const auto& named) {
    return named.second.last_delivered < id || named.second.pending().contains(id);
  });
}

bool Stream::has_redis8_state() const {
  const auto has_released = [](const auto& named) { return !named.second.released().empty(); };
  return !producers_.is_unused() || std::ranges::any_of(groups_, has_released);
}

void Stream::advance(ConsumerGroup& group, StreamId id) const {
  if (group.entries_read && group.last_delivered >= first_id() &&
      !has_gaps_from(group.last_delivered)) {
    group.entries_read = static_cast<int64_t>(static_cast<uint64_t>(*group.entries_read) + 1);
  } else {
    group.entries_read = entries_added_until(id);
  }
  group.last_delivered = id;
}

std::optional<int64_t> Stream::lag(const ConsumerGroup& group) const {
  if (length_ == 0 || std::max(group.last_delivered, history_.max_deleted_id) < first_id()) {
    return static_cast<int64_t>(length_);
  }
  const bool counted = group.entries_read && !has_gaps_from(group.last_delivered);
  const auto read = counted ? group.entries_read : entries_added_until(group.last_delivered);
  if (!read) return std::nullopt;
  return static_cast<int64_t>(history_.entries_added - static_cast<uint64_t>(*read));
}

std::optional<int64_t> Stream::entries_added_until(StreamId id) const {
  const uint64_t added = history_.entries_added;
  if (added == 0) return 0;
  if (id > history_.last_id) return std::nullopt;
  if (id == history_.last_id || length_ == 0) return static_cast<int64_t>(added);
  const StreamId first = first_id();
  if (id > first || history_.max_deleted_id >= first) return std::nullopt;
  return static_cast<int64_t>(added - length_ + (id == first ? 1 : 0));
}

bool Stream::has_gaps_from(StreamId id) const {
  return !history_.max_deleted_id.is_zero() && history_.max_deleted_id >= id;
}

size_t Stream::size() const {
  size_t elements = length_ + producers_.size();
  for (const auto& [name, group] : groups_) {
    elements += group.consumers().size() + group.pending().size();
  }
  return elements;
}

size_t Stream::memory_usage() const {
  constexpr size_t kTreeNode = 32;
  constexpr size_t kBlock = kTreeNode + sizeof(Blocks::value_type);
  constexpr size_t kConsumer = kTreeNode + sizeof(ConsumerGroup::Consumers::value_type);
  constexpr size_t kDelivery = 2 * (kTreeNode + sizeof(StreamId)) + sizeof(Delivery);
  size_t bytes = sizeof *this + block_bytes_ + blocks_.size() * kBlock + producers_.memory_usage();
  for (const auto& [name, group] : groups_) {
    bytes += kTreeNode + sizeof(Groups::value_type) + group.consumers().size() * kConsumer +
             group.pending().size() * kDelivery;
  }
  return bytes;
}

std::unique_ptr<Object> Stream::clone() const { return std::make_unique<Stream>(*this); }

}  // namespace picket::node
