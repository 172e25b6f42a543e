// Times every step of an audit over data of several shapes, and prints JSON for audit.py.
#include <algorithm>
#include <ctime>

#include <fmt/format.h>

#include "node/audit/examine.hpp"
#include "node/audit/survey.hpp"
#include "node/store/types/hash.hpp"
#include "node/store/types/list.hpp"
#include "node/store/types/sorted_set.hpp"
#include "node/store/types/stream.hpp"

namespace picket::node::audit {
namespace {

struct Shape {
  std::string_view name;
  /// Adds one of the elements.
  void (*add)(Database& db, uint64_t number, const std::string& text);
};

constexpr Shape kShapes[] = {
    {"small keys", [](Database& db, uint64_t, const std::string& text) { db.set(text, text); }},
    {"keys in one slot",
     [](Database& db, uint64_t, const std::string& text) { db.set("{tag}" + text, text); }},
    {"fields of one hash",
     [](Database& db, uint64_t, const std::string& text) {
       (*db.find_or_create<Hash>("key"))->set({text, text}, {});
     }},
    {"members of one sorted set",
     [](Database& db, uint64_t number, const std::string& text) {
       (*db.find_or_create<SortedSet>("key"))->set(text, number * 7919 % 1'000'003, {});
     }},
    {"elements of one list",
     [](Database& db, uint64_t, const std::string& text) {
       (*db.find_or_create<List>("key"))->push(End::Back, text, {});
     }},
    {"entries of one stream",
     [](Database& db, uint64_t number, const std::string& text) {
       (*db.find_or_create<Stream>("key"))
           ->append({number + 1, 0}, std::array<std::string_view, 2>{"field", text});
     }},
    {"hundreds of bytes of one string",
     [](Database& db, uint64_t number, const std::string&) {
       if (number % 10'000 == 0) (*db.edit_string("key"))->resize((number + 10'000) * 100);
     }},
};

/// Of this thread, so that time in which it was not running does not count.
double cpu_milliseconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

void measure(const Shape& shape, uint64_t count) {
  std::array<Keyspace, 2> sides{Keyspace{}, Keyspace{}};
  for (Keyspace& side : sides) {
    for (uint64_t number = 0; number < count; ++number) {
      shape.add(side.db(0), number, fmt::format("item:{:011}", number));
      side.end_command();
    }
  }
  const auto no_libraries = [] { return std::vector<std::string>{}; };
  const Copy primary{sides[0], {}, no_libraries};
  const Copy replica{sides[1], {}, no_libraries};
  std::vector<double> steps;
  size_t bytes = 0;
  for (Survey survey{Survey::Detail::Sums}; !survey.done();) {
    const double start = cpu_milliseconds();
    const std::string probe = survey.next(primary).encode();
    const double sent = cpu_milliseconds();
    INVARIANT(examine(replica, Probe::decode(probe).take()).count == 0);
    steps.push_back(std::max(sent - start, cpu_milliseconds() - sent));
    bytes += probe.size();
  }
  std::ranges::sort(steps);
  fmt::print(R"({{"shape": "{}", "steps": {}, "median": {}, "longest": {}, "bytes": {}}})"
             "\n",
             shape.name, steps.size(), steps[steps.size() / 2], steps.back(), bytes);
}

}  // namespace
}  // namespace picket::node::audit

int main(int argc, char** argv) {
  using namespace picket::node::audit;
  INVARIANT(argc == 2);
  for (const Shape& shape : kShapes) measure(shape, std::stoull(argv[1]));
}
