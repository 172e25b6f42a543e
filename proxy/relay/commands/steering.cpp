// The commands by which a client watches or holds up others, and SYNC.

#include "proxy/relay/commands/cluster_wide.hpp"

namespace picket::proxy {
namespace {

using frontend::Trackers;

void set_tracking(const Pending& pending, const std::optional<Trackers::Mode>& wanted) {
  Client& client = pending.client();
  Tracker& tracker = client.relay().tracker();
  const Status set = tracker.table().set(client.id(), client.is_open() ? wanted : std::nullopt);
  const Trackers::Mode* mode = tracker.table().find(client.id());
  if (mode == nullptr) tracker.stop(client.id());
  client.tracks = mode != nullptr;
  client.ignores_own_changes = mode != nullptr && mode->no_loop;
  pending.send(set ? std::string{kOkReply} : encode_error(set.message()));
}

Status client_tracking(Call& call, Args args) {
  const auto wanted = TRY(Trackers::parse(args, [](uint64_t) { return true; }));
  const uint64_t target = wanted ? wanted->redirect : 0;
  const auto exists = std::make_shared<bool>(target == 0);
  call.relay().host().on_every_relay(
      [exists, target](Relay& relay) { *exists |= relay.find_client(target) != nullptr; },
      [pending = Pending{call.client}, wanted, exists] {
        if (!*exists) return pending.send(encode_error(Trackers::no_such_target().message()));
        if (!wanted) return set_tracking(pending, wanted);
        pending.client().relay().tracker().when_ready([=] { set_tracking(pending, wanted); });
      });
  return {};
}

Status about_tracking(Call& call, Args args) {
  Trackers& table = call.relay().tracker().table();
  Trackers::Mode* mode = table.find(call.client.id());
  const bool exception = mode != nullptr && mode->exception;
  TRY(table.answer(call.client.id(), args, call.reply));
  // A queued CLIENT CACHING has had its effect, and must not reach beyond its transaction.
  if (call.is_late && mode != nullptr) mode->exception = exception;
  return {};
}

Status client_no_touch(Call& call, Args args) {
  call.client.no_touch = TRY(frontend::parse_switch(args[2]));
  call.reply.ok();
  return {};
}

Status client_unblock(Call& call, Args args) {
  const frontend::Unblocking order = TRY(frontend::Unblocking::parse(args));
  const auto found = std::make_shared<bool>();
  call.relay().host().on_every_relay(
      [order, found](Relay& relay) {
        Client* client = relay.find_client(order.id);
        const std::string error = order.with_error ? encode_error(order.kError) : "";
        *found |= client != nullptr && client->unblock(error);
      },
      [pending = Pending{call.client}, found] { pending.send(*found ? ":1\r\n" : ":0\r\n"); });
  return {};
}

/// Pauses this proxy; or with no more than two words, lets it go on.
Status pause_here(Call& call, Args args, std::function<void(const Pending&)> then) {
  std::optional<frontend::Pause> pause;
  if (args.size() > 2) pause = TRY(frontend::Pause::parse(args, call.relay().host().unix_millis()));
  call.relay().host().on_every_relay(
      [pause](Relay& relay) { pause ? relay.pause(*pause) : relay.end_pause(); },
      [pending = Pending{call.client}, then = std::move(then)] { then(pending); });
  return {};
}

Status picket_pause(Call& call, Args args) {
  TRY(check_cluster_secret(call));
  return pause_here(call, args, [](const Pending& pending) { pending.send(kOkReply); });
}

/// The primaries hold back what gets past a proxy that has not heard. The proxies come first, so
/// that no write stands in the way of the reads on a link.
Status client_pause(Call& call, Args args) {
  std::vector<std::string_view> words{"PICKET", "PAUSE"};
  words.insert(words.end(), args.begin() + 2, args.end());
  const auto ask_others = [for_proxies = encode_request(words),
                           for_nodes = encode_request(args)](const Pending& pending) {
    Backend& backend = pending.backend();
    pending.client().relay().visits().ask(other_proxies(backend), for_proxies, [=](Replies) {
      const std::vector<Request*> parts = pending.part_for_shards(for_nodes);
      for (Request* part : parts) part->envelope.kind = LinkKind::Urgent;
      pending.backend().submit_all(
          parts, [=](Replies replies) { send_merged(pending, replies, true, resp::merge_first); });
    });
  };
  return pause_here(call, args, ask_others);
}

Status monitor(Call& call, Args args) {
  TRY(check_cluster_secret(call));
  call.relay().monitors().add(call.client.id(), args.size() == 1,
                              [pending = Pending{call.client}] { pending.send(kOkReply); });
  return {};
}

Status replconf(Call& call, Args args) {
  for (size_t i = 1; i + 1 < args.size(); i += 2) {
    if (iequals(args[i], "rdb-filter-only"))
      return fail("ERR the proxy sends only whole snapshots; ask a node for a part");
  }
  call.reply.ok();
  return {};
}

Status send_snapshot(Call& call, Args /*args*/) {
  const Pending pending{call.client};
  const auto on_made = [pending](Result<std::shared_ptr<const io::File>> file) {
    const Result<uint64_t> size = file ? (*file)->size() : file.take_error();
    if (!size) return pending.send(encode_error("ERR " + size.message()));
    pending.send(fmt::format("${}\r\n", *size));
    if (pending.client().is_open()) pending.client().send_file(file.take());
  };
  call.relay().host().export_snapshot(call.relay().settings(), on_made);
  return {};
}

}  // namespace

void add_steering_commands(Plans& plans) {
  plans.handle({
      {"client|caching", about_tracking},
      {"client|getredir", about_tracking},
      {"client|no-touch", client_no_touch},
      {"client|pause", client_pause},
      {"client|tracking", client_tracking},
      {"client|trackinginfo", about_tracking},
      {"client|unblock", client_unblock},
      {"client|unpause", client_pause},
      {"monitor", monitor},
      {"picket|monitor", monitor},
      {"picket|pause", picket_pause},
      {"replconf", replconf},
      {"sync", send_snapshot},
  });
}

}  // namespace picket::proxy
