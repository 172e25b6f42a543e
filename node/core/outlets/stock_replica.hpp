#pragma once

#include "node/core/outlets/outlet.hpp"

namespace picket::node {

/// Feeds a Redis or a Valkey that has sent PSYNC. An epoch's id serves as the replication id, and
/// the offsets are the stream's, so a replica goes on where it was after a failover too. For that,
/// each of Picket's own records becomes an EXISTS of the same length. Keyspace thread only.
class StockReplica final : public Outlet {
 public:
  /// `sayable_from` is past the last record that a stock server needs and cannot be sent.
  StockReplica(const Supply& supply, io::Socket socket, std::string id, repl::Offset offset,
               repl::Offset& sayable_from)
      : Outlet(supply, std::move(socket)),
        id_(std::move(id)),
        offset_(offset),
        sayable_from_(sayable_from) {}

 private:
  enum class Phase : uint8_t { New, MakingSnapshot, SendingSnapshot, Streaming };

  Status hear(Args /*words*/) override { return {}; }
  Status send() override;
  void begin();
  Status translate(std::string_view bytes);

  const std::string id_;
  const repl::Offset offset_;
  repl::Offset& sayable_from_;
  Phase phase_ = Phase::New;
  Buffer unread_;
  resp::RequestParser commands_;
};

}  // namespace picket::node
