#pragma once

#include "common/io/loop.hpp"
#include "common/io/sentinels.hpp"
#include "tests/sim/processes/quorum.hpp"

namespace picket::sim {

/// What stands for gRPC at a node or a proxy: it repeats requests, passes topologies on, and
/// answers heartbeats with the last sample.
class Watcher final : public io::Sentinels {
 public:
  Watcher(World& world, Quorum& quorum, Process& process, io::Loop& loop,
          io::ControlPlane::Applicant applicant);
  ~Watcher() override { quorum_.connect(process_, nullptr); }

  void ask(topology::Request request, OnReply done, Duration patience) override;
  void enroll(topology::Request registration) override;
  void refresh_report() override { take_sample(); }
  [[nodiscard]] bool was_reached() const override { return reached_; }

  // For the quorum.

  [[nodiscard]] bool is_news(const topology::Topology& topology) const {
    return !topology_ || topology.version > topology_->version;
  }
  void on_topology(const topology::TopologyPtr& topology);
  void on_answer(const topology::Answer& answer);
  const topology::Report& report();

 private:
  struct OpenCall {
    explicit OpenCall(io::Loop& loop) : resend(loop), deadline(loop) {}
    OnReply done;
    io::Timer resend;
    io::Timer deadline;
  };

  void take_sample();
  [[nodiscard]] bool is_enrolled() const;

  World& world_;
  Quorum& quorum_;
  Process& process_;
  io::Loop& loop_;
  const io::ControlPlane::Applicant applicant_;
  topology::TopologyPtr topology_;
  topology::Report sample_;
  topology::Request registration_;
  std::map<uint64_t, OpenCall> calls_;
  io::Timer sampler_{loop_};
  io::Timer enroller_{loop_};
  bool reached_ = false;
};

}  // namespace picket::sim
