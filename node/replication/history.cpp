#include "node/replication/history.hpp"

#include <algorithm>

#include "common/base/numbers.hpp"

namespace picket::node::repl {

namespace {

constexpr std::string_view kHistoryVersion = "1";
constexpr size_t kEpochIdLength = 40;

Result<Epoch> parse_epoch(std::string_view number, std::string_view id, std::string_view start) {
  const auto parsed_number = to_unsigned(number);
  const auto parsed_start = to_unsigned(start);
  const bool is_id =
      id.size() == kEpochIdLength && id.find_first_not_of("0123456789abcdef") == id.npos;
  if (!parsed_number || !parsed_start || !is_id) return fail("ERR malformed epoch");
  return Epoch{*parsed_number, std::string{id}, *parsed_start};
}

}  // namespace

std::vector<std::string> Epoch::marker() const {
  return {"PICKET", "EPOCH", std::to_string(number), id, std::to_string(start)};
}

Result<Epoch> Epoch::from_marker(Args args) {
  if (args.size() != 5) return fail("ERR malformed epoch");
  return parse_epoch(args[2], args[3], args[4]);
}

void History::add(Epoch epoch) {
  if (epochs_.size() == kMaxEpochs) epochs_.erase(epochs_.begin());
  epochs_.push_back(std::move(epoch));
}

const Epoch& History::current() const {
  static const Epoch kBlank;
  return empty() ? kBlank : epochs_.back();
}

bool History::contains(std::string_view id, Offset offset, Offset end) const {
  const auto epoch = std::ranges::find(epochs_, id, &Epoch::id);
  if (epoch == epochs_.end()) return false;
  const Offset fork = epoch + 1 == epochs_.end() ? end : epoch[1].start;
  return epoch->start < offset && offset <= fork;
}

std::string History::encode() const {
  if (empty()) return {};
  std::string text{kHistoryVersion};
  for (const Epoch& epoch : epochs_) {
    text += fmt::format(" {} {} {}", epoch.number, epoch.id, epoch.start);
  }
  return text;
}

Result<History> History::decode(std::string_view text) {
  History history;
  const auto words = TRY(split_words(text));
  if (words.empty()) return history;
  if (words[0] != kHistoryVersion || words.size() % 3 != 1) {
    return fail("the epoch history has an unknown format");
  }
  for (size_t i = 1; i < words.size(); i += 3) {
    history.add(TRY(parse_epoch(words[i], words[i + 1], words[i + 2])));
  }
  return history;
}

}  // namespace picket::node::repl
