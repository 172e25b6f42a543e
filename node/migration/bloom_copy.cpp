#include <bit>
#include <string>
#include <vector>

#include "common/base/numbers.hpp"
#include "node/migration/piece_copy.hpp"
#include "node/store/traits/growing_command.hpp"
#include "node/store/types/bloom.hpp"

namespace picket::node::migration {
namespace {

/// Bits are only ever set. So an item that was added meanwhile is marked at the target in each
/// layer that has all its bits, and it does not matter whether the walk has passed them.
class BloomCopy final : public PieceCopy {
 public:
  bool follow(const catalog::Command& command, Args args) override {
    if (command.name != "bf.add" && command.name != "bf.madd" && command.name != "bf.insert")
      return false;
    // An option that is taken for an item marks only bits that are set anyway.
    for (const std::string_view item : args.subspan(2)) {
      added_bytes_ += sizeof(std::string) + added_.emplace_back(item).size();
    }
    return added_bytes_ <= kMaxTouchedBytes;
  }

  bool step(const Entry& entry, resp::Writer out) override {
    const auto& filter = entry.as<Bloom>();
    const std::string_view key = entry.key();
    const auto layers = filter.layers();
    for (; announced_ < layers.size(); ++announced_) {
      const Bloom::Layer& layer = layers[announced_];
      out.bulks({"PICKET", "PIECE", key, "LAYER", NumberText{filter.expansion()},
                 NumberText{layer.capacity}, NumberText{std::bit_cast<uint64_t>(layer.error_rate)},
                 NumberText{layer.hashes}, NumberText{layer.bits.size()}});
    }
    if (layer_ < layers.size()) send_bits(key, layers[layer_].bits, out);
    send_added(key, filter, out);
    if (layer_ < layers.size() || !added_.empty()) return false;
    for (size_t index = 0; index < layers.size(); ++index) {
      out.bulks(
          {"PICKET", "PIECE", key, "ITEMS", NumberText{index}, NumberText{layers[index].items}});
    }
    return true;
  }

 private:
  void send_bits(std::string_view key, std::string_view bits, resp::Writer out) {
    out.bulks({"PICKET", "PIECE", key, "BITS", NumberText{layer_}, NumberText{offset_},
               bits.substr(offset_, kPartBytes)});
    offset_ += kPartBytes;
    if (offset_ < bits.size()) return;
    ++layer_;
    offset_ = 0;
  }

  void send_added(std::string_view key, const Bloom& filter, resp::Writer out) {
    for (const size_t full = out.mark() + kPartBytes; !added_.empty() && out.mark() < full;
         added_.pop_back()) {
      const std::string& item = added_.back();
      added_bytes_ -= sizeof(std::string) + item.size();
      for (size_t index = 0; index < filter.layers().size(); ++index) {
        if (filter.is_marked(index, item))
          out.bulks({"PICKET", "PIECE", key, "MARK", NumberText{index}, item});
      }
    }
  }

  size_t announced_ = 0;  ///< The layers that the target has.
  size_t layer_ = 0;
  size_t offset_ = 0;
  std::vector<std::string> added_;
  size_t added_bytes_ = 0;
};

}  // namespace

std::unique_ptr<PieceCopy> copy_of_bloom() { return std::make_unique<BloomCopy>(); }

}  // namespace picket::node::migration
