#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "node/rdb/output.hpp"
#include "node/store/types/stream.hpp"

namespace picket::node::rdb {

/// The flags of an entry in a stream's listpack.
inline constexpr int64_t kEntryDeleted = 1;
inline constexpr int64_t kEntrySharesFields = 2;

/// Writes a stream in steps: its entries in listpacks, its history, its groups, and in the newest
/// form its producers. In the older forms a consumer with an empty name holds the released entries.
class StreamWriter {
 public:
  StreamWriter(const Stream& stream, Tag form)
      : stream_(stream), form_(form), group_(stream.groups().begin()) {}

  /// Returns whether the stream is complete.
  bool step(Output& out);

 private:
  enum class Phase : uint8_t { CountNodes, Nodes, Group, Deliveries, Consumers, Producers, Done };

  /// Visits the entries of the next listpack. Returns false if there were none.
  bool visit_node(FunctionRef<void(StreamId, Args)> visit);
  void count_node(Output& out);
  void write_node(Output& out);
  void write_history(Output& out);
  void write_group(Output& out);
  void write_deliveries(Output& out);
  void write_consumer(Output& out);
  void write_one_consumer(const Consumer& consumer, Output& out);
  void write_next_producer(Output& out);

  const Stream& stream_;
  Tag form_;
  Phase phase_ = Phase::CountNodes;
  uint64_t nodes_ = 0;
  std::optional<StreamId> next_ = StreamId{};
  Stream::Groups::const_iterator group_;
  ConsumerGroup::Deliveries::const_iterator delivery_;
  ConsumerGroup::Consumers::const_iterator consumer_;
  Producers::ByName::const_iterator producer_;
};

/// For kActiveTimesAux: when each consumer was last active, in the order in which they are written.
/// If the stream has_redis8_state(), kStreamStateVersion follows; then for each group whether its
/// consumer with an empty name is made up, and its released ids; then the producers.
std::string beyond_shared_form(const Stream& stream);

}  // namespace picket::node::rdb
