#pragma once

#include <map>
#include <string>
#include <string_view>

#include "node/replication/history.hpp"
#include "tests/sim/promises.hpp"

namespace picket::sim {

namespace repl = node::repl;

/// A simulated node's data: a stream with a line for each unit, and the keys that it leads to.
class Store {
 public:
  struct Entry {
    Value value = 0;
    /// The end of the last unit that changed the key, which a reply about it depends on.
    repl::Offset mark = 0;
  };

  void set(Key key, Value value);
  void add_marker(const repl::Epoch& epoch);
  /// Runs whole units, and adds the markers among them to `history`.
  void replay(std::string_view units, repl::History& history);
  /// Starts again from this stream, and returns its history.
  repl::History load(std::string stream);

  [[nodiscard]] Entry get(Key key) const;
  [[nodiscard]] const std::map<Key, Entry>& entries() const { return entries_; }
  [[nodiscard]] std::string_view stream() const { return stream_; }
  [[nodiscard]] repl::Offset end() const { return stream_.size(); }

 private:
  std::string stream_;
  std::map<Key, Entry> entries_;
};

}  // namespace picket::sim
