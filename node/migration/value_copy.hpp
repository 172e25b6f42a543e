#pragma once

#include <string>
#include <unordered_set>

#include "common/catalog/command.hpp"
#include "common/resp/writer.hpp"
#include "common/topology/features.hpp"
#include "node/migration/piece_copy.hpp"
#include "node/store/entry.hpp"

/// Values as the commands that build them on another node. Keyspace thread only.
namespace picket::node::migration {

/// Whether the value should go through a LargeCopy, so that neither node pauses for it.
bool is_copied_in_parts(const Entry& entry, topology::FeatureLevel level);

/// One command, which replaces whatever the key held.
void copy_whole(const Entry& entry, resp::Writer out);

/// Copies one large value in parts, while clients go on writing to it. A member that they touch is
/// sent again as it then is, so it does not matter whether the walk has passed it.
class LargeCopy {
 public:
  explicit LargeCopy(const Entry& entry);

  [[nodiscard]] const std::string& key() const { return key_; }

  /// Takes note of a command that changed the value. Returns false if the command does not name the
  /// members that it changed; the copy is then useless.
  [[nodiscard]] bool follow(const catalog::Command& command, Args args);

  /// Whether `entry`, which the key now has, is still the value that is being copied.
  [[nodiscard]] bool matches(const Entry* entry) const { return entry && entry->type() == type_; }
  /// Writes the next part of a matching entry. Returns whether the copy is complete.
  bool step(const Entry& entry, resp::Writer out);

 private:
  bool next_part(const Entry& entry, resp::Writer out);

  std::string key_;
  Type type_;
  bool started_ = false;
  std::unique_ptr<PieceCopy> pieces_;  ///< If there is one, the members below are unused.
  /// A table's cursor, an index into a list, or a string's length so far.
  uint64_t position_ = 0;
  std::unordered_set<std::string> touched_;
  size_t touched_bytes_ = 0;
};

}  // namespace picket::node::migration
