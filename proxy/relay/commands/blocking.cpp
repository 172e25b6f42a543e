// Commands that block. Each waits in a seat, or else on a link of its own, and goes on waiting at a
// new primary.

#include <algorithm>

#include "proxy/relay/commands/plan.hpp"

namespace picket::proxy {
namespace {

using Words = std::vector<std::string>;

std::vector<std::string_view> views_of(const Words& words) { return {words.begin(), words.end()}; }

void make_blocking(Request& request, Args args, const catalog::BlockTimeout& timeout,
                   const Backend& backend) {
  RequestExtras& extras = request.extra();
  extras.needs_own_link = !backend.routes().has_transactions();
  if (!extras.needs_own_link) request.envelope.kind = LinkKind::Waiting;
  extras.timeout = timeout;
  extras.words = OwnedArgs{args};
  if (timeout.length != Duration{}) extras.blocks_until = backend.host().now() + timeout.length;
}

/// Blocking requests that run side by side for one client.
class Waits {
 public:
  /// With `first_wins`, one reply that is not null ends the others. `nothing` is the reply to a
  /// part that is cancelled, if that is not a null.
  static void start(Pending pending, std::vector<Request*> parts, bool first_wins, Merge merge,
                    std::string_view nothing = {}) {
    const auto waits = std::make_shared<Waits>(pending, parts, first_wins, merge);
    pending.client().on_blocked([waits, nothing](std::string_view error) {
      waits->cancel(error.empty() ? nothing : error);
    });
    for (size_t i = 0; i < parts.size(); ++i) {
      parts[i]->extra().then = [waits, i](Request&, std::string_view reply) {
        waits->on_reply(i, reply);
      };
    }
    for (Request* part : parts) pending.backend().submit(*part);
  }

  Waits(Pending pending, std::vector<Request*> parts, bool first_wins, Merge merge)
      : pending_(pending), open_(std::move(parts)), first_wins_(first_wins), merge_(merge) {}

 private:
  void on_reply(size_t index, std::string_view reply) {
    open_[index] = nullptr;
    replies_.emplace_back(reply);
    if (replies_.size() == open_.size()) {
      pending_.send_with([this](resp::Writer& out) { return merge_(replies_, out); });
    } else if (first_wins_ && !is_null_array(reply)) {
      cancel({});
    }
  }

  void cancel(std::string_view reply) {
    for (Request* const& part : open_) {
      if (part == nullptr) continue;
      const std::shared_ptr<Link> link = part->extras->own_link;
      const std::string_view nothing = reply.empty() ? null_array(part->envelope.protocol) : reply;
      // Without a seat, closing its connection is what ends a wait at the node.
      if (link) {
        link->abandon(nothing);
      } else if (part->extras->link != nullptr) {
        part->extras->link->cancel(*part, nothing);
      }
    }
  }

