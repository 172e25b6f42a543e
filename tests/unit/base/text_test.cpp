#include "common/base/text.hpp"

#include "common/base/numbers.hpp"
#include "tests/support/catch.hpp"

namespace picket {

TEST_CASE("a quoted word reads back as the same bytes") {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  CHECK(*split_words("set " + quote(bytes) + " 'it\\'s'\r") ==
        std::vector<std::string>{"set", bytes, "it's"});
  CHECK_FALSE(split_words("set \"open").ok());
  CHECK_FALSE(split_words("set \"a\"b").ok());
}

TEST_CASE("globs match as in Redis") {
  CHECK(glob_match("h?l*o", "hello"));
  CHECK(glob_match("h[a-e]llo", "hello"));
  CHECK_FALSE(glob_match("h[^e]llo", "hello"));
  CHECK(glob_match("a\\*", "a*"));
  CHECK_FALSE(glob_match("a\\*", "ab"));
  CHECK(glob_match("MAX*", "maxmemory", true));
}

TEST_CASE("a glob full of stars does not take exponential time") {
  std::string pattern;
  for (int i = 0; i < 500; ++i) pattern += "a*";
  CHECK_FALSE(glob_match(pattern + "b", std::string(1000, 'a')));
}

TEST_CASE("only the printed form of an integer is an integer") {
  CHECK(to_integer("-9223372036854775808") == INT64_MIN);
  CHECK(to_integer("0") == 0);
  for (const char* text : {"", "+1", "01", "-0", " 1", "1 ", "-", "9223372036854775808"}) {
    CHECK_FALSE(to_integer(text).has_value());
  }
}

TEST_CASE("doubles print as Redis prints them") {
  CHECK(NumberText{3.0}.view() == "3");
  CHECK(NumberText{0.1}.view() == "0.1");
  CHECK(NumberText{-1.5e-7}.view() == "-1.5e-7");
  CHECK(NumberText{1e300}.view() == "1e+300");
  CHECK(NumberText{-1.0 / 0.0}.view() == "-inf");
}

}  // namespace picket
