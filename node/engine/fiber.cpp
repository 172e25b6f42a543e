#include "node/engine/fiber.hpp"

#include <boost/context/detail/fcontext.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include "common/base/check.hpp"

// A sanitizer must be told of every change of stack. Each of these is null without its sanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* bottom, size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** bottom, size_t* size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, size_t size);
[[gnu::weak]] void __lsan_register_root_region(const void* start, size_t size);
[[gnu::weak]] void __lsan_unregister_root_region(const void* start, size_t size);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace picket::node {
namespace {

namespace context = boost::context;

struct Unwound {};

}  // namespace

/// The two stacks, and the jump between them. It uses Boost's bare jump, since
/// boost::context::fiber also jumps in its constructor and destructor, where no sanitizer can be
/// told.
class Fiber::Switch {
 public:
  explicit Switch(Fiber& owner) : owner_(owner), stack_(allocator_.allocate()) {
    inside_.bottom = static_cast<char*>(stack_.sp) - kStackBytes;
    inside_.size = kStackBytes;
    inside_.place = context::detail::make_fcontext(stack_.sp, kStackBytes, begin);
    if (__tsan_create_fiber != nullptr) inside_.tsan = __tsan_create_fiber(0);
    if (__lsan_register_root_region != nullptr) {
      __lsan_register_root_region(inside_.bottom, kStackBytes);
    }
  }

  ~Switch() {
    if (__tsan_destroy_fiber != nullptr) __tsan_destroy_fiber(inside_.tsan);
    if (__asan_unpoison_memory_region != nullptr) {
      __lsan_unregister_root_region(inside_.bottom, kStackBytes);
      __asan_unpoison_memory_region(inside_.bottom, kStackBytes);
    }
    allocator_.deallocate(stack_);
  }

  void enter() {
    if (__tsan_get_current_fiber != nullptr) outside_.tsan = __tsan_get_current_fiber();
    jump(inside_, true);
  }
  void leave() { jump(outside_, true); }

 private:
  struct Side {
    context::detail::fcontext_t place = nullptr;
    const void* bottom = nullptr;
    size_t size = 0;
    void* tsan = nullptr;
  };

  static void begin(context::detail::transfer_t from) {
    auto& self = *static_cast<Switch*>(from.data);
    arrive(self.outside_, from.fctx, nullptr);
    self.owner_.serve();
    self.jump(self.outside_, false);
  }

  void jump(Side& other, bool comes_back) {
    void* saved = nullptr;
    if (__sanitizer_start_switch_fiber != nullptr) {
      __sanitizer_start_switch_fiber(comes_back ? &saved : nullptr, other.bottom, other.size);
    }
    if (__tsan_switch_to_fiber != nullptr) __tsan_switch_to_fiber(other.tsan, 0);
    const context::detail::transfer_t from = context::detail::jump_fcontext(other.place, this);
    arrive(other, from.fctx, saved);
  }

  static void arrive(Side& left, context::detail::fcontext_t place, void* saved) {
    left.place = place;
    if (__sanitizer_finish_switch_fiber != nullptr) {
      __sanitizer_finish_switch_fiber(saved, &left.bottom, &left.size);
    }
  }

  Fiber& owner_;
  context::protected_fixedsize_stack allocator_{kStackBytes};
  context::stack_context stack_;
  Side inside_;
  Side outside_;
};

Fiber::Fiber(std::function<void()> task) : task_(std::move(task)) {}

Fiber::~Fiber() {
  if (!switch_) return;
  unwind();
  state_ = State::Ending;
  switch_->enter();
}

void Fiber::run() {
  INVARIANT(state_ == State::Idle || state_ == State::Suspended);
  if (!switch_) switch_ = std::make_unique<Switch>(*this);
  state_ = State::Running;
  switch_->enter();
}

void Fiber::unwind() {
  INVARIANT(state_ != State::Running);
  if (state_ != State::Suspended) return;
  state_ = State::Unwinding;
  switch_->enter();
}

void Fiber::suspend() {
  INVARIANT(state_ == State::Running);
  state_ = State::Suspended;
  switch_->leave();
  if (state_ == State::Unwinding) throw Unwound{};
}

void Fiber::serve() {
  while (state_ != State::Ending) {
    try {
      task_();
    } catch (const Unwound&) {
      // Its destructors have run, which is all that was wanted.
    }
    state_ = State::Idle;
    switch_->leave();
  }
}

}  // namespace picket::node
