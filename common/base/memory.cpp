#include "common/base/memory.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

#include <malloc.h>

namespace picket::memory {
namespace {

constexpr int64_t kPublishStep = 16 * 1024;

constinit std::atomic<int64_t> published = 0;
constinit thread_local int64_t unpublished = 0;
// Zero until the thread first publishes and again once it exits, so that nothing goes uncounted.
constinit thread_local int64_t allowance = 0;
thread_local void (*after_step)() = nullptr;

void publish() {
  published.fetch_add(unpublished, std::memory_order_relaxed);
  unpublished = 0;
}

struct ThreadAccount {
  ThreadAccount() { allowance = kPublishStep; }
  ~ThreadAccount() {
    allowance = 0;
    publish();
  }
};

void* counted(void* block) {
  if (block != nullptr) count(static_cast<int64_t>(block_size(block)));
  return block;
}

void* required(void* block) {
  if (block == nullptr) throw std::bad_alloc();
  return counted(block);
}

void release(void* block) {
  if (block == nullptr) return;
  count(-static_cast<int64_t>(block_size(block)));
  std::free(block);
}

}  // namespace

void count(int64_t bytes) {
  unpublished += bytes;
  if (std::abs(unpublished) <= allowance) [[likely]]
    return;
  thread_local const ThreadAccount account;
  publish();
  if (after_step != nullptr) after_step();
}

void pause_between_steps(void (*pause)()) { after_step = pause; }

size_t used() {
  return std::max<int64_t>(0, published.load(std::memory_order_relaxed) + unpublished);
}

size_t block_size(const void* block) { return malloc_usable_size(const_cast<void*>(block)); }

}  // namespace picket::memory

// jemalloc's options: a thread of its own returns memory a second after it was freed. That goes for
// very large blocks too, whose return would otherwise hold up the thread that frees them.
extern "C" {
const char* malloc_conf =
    "background_thread:true,max_background_threads:1,dirty_decay_ms:1000,oversize_threshold:0";
}

// Every form is replaced, because the allocator's library defines them all too.
using picket::memory::counted;
using picket::memory::release;
using picket::memory::required;
using std::align_val_t;
using std::nothrow_t;

void* operator new(size_t size) { return required(std::malloc(size)); }
void* operator new[](size_t size) { return required(std::malloc(size)); }
void* operator new(size_t size, const nothrow_t&) noexcept { return counted(std::malloc(size)); }
void* operator new[](size_t size, const nothrow_t&) noexcept { return counted(std::malloc(size)); }
void* operator new(size_t size, align_val_t to) { return required(memalign(size_t(to), size)); }
void* operator new[](size_t size, align_val_t to) { return required(memalign(size_t(to), size)); }
void operator delete(void* block) noexcept { release(block); }
void operator delete[](void* block) noexcept { release(block); }
void operator delete(void* block, size_t) noexcept { release(block); }
void operator delete[](void* block, size_t) noexcept { release(block); }
void operator delete(void* block, align_val_t) noexcept { release(block); }
void operator delete[](void* block, align_val_t) noexcept { release(block); }
void operator delete(void* block, size_t, align_val_t) noexcept { release(block); }
void operator delete[](void* block, size_t, align_val_t) noexcept { release(block); }
