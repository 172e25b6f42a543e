#include "node/engine/draft.hpp"

#include <algorithm>

namespace picket::node {

void Draft::begin() {
  INVARIANT(!std::exchange(is_open_, true));
  outer_ = std::exchange(changes_.draft, this);
  start_ = stream_.point();
  undo_.begin();
  for (const auto& flip : flips_) flip();
}

void Draft::show(const Claim& claim) {
  if (claim.kind == Claim::Kind::Channel) return;
  claim.kind == Claim::Kind::Key ? undo_.show(claim.db, claim.key) : undo_.show_all();
}

void Draft::lift() {
  stream_.copy_since(start_, effects_);
  undo_.lift();
  take_back();
}

void Draft::drop() {
  undo_.drop();
  take_back();
  clear();
}

void Draft::take_back() {
  for (auto flip = flips_.rbegin(); flip != flips_.rend(); ++flip) (*flip)();
  stream_.rewind(start_);
  changes_.draft = outer_;
  is_open_ = false;
}

void Draft::keep() {
  if (!is_open_) {
    begin();
    stream_.append(effects_);
  }
  INVARIANT(outer_ == nullptr);
  undo_.keep();
  changes_.draft = nullptr;
  is_open_ = false;
  for (const Announcement& announcement : announcements) changes_.announce(announcement);
  clear();
}

void Draft::clear() {
  constexpr size_t kReusedAnnouncements = 256;
  announcements.clear();
  if (announcements.capacity() > kReusedAnnouncements) announcements.shrink_to_fit();
  flips_.clear();
  effects_ = {};
  is_abandoned = false;
}

bool Draft::changes_anything() const {
  return !effects_.bytes.empty() || std::ranges::any_of(announcements, &Announcement::is_message);
}

}  // namespace picket::node
