#pragma once

#include <optional>
#include <string>

#include "common/base/function_ref.hpp"
#include "common/catalog/command.hpp"
#include "common/topology/topology.hpp"

/// The change feed: the writes of all shards in one order, as if one Redis had made them. See
/// docs/internals/feed.md. One thread, that of the loop if there is one.
namespace picket::node::feed {

/// Microseconds since 1970, by the shards' hybrid logical clocks.
using Time = uint64_t;

/// Some of the feed, as RESP commands that begin and end in database 0. `PICKET TIME` gives the
/// time of what follows it, and `PICKET SCOPE` what the next flush concerns.
class Changes {
 public:
  void add(int db, std::string_view command);
  void add(int db, Args words);
  /// Leaves it empty.
  void move_to(std::string& text);
  static void add_time(Time time, std::string& text);

 private:
  void select(int db);

  std::string text_;
  int db_ = 0;
};

struct Change {
  Time time = 0;
  int db = 0;
  const catalog::Command& command;
  Args words;
  std::string_view bytes;
  /// Of FLUSHDB and FLUSHALL: all that they empty.
  std::optional<topology::Holdings> flushed;
};

/// Fails at bytes that are no such text.
Status for_each_change(std::string_view text, FunctionRef<Status(const Change&)> visit);

}  // namespace picket::node::feed
