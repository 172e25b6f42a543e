#pragma once

#include "node/core/outlets/outlet.hpp"

namespace picket::node {

/// One shard's end of the change feed; feed::Reader is the other. Keyspace thread only.
///
/// Invariant: a fence names the time of a mark that is released, and follows every unit of that
/// time. So no later primary can write at that time or before.
class Tail final : public Outlet {
 public:
  struct Position {
    std::string epoch_id;  ///< Empty if the reader has nothing of this shard.
    repl::Offset offset = 0;
  };

  /// Without a position it begins with a base.
  Tail(const Supply& supply, io::Socket socket, std::optional<Position> from)
      : Outlet(supply, std::move(socket)), from_(std::move(from)) {}

  void say_why(std::string_view error) override;
  [[nodiscard]] repl::Offset needs_from() const override { return std::min(kept_from_, sent_); }
  [[nodiscard]] bool will_return() const override { return will_return_; }

 private:
  enum class Phase : uint8_t { New, MakingBase, SendingBase, Starting, Streaming };
  struct Fence {
    repl::Offset offset = 0;
    uint64_t time = 0;
    bool is_spare = false;
    uint64_t goal = 0;
  };

  Status hear(Args words) override;
  Status send() override;
  Status begin();
  Status begin_with_nothing();
  Status announce(const SnapshotFile& base);
  Status send_changes();
  void plan_fence();
  [[nodiscard]] bool owns_nothing() const;

  const std::optional<Position> from_;
  Phase phase_ = Phase::New;
  std::vector<std::string> start_frame_;
  std::optional<uint64_t> told_attempt_;
  std::optional<Fence> next_fence_;
  Fence last_fence_;
  Instant fence_planned_ = Instant::min();

  // What the reader has said last.
  repl::Offset kept_from_ = UINT64_MAX;
  bool will_return_ = false;
  uint64_t readers_time_ = 0;
  uint64_t goal_ = 0;
};

}  // namespace picket::node
