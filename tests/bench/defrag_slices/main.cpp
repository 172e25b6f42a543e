// Times every slice of the defragmenter over data of several shapes, and prints JSON for defrag.py.
#include <algorithm>
#include <ctime>

#include <fmt/format.h>

#include "node/commands/families.hpp"
#include "node/engine/defragmenter.hpp"
#include "node/engine/replayer.hpp"
#include "node/store/slabs.hpp"

namespace picket::node {
namespace {

/// Two commands, in which {0} stands for an item's number.
struct Shape {
  std::string_view name;
  std::string_view add;
  std::string_view remove;
};

constexpr Shape kShapes[] = {
    {"small keys", "SET key:{0} value:{0}", "DEL key:{0}"},
    {"keys with deadlines", "SET key:{0} value:{0} PXAT 9{0}", "DEL key:{0}"},
    {"keys in one slot", "SET {{tag}}{0} value:{0}", "DEL {{tag}}{0}"},
    {"strings of 900 bytes", "SET key:{0} {0:x>900}", "DEL key:{0}"},
    {"small hashes", "HSET key:{0} a {0} b {0}", "DEL key:{0}"},
    {"fields of one hash", "HSET key field:{0} {0}", "HDEL key field:{0}"},
    {"members of one set", "SADD key member:{0}", "SREM key member:{0}"},
    {"members of one sorted set", "ZADD key {0} member:{0}", "ZREM key member:{0}"},
};

/// Its time is this thread's CPU time, so that time in which it was not running does not count.
class Machine final : public io::Clock, public Host {
 public:
  Machine() : Host(static_cast<const io::Clock&>(*this)) {}

  [[nodiscard]] Instant now() const override { return Instant{unix_time()}; }
  [[nodiscard]] Duration unix_time() const override {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
  }
  [[nodiscard]] size_t used_memory() const override { return 0; }
  void discard(Garbage /*garbage*/) override {}
  void request_turn() override {}
};

/// Adds `count` items, and removes nine in ten.
void thin_out(Engine& engine, const Shape& shape, uint64_t count) {
  Replayer replayer{engine};
  const auto run = [&](std::string_view command, uint64_t number) {
    const auto words = split_words(fmt::format(fmt::runtime(command), 1'000'000'000 + number));
    Buffer bytes;
    resp::Writer{bytes}.bulks(std::vector<std::string_view>{words->begin(), words->end()});
    INVARIANT(replayer.apply_faithfully(bytes.view()).ok());
    engine.stream().take_pending();
  };
  for (uint64_t number = 0; number < count; ++number) run(shape.add, number);
  for (uint64_t number = 0; number < count; ++number) {
    if (number % 10 != 0) run(shape.remove, number);
  }
}

void measure(const Shape& shape, uint64_t count) {
  Machine machine;
  Settings settings{.active_defrag_ignore_bytes = 0, .active_defrag_threshold_lower = 0};
  Engine engine{settings, machine, Random{1}};
  add_data_commands(engine.registry());
  thin_out(engine, shape, count);

  Defragmenter defragmenter{engine};
  const size_t gaps = slabs::usage().gap_bytes;
  std::vector<double> slices;
  do {
    const Instant start = machine.now();
    defragmenter.run_slice();
    slices.push_back(std::chrono::duration<double, std::milli>{machine.now() - start}.count());
  } while (defragmenter.is_running());
  std::ranges::sort(slices);
  fmt::print(R"({{"shape": "{}", "slices": {}, "median": {}, "longest": {}, "gaps": [{}, {}]}})"
             "\n",
             shape.name, slices.size(), slices[slices.size() / 2], slices.back(), gaps,
             slabs::usage().gap_bytes);
}

}  // namespace
}  // namespace picket::node

int main(int argc, char** argv) {
  using namespace picket::node;
  INVARIANT(argc == 2);
  for (const Shape& shape : kShapes) measure(shape, std::stoull(argv[1]));
}
