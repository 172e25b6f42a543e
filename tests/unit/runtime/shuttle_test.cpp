#include "common/runtime/shuttle.hpp"

#include "common/runtime/event_loop.hpp"
#include "tests/support/catch.hpp"

namespace picket::runtime {
namespace {

/// Sends a note in each of `rounds` rounds of a loop. Returns the size of each parcel.
std::vector<size_t> parcels_of(size_t rounds) {
  struct Both {
    EventLoop loop;
    std::vector<size_t> parcels;
    std::vector<std::string> previewed;
    size_t received = 0;
    size_t awaited = 0;
    Shuttle back{loop, loop, forth, [](const Shuttle::Note&, std::string_view) {}};
    Shuttle forth{loop, loop, back,
                  [this](const Shuttle::Note&, std::string_view bytes) {
                    CHECK(previewed.at(received) == bytes);
                    CHECK(bytes == std::to_string(received));
                    if (++received == awaited) loop.stop();
                  },
                  [this](std::span<const std::string_view> inputs) {
                    parcels.push_back(inputs.size());
                    previewed.insert(previewed.end(), inputs.begin(), inputs.end());
                  }};
  } both;
  both.awaited = rounds;
  size_t sent = 0;
  const std::function<void()> send = [&] {
    if (sent + 1 < rounds) both.loop.post(send);
    both.forth.send(1, Shuttle::Note::Kind::Bytes, std::to_string(sent++));
  };
  both.loop.post(send);
  both.loop.run();
  return both.parcels;
}

TEST_CASE("a parcel leaves after a round without a note, or once it is full") {
  CHECK(parcels_of(1) == std::vector<size_t>{1});
  CHECK(parcels_of(5) == std::vector<size_t>{5});
  CHECK(parcels_of(Shuttle::kFullParcel + 3) == std::vector<size_t>{Shuttle::kFullParcel, 3});
}

}  // namespace
}  // namespace picket::runtime
