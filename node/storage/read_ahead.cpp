#include "node/storage/read_ahead.hpp"

#include <algorithm>
#include <optional>

namespace picket::node {

PlannedRead plan_file_read(std::shared_ptr<const io::File> file, uint64_t position, size_t size) {
  return [file = std::move(file), position, size]() -> Result<std::string> {
    std::string bytes = TRY(file->read_at(position, size));
    if (bytes.size() < size) return fail("{} is too short", file->path());
    return bytes;
  };
}

struct ReadAhead::Block {
  /// One that is on its way, or has failed, counts for its first byte.
  [[nodiscard]] uint64_t end() const { return start + (ready && *bytes ? (*bytes)->size() : 1); }
  [[nodiscard]] bool covers(uint64_t position) const {
    return position >= start && position < end();
  }

  uint64_t start = 0;
  bool ready = false;
  /// The other thread's until `ready`.
  std::optional<Result<std::string>> bytes;
};

Result<std::string_view> ReadAhead::read(uint64_t position, size_t limit, Planner plan) {
  const auto found = std::ranges::find_if(blocks_, [&](auto& b) { return b->covers(position); });
  if (found == blocks_.end()) {
    fetch(position, plan);
    return std::string_view{};
  }
  if (!(*found)->ready) return std::string_view{};

  viewed_ = *found;
  blocks_.erase(found);
  if (!*viewed_->bytes) return viewed_->bytes->take_error();
  const auto part = std::string_view{**viewed_->bytes}.substr(position - viewed_->start, limit);
  const uint64_t next = viewed_->end();
  if (position + part.size() < next) blocks_.push_back(viewed_);
  // Looking ahead must not push out what another reader is waiting for.
  if (blocks_.size() < kMostBlocks &&
      std::ranges::none_of(blocks_, [&](auto& block) { return block->covers(next); })) {
    fetch(next, plan);
  }
  return part;
}

void ReadAhead::fetch(uint64_t position, Planner plan) {
  const auto oldest = std::ranges::find_if(blocks_, [](auto& block) { return block->ready; });
  const bool full = blocks_.size() == kMostBlocks;
  if (full && oldest == blocks_.end()) return;
  PlannedRead planned = plan(position, kBlockBytes);
  if (!planned) return;
  if (full) blocks_.erase(oldest);
  const auto& block = blocks_.emplace_back(std::make_shared<Block>(position));
  background_.run([block, planned = std::move(planned)] { block->bytes = planned(); },
                  [this, block] {
                    block->ready = true;
                    on_ready_();
                  });
}

void ReadAhead::forget_before(uint64_t position) {
  viewed_.reset();
  std::erase_if(blocks_, [&](const auto& block) { return block->end() <= position; });
}

}  // namespace picket::node
