#include "node/server/grpc_control.hpp"

#include "common/control/heartbeat.hpp"

namespace picket::node {
namespace {

struct GrpcSentinels final : io::Sentinels {
  GrpcSentinels(runtime::EventLoop& loop, control::Client::Options options,
                control::Client::OnTopology on_topology)
      : client(loop, std::move(options), std::move(on_topology)) {}

  void ask(topology::Request request, OnReply done, Duration patience) override {
    client.send(std::move(request), std::move(done), patience);
  }
  void enroll(topology::Request registration) override { client.enroll(std::move(registration)); }
  void refresh_report() override { heartbeats->refresh(); }
  [[nodiscard]] bool was_reached() const override { return heartbeats->was_reached(); }

  control::Client client;
  std::unique_ptr<control::HeartbeatService> heartbeats;
};

}  // namespace

Result<std::unique_ptr<io::Sentinels>> GrpcControl::join(Applicant applicant) {
  auto sentinels = std::make_unique<GrpcSentinels>(
      loop_, control::Client::Options{settings_.sentinels, applicant.cluster_id, secret_},
      std::move(applicant.on_topology));
  sentinels->heartbeats = TRY(control::HeartbeatService::open(
      loop_, sentinels->client,
      {settings_.bind, settings_.main_port(), secret_, settings_.protected_mode},
      std::move(applicant.report)));
  return sentinels;
}

}  // namespace picket::node
