#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "node/replication/host.hpp"
#include "node/storage/persistence.hpp"

namespace picket::node {

/// The files behind a sync: old bytes of the stream, in the log or spilled; the snapshot that is
/// being sent; and the one that is being received. repl::Host says what each call means. A view
/// that one returns lasts until the next call. Keyspace thread only.
class SyncFiles {
 public:
  SyncFiles(Engine& engine, Persistence& persistence)
      : engine_(engine), persistence_(persistence) {}

  void retain(std::optional<repl::Offset> offset);
  Status spill(repl::Offset offset, std::string_view bytes);
  Result<std::string_view> read_stream(repl::Offset offset, size_t limit);

  void make_snapshot(std::function<void(Result<repl::SnapshotFile>)> done);
  Result<std::string_view> read_snapshot(uint64_t at, size_t limit);
  void drop_snapshot();

  Status store_snapshot(uint64_t at, std::string_view bytes);
  void discard_stored_snapshot();
  void install_snapshot(std::function<void(Status)> done);

 private:
  /// Closes it on another thread: a file that has lost its name is freed by its last close, which
  /// takes time in proportion to its size.
  void let_go(std::shared_ptr<const io::File>& file);

  Engine& engine_;
  Persistence& persistence_;
  std::string chunk_;

  /// Has no name. It holds [spill_start_, spill_end_), each byte at its offset less spill_origin_.
  std::shared_ptr<const io::File> spill_;
  repl::Offset spill_origin_ = 0;
  repl::Offset spill_start_ = 0;
  repl::Offset spill_end_ = 0;

  std::optional<Persistence::Ticket> request_;
  std::shared_ptr<const io::File> outgoing_;
  std::shared_ptr<const io::File> incoming_;
};

}  // namespace picket::node
