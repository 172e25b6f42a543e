#include "proxy/relay/outbox.hpp"

#include <algorithm>

namespace picket::proxy {
namespace {

const std::vector<Slot>* spread_of(const Request& request) {
  return request.extras && request.extras->slots ? &*request.extras->slots : nullptr;
}

bool meets(std::span<const Slot> slots, Footprint footprint) {
  return !footprint.empty() && (slots.empty() || footprint.has_several() ||
                                std::ranges::binary_search(slots, footprint.slot()));
}

}  // namespace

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
  if (spread_of(request) != nullptr) --open_spread_;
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

void Outbox::spread(Request& request, std::vector<Slot> slots) {
  request.extra().slots = std::move(slots);
  ++open_spread_;
}

bool Outbox::is_touching(std::span<const Slot> slots) const {
  for (const Request* open = queue_.front(); open != nullptr; open = open->next_of_client) {
    if (open->answered) continue;
    const std::vector<Slot>* others = spread_of(*open);
    if (others == nullptr ? meets(slots, open->touches)
                          : others->empty() || std::ranges::any_of(*others, [slots](Slot slot) {
                              return meets(slots, Footprint{slot});
                            })) {
      return true;
    }
  }
  return false;
}

bool Outbox::has_spread_over(Footprint footprint) const {
  for (const Request* open = queue_.front(); open != nullptr; open = open->next_of_client) {
    const std::vector<Slot>* slots = open->answered ? nullptr : spread_of(*open);
    if (slots != nullptr && meets(*slots, footprint)) return true;
  }
  return false;
}

bool Outbox::is_reading(Footprint footprint) const {
  if (open_reads_ == 0) return false;
  for (const Request* open = queue_.front(); open != nullptr; open = open->next_of_client) {
    if (!open->answered && open->reads.overlaps(footprint)) return true;
  }
  return false;
}

}  // namespace picket::proxy
