#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/data/import_target.hpp"
#include "node/persist/snapshot_header.hpp"
#include "node/store/database.hpp"

namespace picket::cli {

/// Repeats one live server's commands at the target.
///
/// Some cannot have their effect there: their keys are on different shards or are not all taken,
/// the command is newer than Picket, or the key expired at the target on its way. Their keys are
/// then *doubtful*, and so is every key that a command touches together with a doubtful one. A
/// doubtful key is fetched from the source along with the source's offset, and put in place when
/// the stream reaches exactly that offset.
///
/// Invariant: after settle(), every key that is not doubtful equals the source's as of the stream,
/// unless its slot is unsure or has had keys on another server too.
class Forwarder {
 public:
  /// How much of the source the server holds.
  enum class Share : uint8_t { All, Slots };

  Forwarder(RemoteServer& source, ImportTarget& target, Share share)
      : source_(source), target_(target), share_(share) {}

  static Error resharded_under_merge();

  /// Takes a key of the snapshot, and returns whether it is to be copied.
  bool note_copied(int db, const node::Entry& entry);
  Status start_from(const node::SnapshotHeader& header);
  /// `offset` is where the unit starts.
  Status forward(std::string_view unit, uint64_t offset);
  /// Waits for the target, and works on doubtful keys. The stream has been forwarded to `offset`.
  Status settle(uint64_t offset);

  [[nodiscard]] uint64_t doubtful_keys() const { return doubtful_.size(); }
  /// Those that concern the target.
  [[nodiscard]] uint64_t commands() const { return commands_; }
  /// The same without deletions, which go on when the writers have stopped, as keys expire.
  [[nodiscard]] uint64_t writes() const { return writes_; }
  /// The slots in which the server has had keys.
  [[nodiscard]] const node::SlotMask& seen_slots() const { return seen_; }
  /// Those in which a key may be wrong at the target without being doubtful.
  [[nodiscard]] const node::SlotMask& unsure_slots() const { return unsure_; }
  [[nodiscard]] const node::feed::Libraries& libraries() const { return libraries_; }
  /// Whether they have changed since the last call.
  bool take_library_news() { return std::exchange(library_news_, false); }
  /// Where the source's stream ends now.
  Result<uint64_t> source_offset();

 private:
  using Name = std::pair<int, std::string>;

  struct Fetched {
    Name name;
    uint64_t offset = 0;
    /// None if the key is gone.
    std::optional<std::string> payload;
    UnixMillis deadline = node::kNever;
    /// Its slot has gone to another server.
    bool moved = false;
  };

  Status forward_command(Args words);
  Status forward_keyed(Args words, std::vector<Name> keys);
  Status forward_keyless(Args words);
  Status flush(int db);
  Status swap_databases(Args words);
  void note_deadline(int db, std::string_view key, UnixMillis deadline);
  void note_field_deadline(std::string_view key, UnixMillis deadline);
  Result<std::vector<Name>> keys_of(Args words);
  void on_answered(std::vector<Name>& keys, bool failed, bool deletes, UnixMillis deadline);
  Status fetch_doubtful();
  Result<Fetched> fetch(const Name& name);
  Status put_fetched(uint64_t offset);

  RemoteServer& source_;
  ImportTarget& target_;
  const Share share_;
  int db_ = 0;
  uint64_t commands_ = 0;
  uint64_t writes_ = 0;
  node::SlotMask seen_;
  node::SlotMask unsure_;
  node::feed::Libraries libraries_;
  bool library_news_ = false;
  std::set<Name> doubtful_;
  std::deque<Fetched> fetched_;
  /// The deadlines that are near enough for the target to act on them ahead of the stream.
  std::map<Name, UnixMillis> near_deadlines_;
  Instant next_fetch_;
};

}  // namespace picket::cli
