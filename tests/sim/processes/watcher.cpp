#include "tests/sim/processes/watcher.hpp"

namespace picket::sim {

Watcher::Watcher(World& world, Quorum& quorum, Process& process, io::Loop& loop,
                 io::ControlPlane::Applicant applicant)
    : world_(world),
      quorum_(quorum),
      process_(process),
      loop_(loop),
      applicant_(std::move(applicant)) {
  take_sample();
  sampler_.every(100ms, [this] { take_sample(); });
  quorum.connect(process, this);
}

void Watcher::ask(topology::Request request, OnReply done, Duration patience) {
  const topology::Call call{world_.random.next(), std::move(request)};
  OpenCall& open = calls_.try_emplace(call.id, loop_).first->second;
  open.done = std::move(done);
  const auto send = [this, call] {
    if (process_.up) quorum_.call(process_, call);
  };
  send();
  open.resend.every(200ms, send);
  if (patience == kForever) return;
  open.deadline.after(patience, [this, id = call.id] {
    on_answer({id, {.outcome = topology::Outcome::Unanswered, .text = "no answer"}});
  });
}

void Watcher::enroll(topology::Request registration) {
  constexpr Duration kPeriod = 300ms;
  registration_ = std::move(registration);
  tell(registration_, kPeriod);
  enroller_.every(kPeriod, [=, this] {
    if (!is_enrolled()) tell(registration_, kPeriod);
  });
}

bool Watcher::is_enrolled() const {
  if (!topology_) return false;
  const auto* node = std::get_if<topology::RegisterNode>(&registration_);
  if (node != nullptr) return topology_->has_admitted(node->node.member);
  return topology_->proxy(std::get<topology::RegisterProxy>(registration_).proxy.id) != nullptr;
}

void Watcher::on_topology(const topology::TopologyPtr& topology) {
  if (topology && is_news(*topology)) applicant_.on_topology(topology_ = topology);
}

void Watcher::on_answer(const topology::Answer& answer) {
  on_topology(answer.reply.topology);
  const auto call = calls_.extract(answer.id);
  if (call && call.mapped().done) call.mapped().done(answer.reply);
}

const topology::Report& Watcher::report() {
  reached_ = true;
  return sample_;
}

void Watcher::take_sample() {
  sample_ = applicant_.report();
  if (sample_.cluster_id.empty() && topology_) sample_.cluster_id = topology_->cluster_id;
}

}  // namespace picket::sim
