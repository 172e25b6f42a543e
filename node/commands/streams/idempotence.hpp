#pragma once

#include <optional>
#include <string>

#include "node/commands/streams/common.hpp"

namespace picket::node {

/// XADD's option IDMP or IDMPAUTO.
class IdempotentRequest {
 public:
  /// Returns whether one of the two came next.
  Result<bool> take(Options& options);
  [[nodiscard]] bool is_given() const { return !producer_.empty(); }

  /// If the stream remembers the request, replies with the id that it got and returns true.
  bool answer_repeat(Context& ctx, std::string_view key, Stream& stream, Args fields);
  /// After answer_repeat() has returned false, and the entry has been added and replicated.
  void record(Context& ctx, std::string_view key, Stream& stream, StreamId id) const;

 private:
  std::string_view producer_;
  std::string request_;  ///< Empty for IDMPAUTO, until the fields are known.
};

/// The limits that the settings give a stream which this command may create at `key`. Null if the
/// key exists, or if they are those that every stream starts with.
std::optional<Producers::Limits> limits_for_new_stream(Context& ctx, std::string_view key);
/// Forgets every request, and replicates that.
void set_producer_limits(Context& ctx, std::string_view key, Stream& stream,
                         Producers::Limits limits);
/// Forgets some of the requests that have expired, and replicates that.
void forget_expired_requests(Context& ctx, std::string_view key, Stream& stream);

}  // namespace picket::node
