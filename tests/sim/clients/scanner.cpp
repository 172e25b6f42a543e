#include "tests/sim/clients/scanner.hpp"

namespace picket::sim {
namespace {

constexpr std::array kScanCommands{"HSCAN", "SSCAN", "ZSCAN", "SCAN"};
constexpr std::array kScannedKeys{"hash", "set", "zset"};
constexpr size_t kStayingKeys = 24;
constexpr size_t kStepsOfAScan = 8;
/// Begins the name of each member, and follows the tag in each key, that is never removed.
constexpr std::string_view kStaying = "stays";

}  // namespace

std::vector<Words> Scanner::preparation() const {
  Words hash{"HSET", group_.key("hash")};
  Words set{"SADD", group_.key("set")};
  Words sorted_set{"ZADD", group_.key("zset")};
  Words keys{"MSET"};
  // Nobody scans these. They are there to be saved and moved in pieces.
  Words list{"RPUSH", group_.key("list")};
  Words text{"SET", group_.key("text"), std::string(members_ * members_ / 8, 't')};
  const Words entry{"XADD", group_.key("stream"), "*", "f",
                    std::string(members_ * members_ / 24, 'e')};
  const Words filter{"BF.INSERT", group_.key("filter"),
                     "CAPACITY",  std::to_string(members_ * members_ / 10),
                     "ITEMS",     "first"};
  const Words leaders{
      "TOPK.RESERVE", group_.key("leaders"), "3", std::to_string(members_ * members_ / 64), "1",
      "0.9"};
  Words document{"JSON.SET", group_.key("document"), ".", "[0"};
  for (size_t index = 0; index < members_; ++index) {
    const std::string name = fmt::format("{}{:027}", kStaying, index);
    hash.insert(hash.end(), {name, "1"});
    set.push_back(name);
    sorted_set.insert(sorted_set.end(), {"1", name});
    list.push_back(name);
    document.back() += ",1";
    if (index < kStayingKeys) keys.insert(keys.end(), {group_.key(name), "1"});
  }
  document.back() += "]";
  return {hash, set, sorted_set, keys, list, text, entry, entry, entry, filter, leaders, document};
}

void Scanner::step(Caller& caller, bool is_proxy) {
  if (cursor_ == "0") target_ = static_cast<Target>(world_.random.below(is_proxy ? 4 : 3));
  // A node's cursor for keys means nothing to a proxy.
  if (target_ == Keys && !is_proxy) return;
  const size_t count = (target_ == Keys ? kStayingKeys : members_) / kStepsOfAScan;
  Words command{kScanCommands[target_], cursor_, "COUNT", std::to_string(count)};
  if (target_ != Keys) command.insert(command.begin() + 1, group_.key(kScannedKeys[target_]));
  waiting_ = true;
  caller.ask(command, [this](const resp::Value* reply) {
    waiting_ = false;
    if (reply != nullptr && reply->elements.size() == 2) take_page(*reply);
  });
}

void Scanner::take_page(const resp::Value& page) {
  for (const resp::Value& element : page.elements[1].elements) {
    if (element.text.find(kStaying) != std::string_view::npos) seen_.emplace(element.text);
  }
  cursor_ = page.elements[0].text;
  if (cursor_ != "0") return;
  const size_t staying = target_ == Keys ? kStayingKeys : members_;
  if (seen_.size() != staying) {
    world_.report(fmt::format("{} ended with {} of {} elements that were there throughout",
                              kScanCommands[target_], seen_.size(), staying));
  }
  seen_.clear();
}

}  // namespace picket::sim