  Pending pending_;
  std::vector<Request*> open_;
  std::vector<std::string> replies_;
  bool first_wins_;
  Merge merge_;
};

Request& blocking_part(const Pending& pending, const catalog::Command& command, Args args) {
  const bool writes = plan_for(command).writes;
  Request& part = pending.part(Footprint::of(command, args).slot(), encode_request(args), writes);
  make_blocking(part, args, *catalog::BlockTimeout::find(command, args), pending.backend());
  Client& client = pending.client();
  if (writes) client.written.add(pending.backend().routes(), client.database, command, args);
  return part;
}

/// Whether no node could run it.
bool lives_apart(const Client& client, const catalog::Command& command, Args args) {
  const Routes& routes = client.relay().routes();
  return !routes.has_transactions() && routes.is_sharded(client.database) &&
         Footprint::of(command, args).has_several();
}

Status block(Call& call, Args args) {
  if (lives_apart(call.client, call.command, args)) return cross_slot();
  const Pending pending{call.client};
  Waits::start(pending, {&blocking_part(pending, call.command, args)}, false, resp::merge_first);
  return {};
}

/// XREAD as one command for each stream.
std::vector<Words> one_for_each_stream(const catalog::Command& xread, const Words& words) {
  const std::vector<size_t> streams = catalog::stream_positions(xread, views_of(words));
  std::vector<Words> commands;
  for (const size_t stream : streams) {
    Words& one = commands.emplace_back(words.begin(), words.begin() + streams.front());
    one.push_back(words[stream]);
    one.push_back(words[stream + streams.size()]);
  }
  return commands;
}

void wait_for_streams(Pending pending, const catalog::Command& xread,
                      const std::vector<Words>& commands) {
  if (!pending.client().is_open()) return pending.send(null_array(Protocol::Resp2));
  std::vector<Request*> parts;
  parts.reserve(commands.size());
  for (const Words& one : commands) parts.push_back(&blocking_part(pending, xread, views_of(one)));
  Waits::start(pending, parts, true, resp::merge_elements);
}

/// Reads every stream without blocking, so that all that has entries is in the reply; and only if
/// none has, waits for the first.
void read_streams_apart(Pending pending, const catalog::Command& xread, const Words& words) {
  const std::vector<Words> commands = one_for_each_stream(xread, words);
  const auto timeout = catalog::BlockTimeout::find(xread, views_of(words));
  std::vector<Request*> parts;
  for (const Words& one : commands) {
    std::vector<std::string_view> now = views_of(one);
    while (const auto option = catalog::BlockTimeout::find(xread, now)) {
      now.erase(now.begin() + option->index - 1, now.begin() + option->index + 1);
    }
    parts.push_back(&pending.part(slot_of(now[now.size() - 2]), encode_request(now)));
  }
  pending.backend().submit_all(parts, [=, &xread](Replies replies) {
    if (timeout && std::ranges::all_of(replies, is_null_array)) {
      return wait_for_streams(pending, xread, commands);
    }
    pending.send_with([replies](resp::Writer& out) { return resp::merge_elements(replies, out); });
  });
}

/// The id that "$" stands for, from XREVRANGE's reply. After an error, XREAD will give its own.
std::string newest_id(std::string_view reply) {
  const Result<resp::Value> entries = decode(reply);
  if (!entries) return "$";
  if (entries->elements.empty() || entries->elements.front().elements.empty()) return "0-0";
  return std::string{entries->elements.front().elements.front().text};
}

/// "$" is fixed first: sent again after a failover, it would skip the entries added meanwhile.
Status xread(Call& call, Args args) {
  const catalog::Command& command = call.command;
  const std::vector<size_t> streams = catalog::stream_positions(command, args);
  const bool apart = lives_apart(call.client, command, args);
  const Pending pending{call.client};
  if (streams.empty()) {
    pending.ask(pending.part(Footprint::of(command, args).slot(), encode_request(args)),
                [pending](std::string_view reply) { pending.send(reply); });
    return {};
  }

  std::vector<size_t> open_ids;
  std::vector<Request*> parts;
  for (const size_t stream : streams) {
    if (args[stream + streams.size()] != "$") continue;
    open_ids.push_back(stream + streams.size());
    parts.push_back(&pending.part(slot_of(args[stream]), encode_request({"XREVRANGE", args[stream],
                                                                         "+", "-", "COUNT", "1"})));
  }
  pending.backend().submit_all(
      parts, [=, &command, words = Words{args.begin(), args.end()}](Replies newest) mutable {
        for (size_t i = 0; i < newest.size(); ++i) words[open_ids[i]] = newest_id(newest[i]);
        apart ? read_streams_apart(pending, command, words)
              : wait_for_streams(pending, command, {words});
      });
  return {};
}

/// WAIT and WAITAOF: each shard that the client has written to is asked about all of its writes,
/// and the worst answer counts.
Status wait_for_copies(Call& call, Args args) {
  const catalog::BlockTimeout timeout = *catalog::BlockTimeout::find(call.command, args);
  const Pending pending{call.client};
  std::vector<Request*> parts;
  for (const ShardId shard : call.client.written.to_ask(call.relay().routes())) {
    parts.push_back(&pending.part(Place{.shard = shard}, encode_request(args)));
    make_blocking(*parts.back(), args, timeout, pending.backend());
  }
  Waits::start(pending, parts, false, resp::merge_minimum,
               call.command.name == "wait" ? ":0\r\n" : "*2\r\n:0\r\n:0\r\n");
  return {};
}

}  // namespace

void add_blocking_commands(Plans& plans) {
  for (const catalog::Command& command : catalog::all()) {
    if (command.routing.timeout == catalog::Timeout::None) continue;
    plans[command].handler =
        command.routing.route == catalog::Route::AllShards ? wait_for_copies : block;
  }
  plans.handle({{"xread", xread}});
}

}  // namespace picket::proxy
