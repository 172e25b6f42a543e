#include "tests/sim/store.hpp"

#include <fmt/ranges.h>

#include "common/base/numbers.hpp"

namespace picket::sim {

void Store::set(Key key, Value value) {
  fmt::format_to(std::back_inserter(stream_), "{}={}\n", key, value);
  entries_[key] = {value, end()};
}

void Store::add_marker(const repl::Epoch& epoch) {
  stream_ += fmt::format("{}\n", fmt::join(epoch.marker(), " "));
}

void Store::replay(std::string_view units, repl::History& history) {
  while (!units.empty()) {
    const std::string_view line = units.substr(0, units.find('\n'));
    units.remove_prefix(line.size() + 1);
    stream_.append(line) += '\n';
    if (line.starts_with("PICKET")) {
      const auto words = split_words(line).take();
      const std::vector<std::string_view> args{words.begin(), words.end()};
      history.add(repl::Epoch::from_marker(args).take());
    } else {
      const size_t sign = line.find('=');
      const Key key = to_unsigned(line.substr(0, sign)).value();
      entries_[key] = {to_unsigned(line.substr(sign + 1)).value(), end()};
    }
  }
}

repl::History Store::load(std::string stream) {
  *this = {};
  repl::History history;
  replay(stream, history);
  return history;
}

Store::Entry Store::get(Key key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? Entry{} : found->second;
}

}  // namespace picket::sim
