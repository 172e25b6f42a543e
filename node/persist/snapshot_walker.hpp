#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "node/persist/rdb/value_writer.hpp"
#include "node/persist/snapshot_header.hpp"
#include "node/store/keyspace.hpp"

namespace picket::node {

/// Turns a live keyspace into an RDB file of its state at one instant, without a fork and without
/// a copy. It walks the keys in short steps, and saves out of turn whatever is about to change.
/// Keyspace thread only.
///
/// Expired keys and fields are saved like any other. Only a DEL in the stream may remove one: a
/// node that loaded a file without it would never send that DEL to the copies that still hold it.
///
/// Invariant: every entry that the keyspace had at the start is either saved, or unchanged and
/// within reach: in its dataset, or owned by the walker.
class SnapshotWalker final : public SnapshotHook {
 public:
  struct Options {
    bool compress = true;
    /// The file is passed on in pieces of about this size.
    size_t piece_bytes = 256 << 10;
    /// While a large value is half written, others that change are held back. At this many bytes of
    /// them, the large one is finished in one go.
    size_t held_limit = 32 << 20;
  };

  class Sink {
   public:
    /// The next piece of the file. Its closing checksum is the sink's to add.
    virtual void write(Buffer piece) = 0;
    virtual void discard(Garbage garbage) = 0;

   protected:
    ~Sink() = default;
  };

  /// The snapshot is of this moment, which must not be inside a command.
  SnapshotWalker(Keyspace& keyspace, const SnapshotHeader& header, const Options& options,
                 Sink& sink);
  SnapshotWalker(const SnapshotWalker&) = delete;
  /// Cancels the snapshot, if it is not complete.
  ~SnapshotWalker();

  /// Does some tens of microseconds of work. Returns whether the file is complete.
  bool step();
  /// Whether, since the last call, a value was finished that a client is waiting to write.
  bool take_unblocked() { return std::exchange(unblocked_, false); }

  void save_now(const Dataset& from, const Entry& entry) override;
  void adopt(const Dataset& from, EntryPtr entry) override;
  void adopt(std::shared_ptr<const Dataset> flushed) override;
  bool postpones_write(const Dataset& from, const Entry& entry) override;

 private:
  /// Bytes of the file, and the database that is selected at their end.
  struct Lane {
    Buffer bytes;
    int db = -1;
  };

  /// An entry that waits to be saved in several steps.
  struct Large {
    int db = 0;
    EntryPtr owned;
    bool awaited = false;
  };

  [[nodiscard]] int db_of(const Dataset& dataset) const;
  [[nodiscard]] bool takes_steps(const Entry& entry) const;
  void write_start(const SnapshotHeader& header);
  void walk();
  void save_whole(int db, const Entry& entry);
  void write_key(Lane& lane, int db, const Entry& entry, rdb::Tag tag) const;
  void step_large();
  void finish_large();
  void forget_large(const Entry& entry);
  void pass_on(size_t at_least);

  Keyspace& keyspace_;
  const Options options_;
  Sink& sink_;
  std::array<const Dataset*, kDatabaseCount> sources_{};
  std::vector<std::shared_ptr<const Dataset>> flushed_;
  int walked_db_ = 0;
  Cursor cursor_ = 0;

  Lane main_;
  /// Takes whole entries while `main_` is in the middle of a large one.
  Lane held_;
  std::unordered_map<const Entry*, Large> large_;
  const Entry* current_ = nullptr;
  std::optional<rdb::ValueWriter> writer_;
  bool unblocked_ = false;
};

}  // namespace picket::node
