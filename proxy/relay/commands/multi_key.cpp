// Commands whose keys have different slots, and that need not be atomic.

#include "common/base/numbers.hpp"
#include "proxy/relay/commands/plan.hpp"
#include "proxy/routing/split.hpp"

namespace picket::proxy {
namespace {

Status split_by_slot(Call& call, Args args) {
  const auto split = std::make_shared<Split>(TRY(Split::of(call.command, args)));
  const bool writes = plan_for(call.command).writes;
  const Pending pending{call.client, writes ? Footprint{} : Footprint::several()};
  std::vector<Request*> parts;
  for (Split::Part& part : split->parts()) {
    parts.push_back(&pending.part(part.slot, std::move(part.request), writes));
  }
  pending.backend().submit_all(parts, [pending, split, writes](Replies replies) {
    pending.send_with([&](resp::Writer& out) -> Status {
      if (writes) TRY(check_whole_write(replies));
      return split->merge(replies, out);
    });
  });
  return {};
}

/// "PICKET WITH count (key dump)... command...": a node runs the command on copies of the keys.
Result<std::string> with_copies(const std::vector<size_t>& keys, Args args, Replies dumps,
                                size_t limit) {
  const NumberText count{keys.size()};
  std::vector<std::string_view> words{"PICKET", "WITH", count};
  size_t size = 0;
  for (size_t i = 0; i < keys.size(); ++i) {
    words.push_back(args[keys[i]]);
    words.push_back(TRY(decode(dumps[i])).text);
    size += dumps[i].size();
  }
  if (size > limit) {
    return fail("{}. They are too large to gather (see proxy-buffer-limit)",
                cross_slot().message());
  }
  words.insert(words.end(), args.begin(), args.end());
  return encode_request(words);
}

/// Having a node do the work keeps every option, error and reply exactly as they are on one slot.
Status gather(Call& call, Args args) {
  std::vector<size_t> keys;
  catalog::for_each_key(call.command, args,
                        [&](size_t index, catalog::KeyAccess) { keys.push_back(index); });
  const Pending pending{call.client};
  std::vector<Request*> parts;
  parts.reserve(keys.size());
  for (const size_t key : keys) {
    parts.push_back(&pending.part(slot_of(args[key]), encode_request({"DUMP", args[key]})));
  }
  pending.backend().submit_all(parts, [pending, keys, words = share(args)](Replies dumps) {
    const size_t limit = pending.backend().settings().proxy_buffer_limit;
    Result<std::string> request = with_copies(keys, words->args(), dumps, limit);
    if (!request) return pending.send(encode_error(request.message()));
    pending.ask(pending.part(slot_of(words->args()[keys.front()]), request.take()),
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
