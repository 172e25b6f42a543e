#include "tests/sim/clients/recorder.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "common/base/digest.hpp"
#include "common/base/log.hpp"
#include "common/base/text.hpp"

namespace picket::sim {
namespace {

using enum Operation::Outcome;

/// Its arguments are how long to dawdle after a command, and then commands, each after the number
/// of its words.
constexpr std::string_view kRunAll = R"(
local replies, at = {}, 2
while at <= #ARGV do
  local last = at + tonumber(ARGV[at])
  replies[#replies + 1] = redis.pcall(unpack(ARGV, at + 1, last))
  at = last + 1
  for _ = 1, tonumber(ARGV[1]) do end
end
return replies)";

bool has_code(std::string_view error, std::initializer_list<std::string_view> codes) {
  return std::ranges::count(codes, error.substr(0, error.find(' '))) > 0;
}

/// Whether the reply says that the command did not run. The list is the documentation's, not the
/// product's.
bool is_refusal(const resp::Value& reply) {
  return reply.type == resp::Value::Type::Error &&
         has_code(reply.text,
                  {"MOVED", "ASK", "READONLY", "LOADING", "CLUSTERDOWN", "MASTERDOWN", "NOREPLICAS",
                   "TRYAGAIN", "OOM", "MISCONF", "BUSY", "NOSCRIPT", "EXECABORT", "UNBLOCKED"});
}

bool may_block(const Words& command) {
  return command[0] == "BLPOP" || command[0] == "BLMOVE" || command[0] == "BZPOPMIN";
}

}  // namespace

Operation& Recorder::send(Caller& caller, Group& group, Form form, std::vector<Words> commands,
                          Done done) {
  Operation& operation = group.history.emplace_back(
      Operation{.commands = std::move(commands), .start = world_.elapsed(), .port = caller.port});
  const bool writes = !operation.only_reads();
  group.open_writes += writes;

  Words last = form == Form::Script ? as_script(group, operation.commands) : operation.commands[0];
  if (form == Form::Transaction) {
    caller.ask({"MULTI"}, [this](const resp::Value* reply) {
      if (reply != nullptr && reply->text != "OK") world_.report("MULTI was refused");
    });
    for (const Words& command : operation.commands) caller.ask(command);
    last = {"EXEC"};
  }
  caller.ask(last, [=, this, &caller, &group, &operation](const resp::Value* reply) {
    if (reply != nullptr) take_reply(operation, form, *reply);
    if (operation.outcome == Unknown && writes) {
      return doubts_.push_back({&group, &operation, caller.callee()});
    }
    end(group, operation, writes);
    acknowledged_writes_ += writes && operation.outcome == Answered;
    if (done && reply != nullptr) done(operation);
  });
  return operation;
}

Words Recorder::as_script(const Group& group, const std::vector<Words>& commands) {
  // A script without a first line could be refused some of its writes by a full node.
  const std::string body = (config_.settings.maxmemory > 0 ? "#!lua" : "") + std::string{kRunAll};
  Words words = world_.chance(0.5) ? Words{"EVAL", body} : Words{"EVALSHA", sha1_hex(body)};
  const bool is_long = config_.features.long_scripts && world_.chance(0.3);
  words.insert(words.end(), {"1", group.key("a"), is_long ? "40000" : "0"});
  for (const Words& command : commands) {
    words.push_back(std::to_string(command.size()));
    words.insert(words.end(), command.begin(), command.end());
  }
  return words;
}

void Recorder::take_reply(Operation& operation, Form form, const resp::Value& reply) {
  using enum resp::Value::Type;
  log::debug("{} answers {} with {:.200}", operation.port, operation.commands, quote(reply.bytes));
  if (reply.type == Error && operation.port >= kFirstProxyPort) {
    check_proxy_error(operation, reply.text);
    if (reply.text.starts_with("ERR outcome unknown")) return;
  }
  // A wait that times out, and an EXEC whose watched key has changed, promise nothing.
  const bool gave_up =
      reply.type == Null && (form != Form::Plain || may_block(operation.commands[0]));
  operation.outcome = gave_up || is_refusal(reply) ? Refused : Answered;
  if (operation.outcome == Refused) return;

  const auto replies = form == Form::Plain ? std::span{&reply, 1} : std::span{reply.elements};
  if (replies.size() != operation.commands.size()) {
    operation.outcome = Unknown;
    return world_.report(fmt::format("{} answered {} with {:.300}", operation.port,
                                     operation.commands, quote(reply.bytes)));
  }
  std::vector<Words> sent = std::exchange(operation.commands, {});
  for (size_t index = 0; index < sent.size(); ++index) {
    if (form == Form::Script && is_refusal(replies[index])) continue;
    operation.replies.push_back(Model::read_reply(sent[index], replies[index]));
    operation.commands.push_back(std::move(sent[index]));
  }
}

void Recorder::check_proxy_error(const Operation& operation, std::string_view error) {
  // That wait counts from the proxy's start.
  if (error.starts_with("CLUSTERDOWN the proxy has not learnt the topology")) return;
  const bool gives_up =
      error.starts_with("ERR outcome unknown") || has_code(error, {"CLUSTERDOWN"});
  // Its clock may be fast, and it counts from its last tick.
  const Duration hold = config_.settings.proxy_hold_milliseconds * 9 / 10 - 50ms;
  if (gives_up ? world_.elapsed() - operation.start < hold
               : has_code(error, {"MOVED", "ASK", "READONLY", "LOADING", "MASTERDOWN", "TRYAGAIN",
                                  "REFUSED", "NOLINK", "UNBLOCKED"})) {
    world_.report(fmt::format("proxy {} did not hide a fault from {}: {}", operation.port,
                              operation.commands, error));
  }
}

void Recorder::end(Group& group, Operation& operation, bool writes) {
  operation.end = world_.elapsed();
  group.open_writes -= writes;
}

void Recorder::end_lost_writes() {
  std::erase_if(doubts_, [this](const Doubt& doubt) {
    // What a proxy has passed on may arrive after the proxy is gone.
    if (doubt.operation->port >= kFirstProxyPort || !doubt.callee.expired()) return false;
    end(*doubt.group, *doubt.operation, true);
    return true;
  });
}

void Recorder::end_unknown_writes() {
  for (const Doubt& doubt : std::exchange(doubts_, {})) end(*doubt.group, *doubt.operation, true);
}

}  // namespace picket::sim
