#include "proxy/relay/outbox.hpp"

#include <algorithm>

namespace picket::proxy {

Outbox::~Outbox() {
  while (!queue_.empty()) backend_.release(queue_.pop());
}

void Outbox::add(Request& request) {
  queue_.push(request);
  ++count_;
  burst_bytes_ = 0;
  request_bytes_ += request.size;
  if (!request.reads.empty()) ++open_reads_;
}

void Outbox::answer(Request& request, std::string_view reply) {
  request_bytes_ -= request.size;
  if (!request.reads.empty()) --open_reads_;
  usual_reply_ = std::max(reply.size(), usual_reply_ - usual_reply_ / 16);
  if (&request != queue_.front()) {
    request.answered = true;
    if (output_ != nullptr) request.reply = reply;
    held_bytes_ += request.reply.size();
    return;
  }
  deliver(queue_.pop(), reply);
  while (!queue_.empty() && queue_.front()->answered) {
    Request& next = queue_.pop();
    held_bytes_ -= next.reply.size();
    deliver(next, next.reply);
  }
}

void Outbox::disconnect() {
  output_ = nullptr;
  for (Request* request = queue_.front(); request != nullptr; request = request->next_of_client) {
    std::string{}.swap(request->reply);
  }
  held_bytes_ = 0;
}

bool Outbox::ends_burst(size_t reply_bytes, size_t burst) {
  // One or two replies, however large, say little about those to come.
  burst_bytes_ += std::min(reply_bytes, burst / 2);
  if (burst_bytes_ <= burst) return false;
  burst_bytes_ = 0;
  return true;
}

void Outbox::deliver(Request& request, std::string_view reply) {
  if (output_ != nullptr && !request.muted) output_->append(reply);
  --count_;
  backend_.release(request);
}

void Outbox::append(std::string_view bytes) {
  if (output_ == nullptr) return;
  if (queue_.empty()) return output_->append(bytes);
  Request& request = backend_.make_request({});
  add(request);
  answer(request, bytes);
}

bool Outbox::is_reading(Footprint footprint) const {
  if (open_reads_ == 0) return false;
  for (const Request* open = queue_.front(); open != nullptr; open = open->next_of_client) {
    if (!open->answered && open->reads.overlaps(footprint)) return true;
  }
  return false;
}

}  // namespace picket::proxy
