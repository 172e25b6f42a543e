#include <deque>
#include <optional>
#include <string>

#include "common/base/numbers.hpp"
#include "node/commands/streams/common.hpp"
#include "node/migration/piece_copy.hpp"
#include "node/store/traits/growing_command.hpp"

namespace picket::node::migration {
namespace {

void send_group(std::string_view key, std::string_view name, const ConsumerGroup& group,
                resp::Writer out) {
  const std::string position = group.last_delivered.text();
  if (!group.entries_read) return out.bulks({"PICKET", "PIECE", key, "GROUP", name, position});
  out.bulks({"PICKET", "PIECE", key, "GROUP", name, position, NumberText{*group.entries_read}});
}

void send_consumer(std::string_view key, std::string_view group, const Consumer& consumer,
                   resp::Writer out) {
  out.bulks({"PICKET", "PIECE", key, "CONSUMER", group, consumer.name, NumberText{consumer.seen_at},
             NumberText{consumer.active_at}});
}

void send_delivery(std::string_view key, std::string_view group, StreamId id,
                   const Delivery& delivery, resp::Writer out) {
  if (delivery.is_released()) {
    return out.bulks({"PICKET", "PIECE", key, "RELEASED", group, id.text(),
                      NumberText{delivery.time}, NumberText{delivery.count}});
  }
  out.bulks({"PICKET", "PIECE", key, "PENDING", group, id.text(), delivery.owner->name,
             NumberText{delivery.time}, NumberText{delivery.count}});
}

void send_producer_totals(std::string_view key, const Producers& producers, resp::Writer out) {
  if (producers.is_unused()) return;
  out.bulks({"PICKET", "PIECE", key, "PRODUCERS", NumberText{producers.limits.seconds},
             NumberText{producers.limits.requests}, NumberText{producers.added},
             NumberText{producers.repeats}});
}

/// A request that the source has dropped meanwhile is older than all that it has kept, or was
/// pushed out by requests that push it out at the target too.
void finish_producers(std::string_view key, const Producers& producers, resp::Writer out) {
  if (producers.is_unused()) return;
  const Producers::ByAge& oldest = producers.by_oldest();
  const StreamId bound = oldest.empty() ? StreamId::max() : oldest.begin()->first;
  out.bulks({"PICKET", "PIECE", key, "FORGET", bound.text()});
  send_producer_totals(key, producers, out);
}

/// Walks the entries, each group's consumers and deliveries, and the producers' requests. What a
/// client touches is sent again as it then is. The groups' positions, the history and the
/// producers' totals change all the time, and go last.
class StreamCopy final : public PieceCopy {
 public:
  bool follow(const catalog::Command& command, Args args) override {
    const std::string_view name = command.name;
    if (name == "xdel") {
      touch_ids(Touch::Deletion, "", args.subspan(2));
    } else if (name == "xack") {
      touch_ids(Touch::Pending, args[2], args.subspan(3));
    } else if (name == "xclaim") {
      touch({Touch::Member, std::string{args[2]}, std::string{args[3]}});
      touch_ids(Touch::Pending, args[2], args.subspan(5));
    } else if (name == "xnack") {
      for (size_t i = 4; i < args.size(); ++i)
        touch_ids(Touch::Pending, args[2], args.subspan(i, 1));
    } else if (name == "xidmprecord") {
      touch({Touch::Request, std::string{args[2]}, std::string{args[3]}});
    } else if (name == "picket|piece") {
      return args[3] == "HISTORY" || args[3] == "PRODUCERS" || args[3] == "FORGET";
    } else if (name == "xgroup|createconsumer") {
      touch({Touch::Member, std::string{args[3]}, std::string{args[4]}});
    } else if (name == "xgroup|delconsumer") {
      touch({Touch::MemberRemoval, std::string{args[3]}, std::string{args[4]}});
    } else if (name == "xgroup|destroy") {
      touch({Touch::GroupRemoval, std::string{args[3]}});
    } else if (name != "xadd" && name != "xtrim" && name != "xgroup|create" &&
               name != "xgroup|setid") {
      return false;
    }
    return touched_bytes_ <= kMaxTouchedBytes;
  }

  bool step(const Entry& entry, resp::Writer out) override {
    const auto& stream = entry.as<Stream>();
    const std::string_view key = entry.key();
    send_trim(key, stream, out);
    // Requests need their limits first.
    send_producer_totals(key, stream.producers(), out);
    const bool has_entries = send_entries(key, stream, out);
    // A removal that is still to be sent would take along what the walk sends now.
    if (!send_touched(key, stream, out) || !has_entries || !send_groups(key, stream, out) ||
        !send_requests(key, stream.producers(), out)) {
      return false;
    }

    finish_producers(key, stream.producers(), out);
    for (const auto& [name, group] : stream.groups()) send_group(key, name, group, out);
    const Stream::History& history = stream.history();
    out.bulks({"PICKET", "PIECE", key, "HISTORY", history.last_id.text(),
               history.max_deleted_id.text(), NumberText{history.entries_added}});
    return true;
  }

 private:
  struct Touch {
    enum Kind : uint8_t { Deletion, Pending, Member, MemberRemoval, GroupRemoval, Request } kind;
    std::string group;     ///< Or the producer.
    std::string consumer;  ///< Or the request.
    StreamId id;

    [[nodiscard]] size_t bytes() const { return sizeof *this + group.size() + consumer.size(); }
  };

  /// The first of a group's consumers, and of its deliveries, that the walk has yet to send.
  struct GroupPlace {
    std::string group;
    std::optional<std::string> consumer = "";
    StreamId delivery;
  };

