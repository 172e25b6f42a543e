#include <set>

#include "node/persist/dump.hpp"
#include "node/persist/log_format.hpp"
#include "node/persist/rdb/file_reader.hpp"
#include "node/persist/unit_splitter.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/persist/values.hpp"

namespace picket::node {
namespace {

using namespace std::string_literals;

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (const std::string& pair : split_words(hex).take()) {
    bytes += static_cast<char>(std::stoi(pair, nullptr, 16));
  }
  return bytes;
}

std::string sealed(std::string_view body, uint16_t version) {
  Buffer payload;
  payload.append(body);
  append_number(payload, version);
  append_number(payload, rdb::checksum(0, payload.view()));
  return std::string{payload.view()};
}

std::string restored(std::string_view hex, uint16_t version = 6) {
  const Result<EntryPtr> entry = restore_value(sealed(from_hex(hex), version), "k", kNever, {});
  return entry ? describe(**entry) : entry.message();
}

TEST_CASE("the checksum is Redis's, and can be taken in parts") {
  CHECK(rdb::checksum(0, "123456789") == 0xe9c6d914c4b8d9ca);
  CHECK(rdb::checksum(rdb::checksum(0, "1234"), "56789") == 0xe9c6d914c4b8d9ca);
}

TEST_CASE("forms that only old versions of Redis wrote are read") {
  const std::string ziplist =
      "18 18 00 00 00 12 00 00 00 04 00 00 01 61 03 f3 02 01 62 03 f0 00 00 80 ff";
  CHECK(restored("0a " + ziplist) == "list a 2 b -8388608");
  CHECK(restored("0e 02 " + ziplist + " " + ziplist) == "list a 2 b -8388608 a 2 b -8388608");
  CHECK(restored("0d " + ziplist) == "hash a=2 b=-8388608");
  CHECK(restored("0c " + ziplist) == "zset b=-8388608 a=2");
  CHECK(restored("09 0e 02 01 61 01 02 78 00 00 01 62 01 00 79 ff") == "hash a=x b=y");
  CHECK(restored("03 03 01 61 03 31 2e 35 01 62 fe 01 63 ff") == "zset c=-inf a=1.5 b=inf");
  CHECK(restored("0b 0c 02 00 00 00 02 00 00 00 ff ff 07 00") == "set -1 7");
  CHECK(restored("00 c1 00 80") == "string -32768");
  // Redis 5's stream, whose group has not counted what it read.
  CHECK(restored("0f 01 10 00 00 00 00 00 00 00 05 00 00 00 00 00 00 00 01 1d 1d 00 00 00 0a 00 "
                 "01 01 00 01 01 01 81 66 02 00 01 02 01 00 01 00 01 81 76 02 04 01 ff "
                 "01 05 01 01 01 67 05 01 00 00") == "stream 5-1 f v last 5-1 0-0 1 group g 5-1 1");
}

TEST_CASE("values that no server would write are refused") {
  const std::string bad = "ERR Bad data format";
  CHECK(restored("02 02 01 61 01 61") == bad);                    // A member twice.
  CHECK(restored("02 00") == bad);                                // No members.
  CHECK(restored("05 01 01 61 00 00 00 00 00 00 f8 7f") == bad);  // NaN.
  CHECK(restored("01 81 7f ff ff ff ff ff ff ff 01 61") == bad);  // An absurd count.
  CHECK(restored("00 c3 01 80 7f ff ff ff 00") == bad);           // An absurd expansion.
  CHECK(restored("00 01 61 00") == bad);                          // Something after the end.
  CHECK(restored("00 01 61", 15) == "ERR DUMP payload version or checksum are wrong");
}

TEST_CASE("a payload restores to an equal value, and no damage to it does harm") {
  Random random{1};
  for (int round = 0; round < 140; ++round) {
    const EntryPtr original = random_entry(random, "k", round < 14 ? 3000 : 12);
    const std::string payload = dump_value(*original);
    REQUIRE(describe(*restore_value(payload, "k", original->deadline(), {}).take()) ==
            describe(*original));

    for (int attempt = 0; payload.size() < 2000 && attempt < 60; ++attempt) {
      std::string body = payload.substr(0, payload.size() - 10);
      body[random.below(body.size())] = static_cast<char>(random.next());
      if (attempt % 4 == 0) body.resize(random.below(body.size()));
      // What is accepted must be a sound value, which survives another round.
      const Result<EntryPtr> entry = restore_value(sealed(body, 12), "k", kNever, {});
      if (entry) REQUIRE(restore_value(dump_value(**entry), "k", kNever, {}).ok());
    }
  }
}

TEST_CASE("a file names the key whose type is not supported") {
  const std::string file = "REDIS0014\xfe\x03\x1d\x03"s + "big\x01";
  rdb::FileReader reader{file, *rdb::version_of(file), {}};
  CHECK(reader.next().message() ==
        "at offset 16: key \"big\" in database 3: Picket does not support its type, number 29");
  CHECK_FALSE(rdb::version_of("REDIS0015").ok());
  CHECK_FALSE(rdb::version_of("REDIS0080").ok());
}

TEST_CASE("a file of Redis 2 has deadlines in seconds and no checksum") {
  const std::string file = "REDIS0002\xfe\x00\xfd\x10\x00\x00\x00\x00\x01k\x01v\xff"s;
  rdb::FileReader reader{file, 2, {}};
  CHECK(describe(*reader.next()->entry) == "string v until 16000");
  CHECK(reader.next()->kind == rdb::Item::Kind::End);
  CHECK(rdb::verify_checksum(file).ok());
}

struct TestSegment {
  static constexpr LogPosition kStart{7, 100};

