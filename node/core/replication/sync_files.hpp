#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "node/replication/host.hpp"
#include "node/storage/persistence.hpp"
#include "node/storage/read_ahead.hpp"

namespace picket::node {

/// The files behind a sync: old bytes of the stream, in the log or spilled; the snapshot that is
/// being sent; and the one that is being received. repl::Host says what each call means. Another
/// thread reads them and writes the last, and a turn follows each of its steps. A view that a call
/// returns lasts until the next one. Keyspace thread only.
class SyncFiles {
 public:
  SyncFiles(io::Loop& loop, Engine& engine, Persistence& persistence);

  void retain(std::optional<repl::Offset> offset);
  Status spill(repl::Offset offset, std::string_view bytes);
  Result<std::string_view> read_stream(repl::Offset offset, size_t limit);

  void make_snapshot(std::function<void(Result<repl::SnapshotFile>)> done);
  Result<std::string_view> read_snapshot(uint64_t at, size_t limit);
  void drop_snapshot();

  Status store_snapshot(uint64_t at, std::string_view bytes);
  /// Whether so much waits for the disk that no more of the snapshot should be received now.
  [[nodiscard]] bool congested() const;
  void discard_stored_snapshot();
  void install_snapshot(std::function<void(Status)> done);

 private:
  struct Incoming;

  [[nodiscard]] bool is_spilled(repl::Offset offset) const;
  /// Closes it on another thread: a file that has lost its name is freed by its last close, which
  /// takes time in proportion to its size.
  void let_go(std::shared_ptr<const io::File>& file);
  void request_turn();

  Engine& engine_;
  Persistence& persistence_;
  Background background_;

  /// Has no name. It holds [spill_start_, spill_end_), each byte at its offset less spill_origin_.
  std::shared_ptr<const io::File> spill_;
  repl::Offset spill_origin_ = 0;
  repl::Offset spill_start_ = 0;
  repl::Offset spill_end_ = 0;
  ReadAhead stream_{background_, [this] { request_turn(); }};

  std::optional<Persistence::RequestId> request_;
  SnapshotFile outgoing_;
  ReadAhead snapshot_{background_, [this] { request_turn(); }};

  std::shared_ptr<Incoming> incoming_;
  size_t unstored_bytes_ = 0;
};

}  // namespace picket::node
