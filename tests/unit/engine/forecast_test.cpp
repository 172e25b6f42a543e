#include "node/engine/look_ahead.hpp"
#include "tests/support/catch.hpp"

namespace picket::node {
namespace {

TEST_CASE("a forecast has the key of each whole first request, and passes over other bytes") {
  const std::string too_long =
      "*3\r\n$3\r\nSET\r\n$1\r\nx\r\n$2000\r\n" + std::string(2000, 'v') + "\r\n";
  const std::vector<std::string_view> inputs{
      "*2\r\n$3\r\nGET\r\n$1\r\na\r\n*2\r\n$3\r\nGET\r\n$1\r\nx\r\n",
      "*2\r\n$3\r\nGET\r\n$9\r\nx",
      "*1\r\n$4\r\nPING\r\n",
      "*** the middle of a value\r\n",
      "GET x\r\n",
      "",
      too_long,
      "*3\r\n$3\r\nSET\r\n$1\r\nb\r\n$1\r\nv\r\n"};
  Forecast forecast;
  const std::span<const Key> keys = forecast.keys_in(inputs);
  REQUIRE(keys.size() == 2);
  CHECK(keys[0].name == "a");
  CHECK(keys[1].name == "b");
  CHECK(forecast.keys_in({}).empty());
}

}  // namespace
}  // namespace picket::node
