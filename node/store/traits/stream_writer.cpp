#include "node/store/traits/stream_writer.hpp"

#include <vector>

#include "node/rdb/packed.hpp"

namespace picket::node::rdb {
namespace {

/// Sixteen bytes that sort as ids do.
void write_sortable_id(Output& out, StreamId id) {
  out.fixed(__builtin_bswap64(id.millis));
  out.fixed(__builtin_bswap64(id.sequence));
}

void write_id(Output& out, StreamId id) {
  out.length(id.millis);
  out.length(id.sequence);
}

void write_released(Output& out, const ConsumerGroup& group) {
  out.length(group.released().size());
  for (const auto& [place, id] : group.released()) write_sortable_id(out, id);
}

/// Whether an older form has to make up the consumer that holds the released entries.
bool needs_stand_in(const ConsumerGroup& group) {
  return !group.released().empty() && !group.consumers().contains("");
}

// The producers are a head, each of them, and a tail.

void write_producers_head(Output& out, const Producers& producers) {
  out.length(producers.limits.seconds);
  out.length(producers.limits.requests);
  out.length(producers.all().size());
}

void write_producer(Output& out, const Producers::ByName::value_type& named) {
  out.string(named.first);
  out.length(named.second.by_age.size());
  for (const auto& [id, request] : named.second.by_age) {
    out.string(request);
    write_id(out, id);
  }
}

void write_producers_tail(Output& out, const Producers& producers) {
  out.length(producers.added);
  out.length(producers.repeats);
}

/// One listpack: the first entry's field names, then each entry with its id relative to the first.
class NodeBuilder {
 public:
  void add(StreamId id, Args fields) {
    const auto pairs = static_cast<int64_t>(fields.size() / 2);
    if (count_++ == 0) {
      first_ = id;
      for (size_t i = 0; i < fields.size(); i += 2) names_.emplace_back(fields[i]);
    }
    bool shared = std::ssize(names_) == pairs;
    for (size_t i = 0; shared && i < names_.size(); ++i) shared = names_[i] == fields[2 * i];

    entries_.integer(shared ? kEntrySharesFields : 0);
    entries_.integer(static_cast<int64_t>(id.millis - first_.millis));
    entries_.integer(static_cast<int64_t>(id.sequence - first_.sequence));
    if (!shared) entries_.integer(pairs);
    for (size_t i = 0; i < fields.size(); i += 2) {
      if (!shared) entries_.text(fields[i]);
      entries_.text(fields[i + 1]);
    }
    entries_.integer(shared ? 3 + pairs : 4 + 2 * pairs);  // Its elements so far.
  }

  void write(Output& out) const {
    ListpackBuilder node;
    node.integer(count_);
    node.integer(0);  // None is deleted.
    node.integer(std::ssize(names_));
    for (const std::string& name : names_) node.text(name);
    node.integer(0);
    node.append(entries_);

    out.length(2 * sizeof(uint64_t));
    write_sortable_id(out, first_);
    out.string(node.finish());
  }

