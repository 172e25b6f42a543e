#include <sys/socket.h>

#include "common/base/random.hpp"
#include "common/runtime/dialer.hpp"
#include "common/runtime/io_threads.hpp"
#include "common/runtime/listener.hpp"
#include "tests/support/catch.hpp"

namespace picket::runtime {
namespace {

struct End final : io::Socket::Handler {
  void adopt(io::Socket connected) { socket.emplace(std::move(connected)).start(*this); }
  void send(std::string_view bytes) {
    socket->output().append(bytes);
    socket->flush();
  }

  void on_input() override {
    const std::string_view input = socket->input();
    const std::string_view taken = input.substr(0, input.size() - input.size() % piece);
    heard += taken;
    socket->consume(taken.size());
    if (then) then();
  }
  void on_closed(std::string_view why) override { cause = why; }

  std::optional<io::Socket> socket;
  size_t piece = 1;  ///< It consumes only whole ones.
  std::function<void()> then;
  std::string heard;
  std::string cause;
};

/// A connection over loopback, whose accepted end is served with or without an I/O thread.
struct Conversation {
  explicit Conversation(size_t thread_count) : threads(loop, thread_count) {
    const auto on_accept = [this](Socket socket) {
      server.adopt(threads.adopt(std::move(socket)));
    };
    Random random = Random::from_entropy();
    for (int attempt = 0; !server.socket; ++attempt) {
      REQUIRE(attempt < 100);
      const auto port = static_cast<uint16_t>(3000 + random.below(1000));
      const Result<Listener> listener = Listener::open(loop, {"127.0.0.1"}, port, on_accept);
      if (!listener) continue;
      Dialer dialer{loop};
      dialer.dial({"127.0.0.1", port}, 1min,
                  [this](Result<Socket> to) { client.adopt(to.take()); });
      run_until([this] { return client.socket && server.socket; });
    }
  }

  void run_until(const std::function<bool()>& done) {
    const Instant deadline = loop.now() + 1min;
    Timer check{loop};
    check.every(200us, [&] {
      if (done() || loop.now() > deadline) loop.stop();
    });
    loop.run();
    REQUIRE(done());
  }

  EventLoop loop;
  IoThreads threads;
  End client;
  End server;
};

std::string counting_text(size_t size) {
  std::string text;
  for (int number = 0; text.size() < size; ++number) text += std::to_string(number);
  return text.substr(0, size);
}

/// More than the kernel's buffers hold.
constexpr size_t kFlood = 24'000'000;

TEST_CASE("bytes arrive in order, however they are consumed and paused") {
  Conversation talk{GENERATE(size_t{0}, size_t{1})};
  auto& [loop, threads, client, server] = talk;
  server.piece = GENERATE(size_t{1000}, size_t{400'000});
  Timer pause{loop};
  size_t echoed = 0;
  server.then = [&] {
    talk.server.send(std::string_view{talk.server.heard}.substr(echoed));
    echoed = talk.server.heard.size();
    talk.server.socket->pause_reading();
    pause.after(50us, [&] { talk.server.socket->resume_reading(); });
  };
  const std::string text = counting_text(kFlood / 4);
  client.send(text);
  talk.run_until([&] { return talk.client.heard.size() >= text.size(); });
  CHECK((client.heard == text));
}

TEST_CASE("output that was not flushed stays, also when the socket is closed") {
  Conversation talk{GENERATE(size_t{0}, size_t{1})};
  talk.server.socket->output().append("released held");
  talk.server.socket->flush_to(8);
  talk.server.socket.reset();
  talk.run_until([&] { return !talk.client.cause.empty(); });
  CHECK(talk.client.heard == "released");
  CHECK(talk.client.cause == kClosedByPeer);
}

TEST_CASE("an end that does not read slows the other down, and then gets everything") {
  Conversation talk{GENERATE(size_t{0}, size_t{1})};
  const bool server_sends = GENERATE(true, false);
  End& sender = server_sends ? talk.server : talk.client;
  End& receiver = server_sends ? talk.client : talk.server;
  receiver.socket->pause_reading();
  const std::string text = counting_text(kFlood);
  sender.send(text);
  // Round trips the other way give the flood its chance.
  for (size_t trips = 1; trips <= 50; ++trips) {
    receiver.send("x");
    talk.run_until([&] { return sender.heard.size() == trips; });
  }
  CHECK(receiver.heard.empty());
  CHECK(sender.socket->backlog() > 0);

  receiver.socket->resume_reading();
  talk.run_until([&] { return sender.socket->backlog() == 0; });
  sender.socket.reset();
  talk.run_until([&] { return !receiver.cause.empty(); });
  CHECK((receiver.heard == text));
}

TEST_CASE("a peer that has sent its last is heard to the end, and still gets an answer") {
  Conversation talk{GENERATE(size_t{0}, size_t{1})};
  talk.client.send("question");
  shutdown(talk.client.socket->descriptor(), SHUT_WR);
  talk.run_until([&] { return !talk.server.cause.empty(); });
  CHECK(talk.server.heard == "question");
  talk.server.send(counting_text(kFlood));
  talk.run_until([&] { return talk.client.heard.size() == kFlood; });
}

TEST_CASE("an I/O thread's window does not cut the answer to a peer's last words short") {
  Conversation talk{1};
  const std::string answer = counting_text(4 * IoThreads::kWindow);
  talk.server.then = [&] { talk.server.send(answer); };
  talk.client.send("?");
  shutdown(talk.client.socket->descriptor(), SHUT_WR);
  talk.run_until([&] { return !talk.server.cause.empty(); });
  talk.server.socket.reset();
  talk.run_until([&] { return !talk.client.cause.empty(); });
  CHECK((talk.client.heard == answer));
}

TEST_CASE("a socket that is paused still hears that its output cannot be sent") {
  Conversation talk{GENERATE(size_t{0}, size_t{1})};
  talk.server.socket->pause_reading();
  talk.client.socket.reset();
  talk.server.send(counting_text(kFlood));
  talk.run_until([&] { return !talk.server.cause.empty(); });
  CHECK(talk.server.cause != kClosedByPeer);
}

}  // namespace
}  // namespace picket::runtime
