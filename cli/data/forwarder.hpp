#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/data/import_target.hpp"

namespace picket::cli {

/// Repeats a live source's commands at the target.
///
/// Some cannot have their effect there: their keys are on different shards, the command is newer
/// than Picket, or the key expired at the target while the command was on its way. Their keys are
/// then *doubtful*, and so is every key that a command touches together with a doubtful one. A
/// doubtful key is fetched from the source along with the source's offset, and put in place when
/// the stream reaches exactly that offset.
///
/// Invariant: after settle(), every key that is not doubtful equals the source's as of the stream.
class Forwarder {
 public:
  Forwarder(node::BlockingClient& source, ImportTarget& target, bool merging)
      : source_(source), target_(target), merging_(merging) {}

  void select(int db) { db_ = db; }
  void note_deadline(int db, std::string_view key, UnixMillis deadline);
  /// `offset` is where the unit starts.
  Status forward(std::string_view unit, uint64_t offset);
  /// Waits for the target, and works on doubtful keys. The stream has been forwarded to `offset`.
  Status settle(uint64_t offset);

  [[nodiscard]] size_t doubtful_keys() const { return doubtful_.size(); }
  [[nodiscard]] uint64_t commands() const { return commands_; }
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
  };

  Status forward_command(Args words);
  Result<std::vector<Name>> keys_of(Args words);
  void on_answered(std::vector<Name>& keys, bool failed, bool deletes, UnixMillis deadline);
  Status fetch_doubtful();
  Result<Fetched> fetch(const Name& name);
  Status put_fetched(uint64_t offset);

  node::BlockingClient& source_;
  ImportTarget& target_;
  bool merging_;
  int db_ = 0;
  uint64_t commands_ = 0;
  std::set<Name> doubtful_;
  std::deque<Fetched> fetched_;
  /// The deadlines that are near enough for the target to act on them ahead of the stream.
  std::map<Name, UnixMillis> near_deadlines_;
  Instant next_fetch_;
};

}  // namespace picket::cli