 private:
  StreamId first_;
  int64_t count_ = 0;
  std::vector<std::string> names_;
  ListpackBuilder entries_;
};

}  // namespace

bool StreamWriter::step(Output& out) {
  switch (phase_) {
    case Phase::CountNodes:
      count_node(out);
      break;
    case Phase::Nodes:
      write_node(out);
      break;
    case Phase::Group:
      write_group(out);
      break;
    case Phase::Deliveries:
      write_deliveries(out);
      break;
    case Phase::Consumers:
      write_consumer(out);
      break;
    case Phase::Producers:
      write_next_producer(out);
      break;
    case Phase::Done:
      break;
  }
  return phase_ == Phase::Done;
}

bool StreamWriter::visit_node(FunctionRef<void(StreamId, Args)> visit) {
  constexpr StreamBlockLimits kLimits;
  if (!next_) return false;
  size_t entries = 0;
  size_t bytes = 0;
  stream_.ascend(*next_, StreamId::max(), [&](StreamId id, Args fields) {
    visit(id, fields);
    next_ = id.next();
    for (const std::string_view field : fields) bytes += field.size();
    return ++entries < kLimits.entries && bytes < kLimits.bytes;
  });
  return entries > 0;
}

// The number of listpacks comes before them, so the entries are walked twice.
void StreamWriter::count_node(Output& out) {
  if (visit_node([](StreamId, Args) {})) {
    ++nodes_;
    return;
  }
  out.length(nodes_);
  next_ = StreamId{};
  phase_ = Phase::Nodes;
}

void StreamWriter::write_node(Output& out) {
  NodeBuilder node;
  if (visit_node([&](StreamId id, Args fields) { node.add(id, fields); })) return node.write(out);
  write_history(out);
  phase_ = Phase::Group;
}

void StreamWriter::write_history(Output& out) {
  out.length(stream_.length());
  write_id(out, stream_.history().last_id);
  write_id(out, stream_.first_id());
  write_id(out, stream_.history().max_deleted_id);
  out.length(stream_.history().entries_added);
  out.length(stream_.groups().size());
}

void StreamWriter::write_group(Output& out) {
  if (group_ == stream_.groups().end()) {
    phase_ = form_ == Tag::StreamWithReleased ? Phase::Producers : Phase::Done;
    if (phase_ == Phase::Producers) write_producers_head(out, stream_.producers());
    producer_ = stream_.producers().all().begin();
    return;
  }
  const auto& [name, group] = *group_;
  out.string(name);
  write_id(out, group.last_delivered);
  out.length(group.entries_read.value_or(-1));
  out.length(group.pending().size());
  delivery_ = group.pending().begin();
  phase_ = Phase::Deliveries;
}

void StreamWriter::write_deliveries(Output& out) {
  constexpr int kBatch = 512;
  const ConsumerGroup& group = group_->second;
  for (int done = 0; delivery_ != group.pending().end(); ++done, ++delivery_) {
    if (done == kBatch) return;
    write_sortable_id(out, delivery_->first);
    out.fixed(delivery_->second.shown_time());
    out.length(delivery_->second.count);
  }
  const bool stands_in = form_ != Tag::StreamWithReleased && needs_stand_in(group);
  out.length(group.consumers().size() + (stands_in ? 1 : 0));
  if (stands_in) write_one_consumer({}, out);
  consumer_ = group.consumers().begin();
  phase_ = Phase::Consumers;
}

void StreamWriter::write_consumer(Output& out) {
  if (consumer_ == group_->second.consumers().end()) {
    if (form_ == Tag::StreamWithReleased) write_released(out, group_->second);
    ++group_;
    phase_ = Phase::Group;
    return;
  }
  write_one_consumer(consumer_++->second, out);
}

void StreamWriter::write_one_consumer(const Consumer& consumer, Output& out) {
  out.string(consumer.name);
  out.fixed(consumer.seen_at);
  if (form_ >= Tag::StreamWithActiveTimes) out.fixed(consumer.active_at);
  const ConsumerGroup::Queue& released = group_->second.released();
  const bool holds_released = form_ != Tag::StreamWithReleased && consumer.name.empty();
  out.length(consumer.pending.size() + (holds_released ? released.size() : 0));
  for (const StreamId id : consumer.pending) write_sortable_id(out, id);
  if (!holds_released) return;
  for (const auto& [place, id] : released) write_sortable_id(out, id);
}

void StreamWriter::write_next_producer(Output& out) {
  if (producer_ != stream_.producers().all().end()) return write_producer(out, *producer_++);
  write_producers_tail(out, stream_.producers());
  phase_ = Phase::Done;
}

std::string beyond_shared_form(const Stream& stream) {
  Buffer bytes;
  Output out{bytes, /*compress=*/false};
  for (const auto& [group_name, group] : stream.groups()) {
    if (needs_stand_in(group)) out.fixed(Consumer::kNeverActive);
    for (const auto& [name, consumer] : group.consumers()) out.fixed(consumer.active_at);
  }
  if (!stream.has_redis8_state()) return std::string{bytes.view()};

  out.fixed(kStreamStateVersion);
  for (const auto& [name, group] : stream.groups()) {
    out.length(needs_stand_in(group) ? 1 : 0);
    write_released(out, group);
  }
  write_producers_head(out, stream.producers());
  for (const auto& named : stream.producers().all()) write_producer(out, named);
  write_producers_tail(out, stream.producers());
  return std::string{bytes.view()};
}

}  // namespace picket::node::rdb
