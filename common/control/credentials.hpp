#pragma once

#include <memory>

namespace grpc {
class ChannelCredentials;
class ServerCredentials;
}  // namespace grpc

/// gRPC's side of runtime::tls: plain if the process dials without TLS, and otherwise with the keys
/// that are current at each handshake.
namespace picket::control {

std::shared_ptr<grpc::ChannelCredentials> channel_credentials();
/// It must outlive the server.
std::shared_ptr<grpc::ServerCredentials> server_credentials();

}  // namespace picket::control
