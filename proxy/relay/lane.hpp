#pragma once

#include <cstdint>

namespace picket::proxy {

/// A link's replies come in order, so clients with large requests or replies are kept off the usual
/// links, and share a *side lane*. What a newcomer will ask for is not known, so the usual links
/// try out one at a time, and the others begin in the side lane.
///
/// Invariant: a client changes its lane only while it has no request under way.
class Lane {
 public:
  static constexpr uint16_t kSide = UINT16_MAX;

  /// The one newcomer on a thread's usual links. It ends with each tick, since a client may block.
  struct Trial {
    const Lane* holder = nullptr;
  };

  Lane(Trial& trial, uint64_t client) : trial_(trial), usual_(client % kSide) {}
  Lane(const Lane&) = delete;
  ~Lane() { end_trial(); }

  [[nodiscard]] uint16_t number() const { return is_aside_ ? kSide : usual_; }

  /// Call it only before a request that is the client's only one.
  void choose() {
    if (is_new_ && trial_.holder == nullptr) [[unlikely]]
      trial_.holder = this;
    is_aside_ = small_replies_owed_ > 0 || (is_new_ && trial_.holder != this);
  }
  void on_large_message() { small_replies_owed_ = kSmallRepliesToReturn; }
  void on_reply(bool is_large) {
    if (is_new_) [[unlikely]]
      end_trial();
    if (small_replies_owed_ > 0) --small_replies_owed_;
    if (is_large) on_large_message();
  }

 private:
  static constexpr uint8_t kSmallRepliesToReturn = 16;

  void end_trial() {
    is_new_ = false;
    if (trial_.holder == this) trial_ = {};
  }

  Trial& trial_;
  const uint16_t usual_;
  uint8_t small_replies_owed_ = 0;
  bool is_new_ = true;
  bool is_aside_ = false;
};

}  // namespace picket::proxy
