#include "common/base/random.hpp"
#include "node/replication/backlog.hpp"
#include "node/replication/history.hpp"
#include "node/replication/wire.hpp"
#include "tests/support/catch.hpp"

namespace picket::node::repl {

TEST_CASE("each byte of the stream is either in the backlog or was evicted, in order") {
  Random random{1};
  Backlog backlog;
  std::string stream;
  std::string evicted;
  const auto on_evict = [&](Offset at, std::string_view bytes) {
    REQUIRE(at == evicted.size());
    evicted += bytes;
  };
  for (int step = 0; step < 500; ++step) {
    if (random.below(10) == 0) backlog.resize(random.below(60), on_evict);
    const std::string bytes = random.id().substr(random.below(41));
    stream += bytes;
    backlog.append(bytes, on_evict);
    std::string all = evicted;
    while (all.size() < backlog.end()) all += backlog.read(all.size(), 1 + random.below(20));
    REQUIRE(all == stream);
    REQUIRE(backlog.end() - backlog.start() <= backlog.capacity());
  }
}

TEST_CASE("a node past the fork point, or from another history, cannot resume") {
  const std::string first(40, 'a');
  const std::string second(40, 'b');
  History written;
  written.add({1, first, 0});
  written.add({2, second, 500});
  const History history = History::decode(written.encode()).take();
  CHECK(history.epochs() == written.epochs());
  CHECK(history.contains(first, 500, 900));
  CHECK(!history.contains(first, 501, 900));
  CHECK(history.contains(second, 900, 900));
  CHECK(!history.contains(second, 901, 900));
  CHECK(!history.contains(std::string(40, 'c'), 100, 900));
  CHECK(!History::decode("2 1 " + first + " 0").ok());
  CHECK(!History::decode("1 1 short 0").ok());
}

TEST_CASE("a frame is read only once it is whole") {
  Buffer out;
  encode(Data{7, 9, Instant{5ms}, 100ms, "ab"}, out);
  for (size_t size = 0; size < out.size(); ++size) {
    std::string_view part = out.view().substr(0, size);
    REQUIRE(!decode(part).take());
    REQUIRE(part.size() == size);
  }
  std::string_view whole = out.view();
  const Data data = std::get<Data>(*decode(whole).take());
  CHECK(whole.empty());
  CHECK(data.offset == 7);
  CHECK(data.sent + data.lease == Instant{105ms});
  CHECK(data.bytes == "ab");
}

TEST_CASE("an acknowledgement from a peer that says nothing of its disk is read") {
  Buffer out;
  encode(Ack{1, 2, 3, Instant{4ms}, true}, out);
  std::string_view frame = out.view();
  CHECK(std::get<Ack>(*decode(frame).take()).disk_failing);

  std::string older{out.view().substr(0, out.size() - 1)};
  --older[1];
  frame = older;
  CHECK(std::get<Ack>(*decode(frame).take()) == Ack{1, 2, 3, Instant{4ms}, false});
}

TEST_CASE("a frame that is unknown, too long or too short is an error") {
  using namespace std::string_view_literals;
  for (std::string_view frame : {"\x63\0\0\0\0"sv, "\4\xff\xff\xff\x7f"sv, "\5\1\0\0\0x"sv}) {
    CHECK(!decode(frame).ok());
  }
}

}  // namespace picket::node::repl