  TestSegment() {
    append_segment_header(bytes, kStart);
    append_record(bytes, {7, 100}, "one", true);
    append_record(bytes, {7, 103}, "tw", false);
    append_record(bytes, {7, 105}, "o", true);
    last_record = bytes.size();
    append_record(bytes, {7, 106}, "three", true);
  }

  static std::string read(std::string_view segment, SyncKnowledge known = {}) {
    std::string batches;
    const auto on_batch = [&](uint64_t, std::string_view batch) {
      batches += std::string{batch} + ";";
      return Status{};
    };
    const Result<Landmark> end = read_batches(
        segment, kStart, [](Landmark) {}, on_batch, known);
    return end ? batches : end.message();
  }

  Buffer bytes;
  size_t last_record = 0;
};

TEST_CASE("a segment cut at any byte yields whole batches") {
  const TestSegment segment;
  std::set<std::string> seen;
  for (size_t size = kSegmentHeaderBytes; size <= segment.bytes.size(); ++size) {
    const std::string cut{segment.bytes.view().substr(0, size)};
    seen.insert(TestSegment::read(cut));
    seen.insert(TestSegment::read(cut + std::string(100, '\0')));
  }
  CHECK(seen == std::set<std::string>{"", "one;", "one;two;", "one;two;three;"});
}

TEST_CASE("a wrong byte before the last record is never taken for a torn tail") {
  const TestSegment segment;
  for (size_t at = 0; at < segment.last_record; ++at) {
    std::string damaged{segment.bytes.view()};
    damaged[at] ^= 0x10;
    if (at < kSegmentHeaderBytes) {
      CHECK_FALSE(parse_segment_header(damaged).ok());
    } else {
      CHECK(TestSegment::read(damaged).starts_with("damaged record at offset"));
    }
  }
}

TEST_CASE("a wrong byte ends the log where it was not fsynced, and is damage where it was") {
  const TestSegment segment;
  const size_t second_batch = kSegmentHeaderBytes + kRecordHeaderBytes + 3;
  for (size_t at = kSegmentHeaderBytes; at < segment.bytes.size(); ++at) {
    std::string damaged{segment.bytes.view()};
    damaged[at] ^= 0x10;
    CHECK(TestSegment::read(damaged, {111, 111}).starts_with("damaged record at offset"));
    const std::string_view expected = at < second_batch          ? "damaged record at offset 32"
                                      : at < segment.last_record ? "one;"
                                                                 : "one;two;";
    CHECK(TestSegment::read(damaged, {103, 103}) == expected);
  }
}

TEST_CASE("a note of the last fsync is read only if every byte of it is right") {
  Buffer bytes;
  append_sync_mark(bytes, {{7, 100}, true});
  const SyncMark mark = parse_sync_mark(bytes.view()).value();
  CHECK((mark.synced.lineage == 7 && mark.synced.offset == 100 && mark.open));
  for (size_t at = 0; at < bytes.size(); ++at) {
    std::string damaged{bytes.view()};
    damaged[at] ^= 1;
    CHECK(!parse_sync_mark(damaged));
    CHECK(!parse_sync_mark(bytes.view().substr(0, at)));
  }
}

TEST_CASE("Redis's commands are cut into units, however they arrive") {
  const std::string multi = "*1\r\n$5\r\nMULTI\r\n";
  const std::string del = "*2\r\n$3\r\nDEL\r\n$4\r\nexec\r\n";
  const std::string exec = "*1\r\n$4\r\nEXEC\r\n";
  const std::string input = "#TS:1\r\n" + del + multi + "#TS:2\r\n" + del + exec + multi + del;
  UnitSplitter splitter;
  std::vector<std::string> units;
  for (size_t start = 0, end = 0; end <= input.size(); ++end) {
    const auto unit = splitter.next(std::string_view{input}.substr(start, end - start)).take();
    if (unit.length > 0) units.emplace_back(unit.commands);
    start += unit.length;
  }
  CHECK(units == std::vector<std::string>{"", del, multi + del + exec});
}

}  // namespace
}  // namespace picket::node