  void touch(Touch touched) { touched_bytes_ += touched_.emplace_back(std::move(touched)).bytes(); }

  /// The ids end at the first option.
  void touch_ids(Touch::Kind kind, std::string_view group, Args words) {
    for (const std::string_view word : words) {
      const Result<StreamId> id = parse_stream_id(word);
      if (!id) return;
      touch({kind, std::string{group}, "", *id});
    }
  }

  void send_trim(std::string_view key, const Stream& stream, resp::Writer out) {
    const StreamId first = stream.first_id();
    if (std::exchange(first_, first) == first) return;
    first.is_zero() ? out.bulks({"XTRIM", key, "MAXLEN", "0"})
                    : out.bulks({"XTRIM", key, "MINID", first.text()});
  }

  // These each write up to a part, and return whether nothing is left.

  bool send_entries(std::string_view key, const Stream& stream, resp::Writer out) {
    const size_t full = out.mark() + kPartBytes;
    const std::optional<StreamId> from = last_sent_.next();
    if (!from) return true;
    stream.ascend(*from, StreamId::max(), [&](StreamId id, Args fields) {
      out.array(3 + fields.size());
      out.bulk("XADD");
      out.bulk(key);
      out.bulk(id.text());
      for (const std::string_view word : fields) out.bulk(word);
      last_sent_ = id;
      return out.mark() < full;
    });
    return out.mark() < full;
  }

  bool send_touched(std::string_view key, const Stream& stream, resp::Writer out) {
    for (const size_t full = out.mark() + kPartBytes; !touched_.empty() && out.mark() < full;
         touched_.pop_front()) {
      send_again(key, stream, touched_.front(), out);
      touched_bytes_ -= touched_.front().bytes();
    }
    return touched_.empty();
  }

  bool send_groups(std::string_view key, const Stream& stream, resp::Writer out) {
    const size_t full = out.mark() + kPartBytes;
    const Stream::Groups& groups = stream.groups();
    for (auto next = groups.lower_bound(place_.group); next != groups.end(); ++next) {
      if (next->first != place_.group) place_ = {.group = next->first};
      if (!send_members(key, next->second, full, out)) return false;
    }
    return true;
  }

  bool send_members(std::string_view key, const ConsumerGroup& group, size_t full,
                    resp::Writer out) {
    const ConsumerGroup::Consumers& consumers = group.consumers();
    for (auto next = place_.consumer ? consumers.lower_bound(*place_.consumer) : consumers.end();
         next != consumers.end(); ++next) {
      place_.consumer = next->first;
      if (out.mark() >= full) return false;
      send_consumer(key, place_.group, next->second, out);
    }
    place_.consumer.reset();
    for (auto next = group.pending().lower_bound(place_.delivery); next != group.pending().end();
         ++next) {
      place_.delivery = next->first;
      if (out.mark() >= full) return false;
      send_delivery(key, place_.group, next->first, next->second, out);
    }
    return true;
  }

  bool send_requests(std::string_view key, const Producers& producers, resp::Writer out) {
    const size_t full = out.mark() + kPartBytes;
    const Producers::ByName& all = producers.all();
    for (auto producer = all.lower_bound(next_producer_); producer != all.end(); ++producer) {
      if (std::exchange(next_producer_, producer->first) != producer->first) next_request_.clear();
      const auto& entries = producer->second.entries;
      for (auto next = entries.lower_bound(next_request_); next != entries.end(); ++next) {
        next_request_ = next->first;
        if (out.mark() >= full) return false;
        out.bulks({"XIDMPRECORD", key, producer->first, next->first, next->second.text()});
      }
    }
    return true;
  }

  static void send_again(std::string_view key, const Stream& stream, const Touch& touched,
                         resp::Writer out) {
    const ConsumerGroup* group = stream.group(touched.group);
    switch (touched.kind) {
      case Touch::Deletion:
        // The command may have named an id that was added only later.
        if (!stream.contains(touched.id)) out.bulks({"XDEL", key, touched.id.text()});
        return;
      case Touch::Pending:
        if (group == nullptr || !group->pending().contains(touched.id)) {
          return out.bulks({"XACK", key, touched.group, touched.id.text()});
        }
        return send_delivery(key, touched.group, touched.id, group->pending().at(touched.id), out);
      case Touch::Member:
        if (group == nullptr || !group->consumers().contains(touched.consumer)) return;
        return send_consumer(key, touched.group, group->consumers().at(touched.consumer), out);
      case Touch::Request:
        if (const auto id = stream.producers().find(touched.group, touched.consumer)) {
          out.bulks({"XIDMPRECORD", key, touched.group, touched.consumer, id->text()});
        }
        return;
      case Touch::MemberRemoval:
      case Touch::GroupRemoval:
        // XGROUP fails for what the target does not have yet.
        send_group(key, touched.group, ConsumerGroup{}, out);
        return touched.kind == Touch::GroupRemoval
                   ? out.bulks({"XGROUP", "DESTROY", key, touched.group})
                   : out.bulks({"XGROUP", "DELCONSUMER", key, touched.group, touched.consumer});
    }
  }

  StreamId first_;  ///< The target has no entry below it.
  StreamId last_sent_;
  GroupPlace place_;
  std::string next_producer_;
  std::string next_request_;
  std::deque<Touch> touched_;
  size_t touched_bytes_ = 0;
};

}  // namespace

std::unique_ptr<PieceCopy> copy_of_stream() { return std::make_unique<StreamCopy>(); }

}  // namespace picket::node::migration
