#include "node/store/traits/stream_reader.hpp"

#include <map>
#include <vector>

#include "node/rdb/packed.hpp"
#include "node/store/traits/stream_writer.hpp"

namespace picket::node::rdb {
namespace {

Result<StreamId> read_sortable_id(Input& in) {
  const uint64_t millis = __builtin_bswap64(TRY(in.fixed<uint64_t>()));
  return StreamId{millis, __builtin_bswap64(TRY(in.fixed<uint64_t>()))};
}

Result<StreamId> read_id(Input& in) {
  const uint64_t millis = TRY(in.length());
  return StreamId{millis, TRY(in.length())};
}

/// Hands out the elements of one of a stream's listpacks.
class NodeElements {
 public:
  explicit NodeElements(Args elements) : rest_(elements) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }

  Result<Args> take(uint64_t count) {
    if (count > rest_.size()) return fail("a stream entry is incomplete");
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  Result<uint64_t> number() {
    const std::optional<int64_t> value = to_integer(TRY(take(1))[0]);
    if (!value) return fail("a stream entry has text in place of a number");
    return static_cast<uint64_t>(*value);
  }

 private:
  Args rest_;
};

class StreamReader {
 public:
  StreamReader(Input& in, Tag form, std::string_view active_times)
      : in_(in), form_(form), active_times_(active_times) {}

  Result<std::unique_ptr<Stream>> read() {
    for (uint64_t left = TRY(in_.length()); left > 0; --left) TRY(read_node());
    TRY(read_history());
    for (uint64_t left = TRY(in_.length()); left > 0; --left) TRY(read_group());
    if (form_ >= Tag::StreamWithProducers) TRY(read_producers(in_));
    if (form_ == Tag::StreamWithHistory && active_times_.remaining() > 0) TRY(read_aux_state());
    return std::move(stream_);
  }

 private:
  using Unowned = std::map<StreamId, Delivery>;

  Status read_node() {
    Input key{TRY(in_.string(scratch_))};
    const StreamId first = TRY(read_sortable_id(key));
    const std::string_view packed = TRY(in_.string(scratch_));
    TRY(unpacked_.read(Packing::Listpack, packed));
    // Entries share the node's field names, but here each new block gets a copy.
    constexpr size_t kMostGrowth = 256;
    name_budget_ = kMostGrowth * packed.size();
    NodeElements node{unpacked_.elements()};
    const uint64_t expected = stream_->length() + TRY(node.number());
    TRY(node.number());  // How many are deleted.
    const Args names = TRY(node.take(TRY(node.number())));
    TRY(node.take(1));
    while (!node.empty()) TRY(read_entry(node, first, names));
    if (stream_->length() != expected) return fail("a stream misstates its number of entries");
    return {};
  }

  Status read_entry(NodeElements& node, StreamId id, Args names) {
    const uint64_t flags = TRY(node.number());
    id.millis += TRY(node.number());
    id.sequence += TRY(node.number());
    fields_.clear();
    if ((flags & kEntrySharesFields) != 0) {
      for (const std::string_view name : names) {
        if (name.size() > name_budget_) return fail("a stream repeats long field names too often");
        name_budget_ -= name.size();
        fields_.insert(fields_.end(), {name, TRY(node.take(1))[0]});
      }
    } else {
      for (uint64_t left = TRY(node.number()); left > 0; --left) {
        for (const std::string_view word : TRY(node.take(2))) fields_.push_back(word);
      }
    }
    TRY(node.take(1));
    if ((flags & kEntryDeleted) != 0) return {};
    if (fields_.empty()) return fail("a stream entry has no fields");
    if (id <= stream_->history().last_id) return fail("a stream's ids are out of order");
    stream_->append(id, fields_);
    return {};
  }

  Status read_history() {
    if (TRY(in_.length()) != stream_->length()) return fail("a stream misstates its length");
    Stream::History history{.last_id = TRY(read_id(in_)), .entries_added = stream_->length()};
    if (form_ >= Tag::StreamWithHistory) {
      TRY(read_id(in_));  // The first entry's.
      history.max_deleted_id = TRY(read_id(in_));
      history.entries_added = std::min<uint64_t>(TRY(in_.length()), INT64_MAX);
    }
    if (history.last_id < stream_->newest_id()) return fail("a stream's ids are out of order");
    stream_->set_history(history);
    return {};
  }

