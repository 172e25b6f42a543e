#include "proxy/relay/pacer.hpp"

#include <algorithm>

namespace picket::proxy {

Pacer::Paced* Pacer::find(const Request& request) {
  const Sender* sender = request.envelope.sender;
  const auto found = sender != nullptr ? paced_.find(sender->id()) : paced_.end();
  return found != paced_.end() ? &found->second : nullptr;
}

bool Pacer::holds_back(Request& request) {
  Paced* paced = find(request);
  if (paced != nullptr) paced->waiting.push(request);
  return paced != nullptr;
}

void Pacer::on_answered(const Request& request) {
  if (Paced* paced = find(request)) paced->awaits_reply = false;
}

LinkQueue Pacer::take_due() {
  LinkQueue due;
  for (auto& [id, paced] : paced_) {
    if (paced.awaits_reply || paced.waiting.empty()) continue;
    paced.awaits_reply = paced.waiting.front()->envelope.sender->takes_replies();
    if (paced.awaits_reply) due.push(paced.waiting.pop());
  }
  return due;
}

void Pacer::give_back(LinkQueue& queue) {
  for (auto& [id, paced] : paced_) {
    while (!paced.waiting.empty()) queue.push(paced.waiting.pop());
    paced.awaits_reply = false;
  }
}

void Pacer::forget_idle_senders() {
  std::erase_if(paced_, [](const auto& entry) { return entry.second.waiting.empty(); });
}

void Pacer::extend_deadlines(Instant deadline) {
  for (const auto& [id, paced] : paced_) proxy::extend_deadlines(paced.waiting, deadline);
}

void extend_deadlines(const LinkQueue& queue, Instant deadline) {
  for (Request* request = queue.front(); request != nullptr; request = request->next_on_link) {
    request->deadline = std::max(request->deadline, deadline);
  }
}

}  // namespace picket::proxy
