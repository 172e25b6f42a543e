#pragma once

#include "common/control/shared_secret.hpp"
#include "common/io/sentinels.hpp"
#include "common/runtime/event_loop.hpp"
#include "common/settings/settings.hpp"

namespace picket::node {

/// Registers with the sentinels and answers their heartbeats, over gRPC. The loop's thread.
class GrpcControl final : public io::ControlPlane {
 public:
  GrpcControl(runtime::EventLoop& loop, Settings settings)
      : loop_(loop), settings_(std::move(settings)) {}

  Result<std::unique_ptr<io::Sentinels>> join(Applicant applicant) override;
  [[nodiscard]] const control::SharedSecret& secret() const { return secret_; }

 private:
  runtime::EventLoop& loop_;
  const Settings settings_;
  control::SharedSecret secret_{settings_.control_secret()};
};

}  // namespace picket::node