  Status read_group() {
    ConsumerGroup* group = stream_->add_group(TRY(in_.string(scratch_)));
    if (group == nullptr) return fail("a stream has two groups of one name");
    group->last_delivered = TRY(read_id(in_));
    if (form_ < Tag::StreamWithHistory) {
      group->entries_read = stream_->entries_added_until(group->last_delivered);
    } else if (const auto read = static_cast<int64_t>(TRY(in_.length())); read >= 0) {
      group->entries_read = read;
    }

    Unowned unowned;
    for (uint64_t left = TRY(in_.length()); left > 0; --left) {
      const StreamId id = TRY(read_sortable_id(in_));
      const auto time = TRY(in_.fixed<UnixMillis>());
      const Delivery delivery{.time = std::max<UnixMillis>(time, 0), .count = TRY(in_.length())};
      if (!unowned.emplace(id, delivery).second) return fail("an entry is pending twice");
    }
    for (uint64_t left = TRY(in_.length()); left > 0; --left) TRY(read_consumer(*group, unowned));
    if (form_ >= Tag::StreamWithReleased) TRY(read_owned(*group, nullptr, unowned));
    if (!unowned.empty()) return fail("a pending entry has no consumer");
    return {};
  }

  Status read_consumer(ConsumerGroup& group, Unowned& unowned) {
    const std::string_view name = TRY(in_.string(scratch_));
    Consumer* consumer =
        group.add_consumer(name, std::max<UnixMillis>(TRY(in_.fixed<UnixMillis>()), 0));
    if (consumer == nullptr) return fail("a group has two consumers of one name");
    Input& source = form_ >= Tag::StreamWithActiveTimes ? in_ : active_times_;
    const bool recorded = &source == &in_ || source.remaining() > 0;
    const UnixMillis active_at = recorded ? TRY(source.fixed<UnixMillis>()) : consumer->seen_at;
    consumer->active_at = std::max(active_at, Consumer::kNeverActive);
    return read_owned(group, consumer, unowned);
  }

  /// Entries that XNACK released have no `owner`.
  Status read_owned(ConsumerGroup& group, Consumer* owner, Unowned& unowned) {
    for (uint64_t left = TRY(in_.length()); left > 0; --left) {
      auto pending = unowned.extract(TRY(read_sortable_id(in_)));
      if (pending.empty()) return fail("a consumer holds an entry that is not pending");
      Delivery& delivery = pending.mapped();
      delivery.owner = owner;
      owner != nullptr ? group.deliver(pending.key(), delivery)
                       : group.release(pending.key(), delivery.count);
    }
    return {};
  }

  Status read_producers(Input& in) {
    Producers& producers = stream_->producers();
    producers.limits.seconds = TRY(in.length());
    producers.limits.requests = TRY(in.length());
    if (!producers.limits.valid()) return fail("a stream's limits on requests are out of range");
    for (uint64_t left = TRY(in.length()); left > 0; --left) {
      const std::string name{TRY(in.string(scratch_))};
      for (uint64_t requests = TRY(in.length()); requests > 0; --requests) {
        const std::string_view request = TRY(in.string(scratch_));
        if (name.empty() || request.empty()) return fail("a producer or a request has no name");
        producers.record(name, request, TRY(read_id(in)));
      }
    }
    producers.added = TRY(in.length());
    producers.repeats = TRY(in.length());
    return {};
  }

  /// As beyond_shared_form() has written it.
  Status read_aux_state() {
    Input& in = active_times_;
    if (const auto version = TRY(in.fixed<uint8_t>()); version != kStreamStateVersion) {
      return fail("a stream's state has version {}, and this Picket reads version {}", version,
                  kStreamStateVersion);
    }
    for (const auto& named : stream_->groups()) {
      ConsumerGroup& group = *stream_->group(named.first);
      Consumer* stand_in = TRY(in.length()) != 0 ? group.consumer("") : nullptr;
      for (uint64_t left = TRY(in.length()); left > 0; --left) {
        const auto pending = group.pending().find(TRY(read_sortable_id(in)));
        if (pending == group.pending().end()) return fail("a released entry is not pending");
        group.release(pending->first, pending->second.count);
      }
      if (stand_in != nullptr) group.remove_consumer(*stand_in);
    }
    return read_producers(in);
  }

  Input& in_;
  Tag form_;
  Input active_times_;
  std::unique_ptr<Stream> stream_ = std::make_unique<Stream>();
  std::string scratch_;
  Unpacked unpacked_;
  size_t name_budget_ = 0;
  std::vector<std::string_view> fields_;
};

}  // namespace

Result<std::unique_ptr<Stream>> read_stream(Input& in, Tag form, std::string_view active_times) {
  return StreamReader{in, form, active_times}.read();
}

}  // namespace picket::node::rdb
