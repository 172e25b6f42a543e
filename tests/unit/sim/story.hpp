#pragma once

#include "common/base/log.hpp"
#include "common/base/text.hpp"
#include "tests/sim/cluster.hpp"
#include "tests/support/catch.hpp"

/// Words for telling a story about a simulated cluster.
namespace picket::sim {

/// A fixture that silences the simulated processes.
struct Quiet {
  Quiet() { log::set_level(log::Level::Off); }
};

/// Ends all faults, and requires that the cluster recovers with no promise broken so far.
inline void settle(Cluster& cluster) {
  const bool settled = cluster.settle();
  const std::string problem = cluster.verdict();
  if (!settled || !problem.empty()) FAIL(problem);
}

/// One connection, on which commands are typed.
class User {
 public:
  User(Cluster& cluster, const Process& server)
      : caller(cluster.traffic.dial(server.port)), cluster_(cluster) {}

  /// The reply in the model's form; "" if the connection has ended.
  std::string operator()(std::string_view line) const {
    return caller.is_over() ? "" : cluster_.ask(caller, split_words(line).take());
  }

  /// Types each command, and checks that its reply matches the glob beside it. Brackets are left
  /// out of the reply.
  void expect(std::initializer_list<std::pair<std::string, std::string>> dialogue) const {
    for (const auto& [line, pattern] : dialogue) {
      const std::string reply = flat((*this)(line));
      INFO(line << " -> " << reply << ", not " << pattern);
      CHECK(glob_match(pattern, reply));
    }
  }

  /// Whether the reply comes to match within some seconds.
  [[nodiscard]] bool soon(std::string_view line, std::string_view pattern) const {
    const auto matches = [&] { return glob_match(pattern, flat((*this)(line))); };
    return cluster_.run_until(10s, matches, 20ms);
  }

  /// Whether a message that matches comes within some seconds, or has come.
  [[nodiscard]] bool hears(std::string_view pattern) const {
    const auto matches = [&](const std::string& heard) { return glob_match(pattern, flat(heard)); };
    return cluster_.run_until(5s, [&] { return std::ranges::any_of(caller.heard, matches); });
  }

  [[nodiscard]] bool is_cut_off() const {
    return cluster_.run_until(5s, [this] { return caller.is_over(); });
  }

  Caller& caller;

 private:
  static std::string flat(std::string text) {
    std::erase_if(text, [](char letter) { return letter == '[' || letter == ']'; });
    return text;
  }

  Cluster& cluster_;
};

}  // namespace picket::sim
