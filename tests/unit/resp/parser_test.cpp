#include "common/resp/reply_parser.hpp"
#include "common/resp/request_parser.hpp"
#include "common/resp/writer.hpp"
#include "tests/support/catch.hpp"

namespace picket::resp {

using Words = std::vector<std::string_view>;

TEST_CASE("a request that arrives a byte at a time is parsed once, whole") {
  const std::string value(300, 'v');
  Buffer request;
  Writer{request}.bulks({"SET", "", value});
  RequestParser parser;
  Words words;
  for (size_t size = 0; size < request.size(); ++size) {
    REQUIRE(*parser.parse(request.view().substr(0, size), words) == 0);
    REQUIRE(words.empty());
  }
  CHECK(*parser.parse(request.view(), words) == request.size());
  CHECK(words == Words{"SET", "", value});
}

TEST_CASE("malformed requests get Redis's protocol errors") {
  const auto cause = [](std::string_view input) {
    Words words;
    return RequestParser{}.parse(input, words).message();
  };
  CHECK(cause("*x\r\n") == "ERR Protocol error: invalid multibulk length");
  CHECK(cause("*1\r\n+PING\r\n") == "ERR Protocol error: expected '$', got '+'");
  CHECK(cause("*1\r\n$-1\r\n") == "ERR Protocol error: invalid bulk length");
  CHECK(cause("*1\r\n$999999999999\r\n") == "ERR Protocol error: invalid bulk length");
  CHECK(cause("get \"k\r\n") == "ERR Protocol error: unbalanced quotes in request");
  CHECK(cause(std::string(70000, 'a')) == "ERR Protocol error: too big inline request");
}

TEST_CASE("a nested reply ends where the scanner says, and parses") {
  Buffer out;
  Writer writer{out, Protocol::Resp3};
  writer.bulk("key");
  writer.bulks({"a\r\n", "b"});
  writer.map_at(0, 1);
  const size_t size = out.size();
  writer.null();

  ReplyScanner scanner;
  for (size_t part = 0; part < size; ++part)
    REQUIRE(*scanner.scan(out.view().substr(0, part)) == 0);
  CHECK(*scanner.scan(out.view()) == size);
  const Value map = parse_reply(out.view()).take();
  CHECK(map.type == Value::Type::Map);
  CHECK(map.elements.at(1).elements.at(0).text == "a\r\n");
}

TEST_CASE("a line break in an error cannot start another reply") {
  Buffer out;
  Writer{out}.error("ERR a\r\n+OK");
  CHECK(out.view() == "-ERR a  +OK\r\n");
}

}  // namespace picket::resp
