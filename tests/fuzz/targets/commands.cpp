// Commands, one a line, on a primary. Each gets a well-formed reply, a replica that applies the
// effects ends with the same data, and every value can be saved and loaded again.
#include <list>

#include "common/base/numbers.hpp"
#include "common/settings/directive.hpp"
#include "node/commands/admin/admin.hpp"
#include "node/commands/transfer_commands.hpp"
#include "node/engine/replayer.hpp"
#include "node/persist/dump.hpp"
#include "tests/fuzz/rig.hpp"
#include "tests/fuzz/target.hpp"

namespace picket::fuzz {
namespace {

node::Process absent_process() {
  return {.traffic = [] { return node::Process::Traffic{}; },
          .resident_bytes = [] { return size_t{1}; },
          .release_free_memory = [] {}};
}

/// Such a sketch is within the limits, but takes seconds to compare.
bool makes_large_filter(std::string_view line) {
  const auto words = split_words(line);
  if (!words || words->empty() || words->front().find('.') == std::string::npos) return false;
  const bool divides = iequals(words->front(), "cms.initbyprob");
  return std::ranges::any_of(*words, [&](const std::string& word) {
    if (divides) return to_double(word).value_or(1) < 0.001;
    const int64_t number = to_integer(word).value_or(0);
    return number > 1000 && number < int64_t{1} << 44;
  });
}

void run_lines(Rig& rig, std::string_view input) {
  node::Admin admin{rig.engine, absent_process()};
  INVARIANT(admin.start().ok());
  std::list<Client> clients;
  for (const std::string_view line : settings::split_lines(input)) {
    if (makes_large_filter(line)) continue;
    // A client that blocks stays, so that later commands can serve it.
    if (clients.empty() || clients.back().session.state != node::Session::State::Ready) {
      clients.emplace_back(rig);
    }
    shrink_limits(rig.settings);
    run_checked(clients.back(), line);
    rig.time += 7ms;
  }
  rig.engine.blocking().time_out_waits();
}

}  // namespace

void commands(std::string_view input) {
  Rig primary;
  run_lines(primary, input);

  Rig replica;
  shrink_limits(replica.settings);
  node::add_transfer_commands(replica.engine.registry());
  replica.engine.set_replica(true);
  node::Replayer replayer{replica.engine};
  const std::string effects = primary.take_stream();
  const Result<size_t> applied = replayer.apply(effects);
  INVARIANT(applied && *applied == effects.size() && replayer.failures() == 0);

  const auto expected = contents(primary);
  INVARIANT(contents(replica) == expected);
  replica.engine.keyspace().expiry = node::Expiry::Ignore;
  for (const auto& [place, description] : expected) {
    const node::Entry& entry = *replica.engine.keyspace().db(place.first).peek(place.second);
    INVARIANT(node::restore_value(dump_value(entry), entry.key(), node::kNever, {}).ok());
  }
}

}  // namespace picket::fuzz
