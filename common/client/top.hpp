#pragma once

#include <list>

#include "common/client/line.hpp"
#include "common/topology/topology.hpp"

namespace picket::client {

/// What is hot, big, busy and slow in a cluster. Each list has the greatest first. A plain value.
struct TopLists {
  static constexpr size_t kListed = 20;

  struct Key {
    uint64_t amount = 0;  ///< Commands a second, or bytes.
    std::string key;
    int64_t db = 0;
    std::string shard;
    std::string type;  ///< Of a big key.
  };
  struct Client {
    uint64_t amount = 0;  ///< Commands a second.
    std::string address;
    std::string name;
    std::string server;
  };
  struct SlowCommand {
    uint64_t amount = 0;  ///< Microseconds.
    UnixMillis time = 0;
    std::string command;  ///< Its first two words.
    std::string shard;
    std::string client;
  };

  [[nodiscard]] std::string json() const;

  std::vector<Key> hot_keys;
  std::vector<Key> big_keys;
  std::vector<Client> busy_clients;
  std::vector<SlowCommand> slow_commands;
  /// Those that the search for big keys has yet to reach.
  uint64_t unsearched_keys = 0;
  /// The processes that did not answer, each with the cause.
  std::vector<std::string> missing;
};

/// Sends PICKET TOP to every node and proxy. They sample only from the first such request on, so it
/// is a later round that has the rates. The loop's thread.
class TopRound {
 public:
  static constexpr Duration kPatience = 1500ms;

  /// `done` is called from the loop, and may destroy the round.
  TopRound(io::Loop& loop, const topology::Topology& topology, const Login& login,
           std::function<void(TopLists)> done);

 private:
  struct Source {
    std::string shard;  ///< Empty for a proxy.
    std::optional<Line> line;
    bool is_done = false;
  };

  void on_news(Source& source);
  void add_row(const Source& source, std::span<const resp::Value> row);
  void finish();

  std::list<Source> sources_;
  TopLists lists_;
  io::Timer deadline_;
  const std::function<void(TopLists)> done_;
};

}  // namespace picket::client
