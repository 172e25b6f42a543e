#include "tests/sim/promises.hpp"

#include <fmt/format.h>

namespace picket::sim {

Value Promises::write_on(Value value) {
  writes_.push_back(value);
  return last_write();
}

bool Promises::leads_to(Value earlier, Value later) const {
  while (later > earlier) later = writes_[later];
  return later == earlier;
}

void Promises::check_reply(const Process& node, Key key, Value value, Value required) {
  if (leads_to(revealed_[key], value)) {
    revealed_[key] = value;
  } else if (!leads_to(value, revealed_[key])) {
    report(fmt::format("node {} contradicts an acknowledged write to key {}", node.port, key));
  } else if (value < required) {
    report(fmt::format("node {} read key {} without an acknowledged write", node.port, key));
  }
}

void Promises::check_stream(const Process& node, size_t shard, std::string_view stream) {
  std::string& known = streams_[shard];
  if (stream.starts_with(known)) {
    known += stream.substr(known.size());
  } else if (!known.starts_with(stream)) {
    report(fmt::format("node {} answers from a stream that has forked", node.port));
  }
}

void Promises::report(std::string_view problem) {
  if (!violation_.empty()) return;
  violation_ = fmt::format("at {} ms {}", to_millis(world_.elapsed()), problem);
}

}  // namespace picket::sim
