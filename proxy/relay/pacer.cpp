#include "proxy/relay/pacer.hpp"

#include <algorithm>

namespace picket::proxy {

Pacer::Lane* Pacer::lane_of(const Request& request) {
  const Sender* sender = request.envelope.sender;
  const auto found = sender != nullptr ? lanes_.find(sender->id()) : lanes_.end();
  return found != lanes_.end() ? &found->second : nullptr;
}

bool Pacer::holds_back(Request& request) {
  Lane* lane = lane_of(request);
  if (lane != nullptr) lane->waiting.push(request);
  return lane != nullptr;
}

void Pacer::on_answered(const Request& request) {
  if (Lane* lane = lane_of(request)) lane->awaits_reply = false;
}

LinkQueue Pacer::take_due() {
  LinkQueue due;
  for (auto& [id, lane] : lanes_) {
    if (lane.awaits_reply || lane.waiting.empty()) continue;
    lane.awaits_reply = lane.waiting.front()->envelope.sender->takes_replies();
    if (lane.awaits_reply) due.push(lane.waiting.pop());
  }
  return due;
}

void Pacer::give_back(LinkQueue& queue) {
  for (auto& [id, lane] : lanes_) {
    while (!lane.waiting.empty()) queue.push(lane.waiting.pop());
    lane.awaits_reply = false;
  }
}

void Pacer::forget_idle_senders() {
  std::erase_if(lanes_, [](const auto& entry) { return entry.second.waiting.empty(); });
}

void Pacer::extend_deadlines(Instant deadline) {
  for (const auto& [id, lane] : lanes_) proxy::extend_deadlines(lane.waiting, deadline);
}

void extend_deadlines(const LinkQueue& queue, Instant deadline) {
  for (Request* request = queue.front(); request != nullptr; request = request->next_on_link) {
    request->deadline = std::max(request->deadline, deadline);
  }
}

}  // namespace picket::proxy
