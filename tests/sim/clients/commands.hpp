#pragma once

#include <array>

#include "tests/sim/checks/history.hpp"
#include "tests/sim/config.hpp"
#include "tests/sim/machine/world.hpp"

namespace picket::sim {

/// A few keys that commands use together, and all that was done to them.
struct Group {
  /// The key whose name ends in `suffix`.
  [[nodiscard]] std::string key(std::string_view suffix) const {
    const auto found = elsewhere.find(suffix);
    return found != elsewhere.end() ? found->second : tag + std::string{suffix};
  }
  [[nodiscard]] bool is_spread() const { return !elsewhere.empty(); }

  int db = 0;
  std::string tag;  ///< Such as "{17}".
  uint16_t slot = 0;
  /// Its keys are the large containers that are scanned. The model knows only the members that
  /// commands name.
  bool is_scanned = false;
  /// The kinds of data that its first two keys, and its third, mostly hold.
  std::array<size_t, 2> families{};
  History history;
  size_t open_writes = 0;
  /// By suffix, the keys that have other groups' tags.
  std::map<std::string, std::string, std::less<>> elsewhere;
};

/// Makes up commands. Every value that it writes is new, so a reply tells which write it saw.
class Commands {
 public:
  Commands(World& world, const Config& config) : world_(world), config_(config) {}

  /// Chooses what a new group holds.
  void furnish(Group& group);

  // The model knows these.
  Words read(const Group& group) { return draw(group, true); }
  Words write(const Group& group) { return draw(group, false); }
  /// Together they show all that the model knows of the group.
  [[nodiscard]] static std::vector<Words> read_everything(const Group& group);

  // It does not know these, and they leave its keys alone.
  Words rarity(const Group& group);
  Words chore(const Group& group, const Group& other);
  Words subscription(const Group& group);
  /// A new key, to make a node run out of memory.
  Words filler(const Group& group);

 private:
  Words draw(const Group& group, bool reads);
  [[nodiscard]] bool is_enabled(std::string_view pattern) const;
  Words fill_in(std::string_view pattern, const std::string& key, const std::string& other_key);
  std::string new_value();

  World& world_;
  const Config& config_;
  uint64_t last_value_ = 0;
};

}  // namespace picket::sim
