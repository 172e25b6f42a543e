// Any string that passes for a HyperLogLog can be counted, added to and merged, and its sparse and
// dense forms agree.
#include "node/store/types/hyperloglog.hpp"

#include "tests/fuzz/target.hpp"

namespace picket::fuzz {
namespace {

namespace hll = node::hll;

hll::Registers registers_of(const node::LongString& counter) {
  INVARIANT(hll::check(counter.view()).ok());
  hll::Registers registers{};
  hll::merge_into(registers, counter.view());
  return registers;
}

}  // namespace

void hyperloglog(std::string_view input) {
  const unsigned choice = take_choice(input);
  if (!hll::check(input)) return;
  const size_t max_sparse_bytes = size_t{16} * choice;
  node::LongString counter{input};
  node::LongString dense{input};
  hll::make_dense(dense);
  for (unsigned i = 0; i < 16; ++i) {
    const std::string element = std::to_string(choice * 16 + i);
    INVARIANT(hll::add(counter, element, max_sparse_bytes) == hll::add(dense, element, 0));
  }
  const hll::Registers registers = registers_of(counter);
  INVARIANT(registers == registers_of(dense));
  INVARIANT(hll::estimate(registers) > 0);

  node::LongString merged{hll::empty()};
  hll::raise_to(merged, registers, max_sparse_bytes);
  INVARIANT(registers == registers_of(merged));
}

}  // namespace picket::fuzz
