#pragma once

#include <deque>
#include <map>
#include <optional>

#include "node/engine/engine.hpp"
#include "node/migration/batch.hpp"
#include "node/migration/value_copy.hpp"

namespace picket::node::migration {

/// Turns a batch that is being written to into commands that build it on another node. It walks the
/// keys in the order of their hashes, so a key's hash tells whether it has been copied; a change to
/// such a key is passed on as the stream has it. No writer waits. Keyspace thread only.
///
/// Invariant: the frames so far give every key that is behind the walk, and not stale, the value
/// that it had at the end of the stream seen so far.
class Exporter {
 public:
  /// The most changes that may wait for a target that is slower than the writers.
  static constexpr size_t kMaxWaitingChanges = 256 << 20;

  /// The engine's stream must have nothing pending.
  Exporter(Engine& engine, const Holdings& batch, topology::FeatureLevel level);

  /// Takes all the stream's bytes from now on, in order.
  void on_stream(std::string_view units);
  /// Copies a little more, and returns the bytes that it made. Call it between commands, while the
  /// stream has nothing pending.
  size_t step();

  /// Whether every key is copied. A later change can make it false again.
  [[nodiscard]] bool is_complete() const { return is_walked() && stale_.empty(); }
  /// Whether the database was flushed, which makes the frames useless.
  [[nodiscard]] bool was_flushed() const { return flushed_; }
  [[nodiscard]] bool is_overrun() const { return waiting_changes_ > kMaxWaitingChanges; }

  [[nodiscard]] bool has_frames() const { return !frames_.empty(); }
  /// Some whole commands, for Importer::apply().
  Buffer take_frame();

 private:
  [[nodiscard]] bool is_walked() const { return slot_in(cursor_) >= kSlotCount; }
  [[nodiscard]] const Entry* find(std::string_view key) const;
  [[nodiscard]] bool is_in_step(std::string_view key) const;
  void on_command(const catalog::Command& command, Args args, std::string_view bytes);
  void walk();
  void refresh_stale_key();
  void give_up_large_copy();
  resp::Writer out();

  const Database& db_;
  const SlotMask slots_;
  const topology::FeatureLevel level_;
  int stream_db_;
  Cursor cursor_ = 0;
  /// Keys behind the walk that have yet to be copied: large ones, and those that a command computed
  /// from a key that the target did not have. With each, how many copies of it were given up.
  std::map<std::string, int, std::less<>> stale_;
  std::optional<LargeCopy> large_;  ///< Of a stale key.
  /// A large value keeps changing, so the next step copies all that is stale at once.
  bool must_hurry_ = false;
  bool flushed_ = false;

  std::deque<Buffer> frames_;
  size_t closed_bytes_ = 0;  ///< Of all frames ever made but the last.
  size_t waiting_changes_ = 0;
  std::vector<std::string_view> words_;
  std::vector<const Entry*> bucket_;
};

}  // namespace picket::node::migration
