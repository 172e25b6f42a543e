// Commands whose keys have different slots, where they are not atomic: with `proxy-split-commands`,
// or below FeatureLevel::Transactions.

#include "common/base/numbers.hpp"
#include "common/catalog/split.hpp"
#include "proxy/relay/commands/plan.hpp"

namespace picket::proxy {
namespace {

/// Cutting by slot, not by shard, keeps each part valid however the slots move.
Status split_by_slot(Call& call, Args args) {
  const auto split = std::make_shared<catalog::Split>(TRY(
      catalog::Split::of(call.command, args, [](std::string_view key) { return slot_of(key); })));
  const bool writes = plan_for(call.command).writes;
  const Pending pending{call.client, writes ? Footprint{} : Footprint::several()};
  std::vector<Request*> parts;
  for (const auto& [slot, words] : split->parts()) {
    parts.push_back(&pending.part(static_cast<Slot>(slot), encode_request(words), writes));
  }
  pending.backend().submit_all(parts, [pending, split, writes](Replies replies) {
    pending.send_with([&](resp::Writer& out) -> Status {
      if (writes) TRY(resp::check_whole_write(replies));
      return split->merge(replies, out);
    });
  });
  return {};
}

/// PICKET WITH count (key dump)... command...
Result<std::string> command_on_copies(Args words, Args keys, Replies dumps, size_t limit) {
  const NumberText count{keys.size()};
  std::vector<std::string_view> request{"PICKET", "WITH", count};
  size_t total = 0;
  for (size_t i = 0; i < keys.size(); ++i) {
    request.insert(request.end(), {keys[i], TRY(decode(dumps[i])).text});
    total += request.back().size();
  }
  if (total > limit) {
    return fail("{}. They are too large to gather (see proxy-buffer-limit)",
                cross_slot().message());
  }
  request.insert(request.end(), words.begin(), words.end());
  return encode_request(request);
}

/// A read-only command on keys that live apart. Their dumps are fetched, and a node runs it on the
/// copies, which keeps every option, error and reply exactly as they are on one slot.
Status gather(Call& call, Args args) {
  const Pending pending{call.client};
  const SharedArgs words = share(args);
  std::vector<std::string_view> keys;
  std::vector<Request*> parts;
  catalog::for_each_key(call.command, args, [&](size_t index, catalog::KeyAccess) {
    const std::string_view key = keys.emplace_back(words->args()[index]);
    parts.push_back(&pending.part(slot_of(key), encode_request({"DUMP", key})));
  });
  pending.backend().submit_all(parts, [pending, words, keys](Replies dumps) {
    const size_t limit = pending.backend().settings().proxy_buffer_limit;
    Result<std::string> request = command_on_copies(words->args(), keys, dumps, limit);
    if (!request) return pending.send(encode_error(request.message()));
    pending.ask(pending.part(slot_of(keys.front()), request.take()),
                [pending](std::string_view reply) { pending.send(reply); });
  });
  return {};
}

/// A shard channel has a slot whatever the client's database.
void use_database_zero(Client& /*client*/, Args /*args*/, Request& request) {
  request.envelope.place.database = 0;
}

}  // namespace

void add_multi_key_commands(Plans& plans) {
  for (const catalog::Command& command : catalog::all()) {
    Plan& plan = plans[command];
    if (command.routing.route == catalog::Route::Split) plan.handler = split_by_slot;
    if (command.routing.route == catalog::Route::Gather) plan.handler = gather;
    if (command.names_channels()) plan.prepare = use_database_zero;
  }
}

}  // namespace picket::proxy
