#pragma once

#include <functional>
#include <vector>

#include "node/engine/changes.hpp"
#include "node/store/undo.hpp"

namespace picket::node {

/// The work of a script or a transaction that may yet be given up: its changes to the keyspace, its
/// effects, and all that others are to hear of it. Keyspace thread only.
///
/// Invariant: it shows only inside a unit, from begin() until it is lifted, kept or dropped. So no
/// scan, snapshot, audit or move ever sees it, and nobody hears of it before it is kept.
class Draft {
 public:
  Draft(Keyspace& keyspace, EffectStream& stream, Changes& changes)
      : stream_(stream), changes_(changes), undo_(keyspace) {}

  /// What commands do from now on is part of it. One that begins inside another must be dropped.
  void begin();
  /// After begin(): brings back its earlier changes to what is claimed.
  void show(const Claim& claim);
  /// Takes it out again, for a later begin() or keep().
  void lift();
  /// Makes it all real, whether it is lifted or not. Both of these leave it blank.
  void keep();
  /// It must not be lifted. One that is needs only to be destroyed.
  void drop();

  [[nodiscard]] bool is_open() const { return is_open_; }
  /// Of a lifted draft.
  [[nodiscard]] const EffectStream::Effects& effects() const { return effects_; }
  [[nodiscard]] bool changes_anything() const;

  /// Takes a change outside the keyspace that has just been made. `flip` takes it back, and when it
  /// is called again, makes it again.
  void add_flip(std::function<void()> flip) { flips_.push_back(std::move(flip)); }
  std::vector<Announcement> announcements;
  /// The request is to be undone, so the rest of it need not run.
  bool is_abandoned = false;

 private:
  void take_back();
  void clear();

  EffectStream& stream_;
  Changes& changes_;
  Undo undo_;
  Draft* outer_ = nullptr;
  bool is_open_ = false;
  EffectStream::Point start_;
  EffectStream::Effects effects_;
  std::vector<std::function<void()>> flips_;
};

}  // namespace picket::node
