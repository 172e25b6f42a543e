#pragma once

#include <map>

#include "common/frontend/sampler.hpp"
#include "node/commands/admin/traces.hpp"

namespace picket::node {

/// PICKET TOP: hot keys, big keys, busy clients, slow commands and the load of each slot. It works
/// only for some seconds after each such command. Keyspace thread only.
///
/// Invariant: the search for big keys takes at most kSlice in each tick.
class Top {
 public:
  static constexpr Duration kSlice = 200us;

  Top(Engine& engine, const CommandLog& log);

  [[nodiscard]] bool is_on() const { return sampler_.is_on(); }
  /// Only while is_on().
  void on_finished(const Call& call) {
    if (!loads_.empty()) [[unlikely]]
      count_load(call);
    if (const uint64_t weight = sampler_.draw()) [[unlikely]]
      sample(call, weight);
  }
  void tick();

 private:
  using Name = std::pair<int, std::string>;

  Status top_command(Context& ctx, Args args);
  void write_rows(resp::Writer& reply);
  void count_load(const Call& call);
  void sample(const Call& call, uint64_t weight);
  void search_big_keys();
  void weigh(int db, const Entry& entry);
  /// Null unless this node serves such a key.
  [[nodiscard]] const Entry* find(int db, std::string_view key) const;

  Engine& engine_;
  const CommandLog& log_;
  frontend::Sampler sampler_;
  /// Commands so far: for each slot of database 0, and then for each other database. This count
  /// is exact and so costs more than the sample: it is empty unless SLOTS was asked for lately.
  std::vector<uint64_t> loads_;
  Instant loads_asked_;
  /// The biggest keys so far, by size.
  std::multimap<size_t, Name> big_;
  int searched_db_ = 0;
  Cursor cursor_ = 0;
  uint64_t searched_keys_ = 0;
};

}  // namespace picket::node
