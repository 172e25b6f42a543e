// Requests that are atomic over several shards. Their home is the owner of their first key.

#include "common/base/numbers.hpp"
#include "common/catalog/split.hpp"
#include "proxy/relay/commands/plan.hpp"

namespace picket::proxy {
namespace {

constexpr std::string_view kNextIsAlone = "*3\r\n$6\r\nPICKET\r\n$4\r\nNEXT\r\n$5\r\nALONE\r\n";
constexpr std::string_view kNextIsAged =
    "*4\r\n$6\r\nPICKET\r\n$4\r\nNEXT\r\n$5\r\nALONE\r\n$4\r\nAGED\r\n";
constexpr std::string_view kAgedReply = "*2\r\n:";

/// Each shard answers for its keys, and tells how long they have been as they are. If that is
/// longer than the whole round took, all the values were there together when it began.
struct AgedRead {
  Pending pending;
  const catalog::Command& command;
  OwnedArgs words;
  std::optional<catalog::Split> split;
  Instant started;

  void finish(Replies aged) const {
    const Duration round = pending.backend().host().now() - started;
    // The clocks of two machines may run at different speeds.
    const int64_t least_age = to_micros(round + round / 8);
    std::vector<std::string> replies;
    for (std::string_view reply : aged) {
      if (!reply.starts_with(kAgedReply)) return pending.send(reply);
      reply.remove_prefix(kAgedReply.size());
      const size_t end = reply.find('\r');
      if (to_integer(reply.substr(0, end)).value_or(0) <= least_age && aged.size() > 1) {
        ++pending.backend().stats().reads_repeated;
        return void(send_whole(pending, command, words.args()));
      }
      replies.emplace_back(reply.substr(end + 2));
    }
    pending.send_with([&](resp::Writer& out) { return split->merge(replies, out); });
  }
};

}  // namespace

bool send_whole(const Pending& pending, const catalog::Command& command, Args args) {
  const Plan& plan = plan_for(command);
  Request& request =
      pending.part(Footprint::of(command, args).slot(), encode_request(args), plan.writes);
  if (plan.prepare != nullptr) plan.prepare(pending.client(), args, request);
  Client& client = pending.client();
  if (plan.writes) client.written.add(pending.backend().routes(), client.database, command, args);
  request.bytes.insert(0, kNextIsAlone);
  ++request.envelope.commands;
  return pending.ask(request, [pending](std::string_view reply) { pending.send(reply); });
}

void read_in_one_round(const Pending& pending, const catalog::Command& command, Args args) {
  Backend& backend = pending.backend();
  const auto read = std::make_shared<AgedRead>(AgedRead{pending, command, OwnedArgs{args}});
  auto split = catalog::Split::of(command, read->words.args(), [&backend](std::string_view key) {
    return backend.routes().owner({0, slot_of(key)});
  });
  if (!split) return pending.send(encode_error(split.message()));
  std::vector<Request*> parts;
  for (const catalog::Split::Part& part : read->split.emplace(split.take()).parts()) {
    parts.push_back(&pending.part(slot_of(part.words[1]),
                                  std::string{kNextIsAged} + encode_request(part.words)));
    ++parts.back()->envelope.commands;
  }
  read->started = backend.host().now();
  backend.submit_all(parts, [read](Replies replies) { read->finish(replies); });
}

}  // namespace picket::proxy
