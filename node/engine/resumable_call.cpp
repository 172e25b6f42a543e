#include "node/engine/resumable_call.hpp"

#include "node/engine/host.hpp"
#include "node/engine/session.hpp"

namespace picket::node {
namespace {

constexpr size_t kReusedBytes = 64 << 10;
constexpr size_t kReusedWords = 4096;

}  // namespace

ResumableCall::ResumableCall(Host& host, std::function<void(const Call&)> run,
                             std::function<void(const Call&, size_t)> finish)
    : host_(host),
      finish_(std::move(finish)),
      fiber_([this, run = std::move(run)] { run(*call_); }) {}

void ResumableCall::start(const Call& call) {
  INVARIANT(!call_);
  copy_words(call.args);
  call_.emplace(
      Call{.session = call.session, .command = call.command, .args = words_, .flags = call.flags});
  output_ = &redirect_reply(reply_);
  run_until_suspended();
}

void ResumableCall::proceed() {
  if (!woken_) return;
  run_until_suspended();
  // Whatever found the engine busy gets another turn.
  if (!call_) host_.request_turn();
}

void ResumableCall::abandon() {
  if (!call_) return;
  fiber_.unwind();
  redirect_reply(*output_);
  call_.reset();
  woken_ = false;
}

void ResumableCall::yield() {
  wake();
  suspend();
}

void ResumableCall::wake() {
  INVARIANT(call_.has_value());
  woken_ = true;
  host_.request_turn();
}

void ResumableCall::copy_words(Args words) {
  size_t size = 0;
  for (const std::string_view word : words) size += word.size();
  char* at = word_bytes_.reserve(size);
  for (const std::string_view word : words) {
    words_.emplace_back(at, word.copy(at, word.size()));
    at += word.size();
  }
}

void ResumableCall::run_until_suspended() {
  woken_ = false;
  fiber_.run();
  if (fiber_.is_suspended()) return;

  woken_ = false;
  redirect_reply(*output_);
  const size_t start = output_->size();
  start == 0 && reply_.size() > kReusedBytes ? output_->swap(reply_)
                                             : output_->append(reply_.view());
  reply_.clear();
  reply_.recycle(kReusedBytes);
  const Call call = *call_;
  call_.reset();
  finish_(call, start);
  word_bytes_.recycle(kReusedBytes);
  words_.clear();
  if (words_.capacity() > kReusedWords) words_.shrink_to_fit();
}

Buffer& ResumableCall::redirect_reply(Buffer& buffer) {
  resp::Writer& reply = call_->session.reply;
  return std::exchange(reply, resp::Writer{buffer, reply.protocol()}).buffer();
}

}  // namespace picket::node
