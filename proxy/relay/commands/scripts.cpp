// Scripts and functions. A script runs where its declared keys live.

#include <algorithm>

#include "common/base/digest.hpp"
#include "proxy/relay/commands/cluster_wide.hpp"

namespace picket::proxy {
namespace {

void run_as_user(Client& client, Args /*args*/, Request& request) {
  const std::string preamble = client.acl_preamble();
  if (preamble.empty()) return;
  request.bytes.insert(0, preamble);
  ++request.envelope.commands;
}

void prepare_eval(Client& client, Args args, Request& request) {
  remember_script(client.relay(), args[1]);
  run_as_user(client, args, request);
}

void prepare_evalsha(Client& client, Args args, Request& request) {
  if (auto script = client.relay().scripts().find(args[1])) request.extra().script = script;
  run_as_user(client, args, request);
}

Status script_load(Call& call, Args args) {
  remember_script(call.relay(), args[2]);
  return ask_every_shard(call, args, resp::merge_first);
}

Status script_flush(Call& call, Args args) {
  const Pending pending{call.client};
  pending.backend().submit_all(
      pending.part_for_shards(encode_request(args)), [pending](Replies replies) {
        if (std::ranges::all_of(replies, is_error)) return pending.send(replies.front());
        pending.backend().host().on_every_relay(
            [](Relay& relay) { relay.scripts().clear(); },
            [pending, replies = std::vector(replies.begin(), replies.end())] {
              send_merged(pending, replies, true, resp::merge_first);
            });
      });
  return {};
}

/// A shard that has yet to get its first slots has no libraries.
Status function_delete(Call& call, Args args) {
  const Pending pending{call.client};
  pending.backend().submit_all(
      pending.part_for_shards(encode_request(args), true), [pending](Replies all) {
        std::vector<std::string> replies{all.begin(), all.end()};
        std::erase(replies, "-ERR Library not found\r\n");
        send_merged(pending, replies.empty() ? all : Replies{replies}, true, resp::merge_first);
      });
  return {};
}

/// A script exists if EVALSHA would find it for any key.
Status merge_existence(Replies replies, Args shas, const ScriptCache& cache, resp::Writer& out) {
  const std::vector<resp::Value> shards = TRY(resp::decode_all(replies));
  out.array(shas.size());
  for (size_t i = 0; i < shas.size(); ++i) {
    size_t holders = 0;
    for (const resp::Value& shard : shards) {
      if (shard.elements.size() != shas.size()) return resp::mismatched_replies();
      holders += shard.elements[i].integer;
    }
    out.integer(holders == shards.size() || (holders > 0 && cache.find(shas[i])) ? 1 : 0);
  }
  return {};
}

Status script_exists(Call& call, Args args) {
  const Pending pending{call.client};
  pending.backend().submit_all(
      pending.part_for_shards(encode_request(args)), [pending, words = share(args)](Replies all) {
        pending.send_with([&](resp::Writer& out) {
          const ScriptCache& cache = pending.client().relay().scripts();
          return merge_existence(all, words->args().subspan(2), cache, out);
        });
      });
  return {};
}

}  // namespace

void remember_script(Relay& relay, std::string_view body) {
  const std::string sha = sha1_hex(body);
  if (relay.scripts().find(sha)) return;
  relay.scripts().add(sha, body);
  relay.host().on_every_relay(
      [sha, body = std::string{body}](Relay& other) { other.scripts().add(sha, body); }, [] {});
}

void add_script_commands(Plans& plans) {
  for (const catalog::Command& command : catalog::all()) {
    // Only the node can check this client's rights to such keys.
    if (command.has(catalog::Flag::UnnamedKeys)) plans[command].prepare = run_as_user;
  }
  plans["eval"].prepare = plans["eval_ro"].prepare = prepare_eval;
  plans["evalsha"].prepare = plans["evalsha_ro"].prepare = prepare_evalsha;
  plans.handle({
      {"function|delete", function_delete},
      {"script|exists", script_exists},
      {"script|flush", script_flush},
      {"script|load", script_load},
  });
}

}  // namespace picket::proxy
