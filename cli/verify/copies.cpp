#include "cli/verify/copies.hpp"

#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "cli/remote/progress.hpp"
#include "cli/remote/server.hpp"
#include "common/base/plural.hpp"
#include "common/base/text.hpp"

namespace picket::cli {
namespace {

struct CopyTally {
  uint64_t replicas = 0;
  uint64_t unchecked = 0;
  uint64_t differences = 0;
};

/// One primary's verification, as seen through PICKET VERIFY.
class ShardPass {
 public:
  static Result<ShardPass> start(const CopyGroup& group) {
    ShardPass pass{group, TRY(RemoteServer::open(group.primary))};
    pass.number_ = std::to_string(TRY(pass.primary_->call({"PICKET", "VERIFY"})).integer);
    return pass;
  }

  /// Asks how far it has come, and prints the outcome once that is known.
  Status poll(CopyTally& tally) {
    if (done_) return {};
    const resp::Value reply = TRY(primary_->call({"PICKET", "VERIFY", number_}));
    const auto is_replica = [](const resp::Value& value) { return value.elements.size() >= 4; };
    if (reply.elements.size() < 3 || !std::ranges::all_of(reply.elements[2].elements, is_replica)) {
      return fail("{} gave an unknown reply", primary_->name());
    }
    done_ = reply.elements[0].integer != 0;
    keys_ = reply.elements[1].integer;
    if (!done_) return {};
    const std::vector<resp::Value>& replicas = reply.elements[2].elements;
    if (group_.needs_replica && replicas.empty()) return fail("{} has no replica", group_.name);
    report(replicas, tally);
    return {};
  }

  [[nodiscard]] bool done() const { return done_; }
  [[nodiscard]] uint64_t keys() const { return keys_; }

 private:
  ShardPass(const CopyGroup& group, std::unique_ptr<RemoteServer> primary)
      : group_(group), primary_(std::move(primary)) {}

  void report(const std::vector<resp::Value>& replicas, CopyTally& tally) const {
    std::map<std::string, std::string> unchecked = group_.replicas;
    for (const resp::Value& replica : replicas) {
      const std::string id{replica.elements[0].text};
      const std::string name = unchecked.try_emplace(id, "replica " + id).first->second;
      const std::vector<resp::Value>& lines = replica.elements[3].elements;
      for (const resp::Value& line : lines) say(fmt::format("{}: {}", name, line.text));
      const uint64_t differences = replica.elements[2].integer;
      if (differences > lines.size())
        say(fmt::format("{}: {} more", name, differences - lines.size()));
      tally.differences += differences;
      if (replica.elements[1].integer == 0) continue;
      ++tally.replicas;
      unchecked.erase(id);
    }
    for (const auto& [id, name] : unchecked) {
      say(fmt::format("{} was not checked: it did not follow its primary throughout", name));
    }
    tally.unchecked += unchecked.size();
    if (replicas.empty() && unchecked.empty()) say("it has no replica to compare with");
  }

  void say(std::string_view text) const {
    fmt::print("{}\n", printable(fmt::format("{}: {}", group_.name, text)));
  }

  const CopyGroup& group_;
  std::unique_ptr<RemoteServer> primary_;
  std::string number_;
  bool done_ = false;
  uint64_t keys_ = 0;
};

}  // namespace

Status verify_copies(const std::vector<CopyGroup>& groups) {
  std::vector<ShardPass> passes;
  for (const CopyGroup& group : groups) passes.push_back(TRY(ShardPass::start(group)));
  CopyTally tally;
  uint64_t keys = 0;
  for (ProgressLine progress; !std::ranges::all_of(passes, &ShardPass::done);) {
    std::this_thread::sleep_for(20ms);
    keys = 0;
    for (ShardPass& pass : passes) {
      TRY(pass.poll(tally));
      keys += pass.keys();
    }
    if (progress.due()) ProgressLine::print(fmt::format("compared {}", counted(keys, "key")));
  }
  if (tally.differences > 0) {
    return fail("{}; each replica that differs is being refilled",
                counted(tally.differences, "difference"));
  }
  if (tally.unchecked > 0)
    return fail("{} could not be checked", counted(tally.unchecked, "replica"));
  fmt::print("Every replica equals its primary: {}, {}.\n", counted(tally.replicas, "replica"),
             counted(keys, "key"));
  return {};
}

}  // namespace picket::cli
