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

/// Writes a stream in steps: its entries in listpacks, its history, then its groups.
class StreamWriter {
 public:
  StreamWriter(const Stream& stream, bool active_times)
      : stream_(stream), active_times_(active_times), group_(stream.groups().begin()) {}

  /// Returns whether the stream is complete.
  bool step(Output& out);

 private:
  enum class Phase : uint8_t { CountNodes, Nodes, Group, Deliveries, Consumers, Done };

  /// Visits the entries of the next listpack. Returns false if there were none.
  bool visit_node(FunctionRef<void(StreamId, Args)> visit);
  void count_node(Output& out);
  void write_node(Output& out);
  void write_history(Output& out);
  void write_group(Output& out);
  void write_deliveries(Output& out);
  void write_consumer(Output& out);

  const Stream& stream_;
  bool active_times_;
  Phase phase_ = Phase::CountNodes;
  uint64_t nodes_ = 0;
  std::optional<StreamId> next_ = StreamId{};
  Stream::Groups::const_iterator group_;
  ConsumerGroup::Deliveries::const_iterator delivery_;
  ConsumerGroup::Consumers::const_iterator consumer_;
};

/// When each consumer was last active, in the order in which they are written, for kActiveTimesAux.
std::string active_times_of(const Stream& stream);

}  // namespace picket::node::rdb
