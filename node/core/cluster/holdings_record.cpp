#include "node/core/cluster/holdings_record.hpp"

#include "common/base/log.hpp"
#include "common/topology/holdings.hpp"
#include "node/core/cluster/node_state.hpp"
#include "node/storage/persistence.hpp"

namespace picket::node {
namespace {

using topology::Holdings;

constexpr const char* kHoldingsExtra = "holdings";

Result<std::optional<Holdings>> holdings_if_any(std::string_view text) {
  if (text.empty()) return std::nullopt;
  return std::optional{TRY(topology::parse_holdings(text))};
}

}  // namespace

HoldingsRecord::HoldingsRecord(Persistence& persistence) : folder_(persistence.folder()) {
  persistence.add_extra({kHoldingsExtra, [this] { return owned_ ? holdings_text(*owned_) : ""; },
                         [](std::string_view /*saved*/) { return Status{}; }});
}

void HoldingsRecord::begin(uint64_t incarnation) {
  incarnation_ = incarnation;
  // The sentinels may never answer this incarnation.
  const auto known = in_folder(folder_.disk(), folder_.paths());
  if (known && incarnation != 0) owned_ = *known;
  if (owned_ || folder_.disk().exists(folder_.paths().holdings)) save();
}

void HoldingsRecord::update(const Holdings& owned) {
  if (saved_ && owned_ == owned) return;
  owned_ = owned;
  save();
}

void HoldingsRecord::save() {
  const std::string& path = folder_.paths().holdings;
  saved_ = false;
  if (owned_) {
    const Status written =
        folder_.save_record(path, fmt::format("{} {}", incarnation_, holdings_text(*owned_)));
    saved_ = written.ok();
    if (saved_) return;
    log::warning("cannot record this shard's slots: {}", written.message());
  }
  // With no record an import takes too much, but with a wrong one too little.
  if (const Status removed = folder_.disk().remove(path); !removed) {
    log::error("{}", removed.message());
  }
}

Result<std::optional<Holdings>> HoldingsRecord::in_folder(io::Disk& disk,
                                                          const FolderLayout& paths) {
  const std::string record = TRY(load_record(disk, paths.holdings));
  const std::string state = TRY(load_record(disk, paths.state));
  if (state.empty()) return std::nullopt;
  const std::string heading = fmt::format("{} ", TRY(NodeState::decode(state)).member.incarnation);
  if (!record.starts_with(heading)) return std::nullopt;
  return holdings_if_any(record.substr(heading.size()));
}

Result<std::optional<Holdings>> HoldingsRecord::in_snapshot(const SnapshotHeader& header) {
  const auto found = header.extras.find(kHoldingsExtra);
  return holdings_if_any(found != header.extras.end() ? found->second : "");
}

}  // namespace picket::node
