#pragma once

#include <algorithm>
#include <string>

#include <fmt/format.h>

#include "node/commands/families.hpp"
#include "node/engine/engine.hpp"

namespace picket::node::test {

/// An engine with a clock that the test moves, and no sockets.
class Rig final : public io::Clock, public Host {
 public:
  Rig() : Host(static_cast<const io::Clock&>(*this)) {
    add_data_commands(engine.registry());
    engine.stream().set_enabled(true);
  }

  /// The stream's new bytes.
  std::string take_stream() {
    std::string bytes{engine.stream().pending()};
    engine.stream().take_pending();
    return bytes;
  }

  /// The stream's new commands, as in "SET k v; DEL k".
  std::string take_effects() {
    const std::string bytes = take_stream();
    std::vector<std::string> commands;
    for (std::string_view rest = bytes; !rest.empty();) {
      std::vector<std::string_view> words;
      rest.remove_prefix(*resp::RequestParser{}.parse(rest, words));
      commands.push_back(fmt::format("{}", fmt::join(words, " ")));
    }
    return fmt::format("{}", fmt::join(commands, "; "));
  }

  [[nodiscard]] Instant now() const override { return Instant{time += reading_takes}; }
  [[nodiscard]] Duration unix_time() const override { return time; }
  [[nodiscard]] size_t used_memory() const override { return meter(); }
  void discard(Garbage) override { ++discarded; }
  void request_turn() override {}

  mutable Duration time = 1000ms;
  Duration reading_takes{};
  int discarded = 0;
  std::function<size_t()> meter = [] { return 0; };
  Settings settings;
  Engine engine{settings, *this, Random{1}};
};

/// Sends inline commands to a Rig, and returns the replies with blanks for line ends.
class Client final : private Transport {
 public:
  explicit Client(Rig& rig) : engine_(rig.engine) { engine_.sessions().open(session); }
  ~Client() { engine_.close(session); }

  std::string operator()(std::string_view line) {
    execute(fmt::format("{}\n", line));
    return take_output();
  }

  /// Sends RESP, and returns the output as it is.
  std::string raw(Args words) {
    Buffer request;
    resp::Writer{request}.bulks(words);
    execute(request.view());
    std::string bytes{output_.view()};
    output_.clear();
    return bytes;
  }

  std::string take_output() {
    std::string text{output_.view()};
    output_.clear();
    std::erase(text, '\r');
    std::ranges::replace(text, '\n', ' ');
    return text.substr(0, text.size() - 1);
  }

 private:
  void execute(std::string_view input) {
    RequestBatch batch;
    INVARIANT(batch.read(input, {}, nullptr).ok());
    engine_.units().refresh_time();
    engine_.dispatcher().execute(session, batch.requests().front());
  }

  [[nodiscard]] Facts facts() const override { return {}; }
  void on_output() override {}
  void on_resumed() override {}
  void close(bool) override { session.state = Session::State::Closing; }
  void give_away(NewOwner) override { close(true); }

  Engine& engine_;
  Buffer output_;

 public:
  Session session{this, output_};
};

}  // namespace picket::node::test
