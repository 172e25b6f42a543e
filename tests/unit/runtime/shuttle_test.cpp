#include "common/runtime/shuttle.hpp"

#include "common/runtime/event_loop.hpp"
#include "tests/support/catch.hpp"

namespace picket::runtime {
namespace {

/// Sends one note in each round of a loop.
struct Courier {
  void send() {
    if (sent + 1 < rounds) loop.post([this] { send(); });
    forth.send(1, Shuttle::Note::Kind::Bytes, std::to_string(sent++));
  }
  void preview(std::span<const std::string_view> inputs) {
    parcels.push_back(inputs.size());
    previewed.insert(previewed.end(), inputs.begin(), inputs.end());
  }
  void receive(const Shuttle::Note&, std::string_view bytes) {
    CHECK(previewed.at(received) == bytes);
    CHECK(bytes == std::to_string(received));
    if (++received == rounds) loop.stop();
  }

  size_t rounds = 0;
  size_t sent = 0;
  size_t received = 0;
  std::vector<size_t> parcels;
  std::vector<std::string> previewed;
  EventLoop loop;
  Shuttle back{loop, loop, forth, {}};
  Shuttle forth{loop, loop, back, std::bind_front(&Courier::receive, this),
                std::bind_front(&Courier::preview, this)};
};

/// The number of notes in each.
std::vector<size_t> parcels_of(size_t rounds) {
  Courier courier;
  courier.rounds = rounds;
  courier.loop.post([&] { courier.send(); });
  courier.loop.run();
  return courier.parcels;
}

TEST_CASE("a parcel leaves after a round without a note, or once it is full") {
  CHECK(parcels_of(1) == std::vector<size_t>{1});
  CHECK(parcels_of(5) == std::vector<size_t>{5});
  CHECK(parcels_of(Shuttle::kFullParcel + 3) == std::vector<size_t>{Shuttle::kFullParcel, 3});
}

TEST_CASE("without a preview, a note does not wait for those of later rounds") {
  EventLoop loop;
  size_t sent = 0;
  Shuttle shuttle{loop, loop, shuttle,
                  [&](const Shuttle::Note&, std::string_view) { loop.stop(); }};
  std::function<void()> send;
  send = [&] {
    loop.post(send);
    shuttle.credit(1, ++sent);
  };
  loop.post(send);
  loop.run();
  // One round each to send, to dispatch and to receive.
  CHECK(sent == 3);
}

}  // namespace
}  // namespace picket::runtime
