#include <bit>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "common/base/memory.hpp"
#include "common/base/random.hpp"
#include "node/store/types/json/document.hpp"
#include "node/store/types/json/text.hpp"
#include "tests/support/catch.hpp"

namespace picket::node::json {
namespace {

std::string printed(const Value& value) {
  Buffer text;
  Printer{text}.print(value);
  return std::string{text.view()};
}

Value any_value(Random& random) {
  constexpr std::array kTexts{"null",
                              "true",
                              "-7",
                              "18446744073709551615",
                              "0.1",
                              "[]",
                              "{}",
                              "\"a\\n\"",
                              "[1,[]]",
                              R"("more than six bytes \u0001")",
                              R"({"a":{"":2}})"};
  return parse(kTexts[random.below(kTexts.size())]).take();
}

/// Adds, replaces or erases a few children, mostly of the root's two.
void change_randomly(Random& random, Document& document, bool shrinks) {
  const Value* container = &document.root().children()[random.below(2)];
  if (container->size() > 0 && random.below(5) == 0) {
    const Value& child = container->children()[random.below(container->size())];
    if (!child.is_container()) return document.replace(child, any_value(random));
    container = &child;
  }
  if (random.below(10) < (shrinks ? 8U : 1U)) {
    std::vector<size_t> positions;
    for (size_t at = 0; at < container->size(); ++at) {
      if (random.below(container->size()) == 0) positions.push_back(at);
    }
    return document.erase(*container, positions);
  }
  Value value = any_value(random);
  const std::string name = fmt::format("{:{}}", random.next(), random.below(50) == 0 ? 3000 : 1);
  container->is(Kind::Array)
      ? document.insert(*container, random.below(container->size() + 1), {&value, 1})
      : document.add(*container, name, std::move(value));
}

TEST_CASE("JSON is printed in one form") {
  CHECK(
      printed(*parse(R"( {"a": 1, "b": [1.0, 1E2, -0.0, 1e16, 1e-5, 1.5e-7, 1e-999], "a": 2} )")) ==
      R"({"a":2,"b":[1.0,100.0,-0.0,1e16,0.00001,1.5e-7,0.0]})");
  CHECK(printed(*parse(R"("\u00e9\/\u001f\t\"")")) == R"("é/\u001f\t\"")");
  for (const char* text : {"-9223372036854775808", "18446744073709551615", "140737488355328",
                           "-140737488355328", "5e-324", "1.7976931348623157e308"}) {
    CHECK(printed(*parse(text)) == text);
  }
  for (const char* text : {"", "1 2", "[1,]", "{a:1}", "1e999", "NaN", "\"\xff\"", "\"\\ud800\""}) {
    CAPTURE(text);
    CHECK_FALSE(parse(text).ok());
  }
}

TEST_CASE("every real number reads back from its JSON exactly") {
  Random random{1};
  for (int round = 0; round < 20'000; ++round) {
    const double real = round % 2 == 0 ? std::bit_cast<double>(random.next())
                                       : std::ldexp(-random.fraction(), round % 90 - 30);
    if (!std::isfinite(real)) continue;
    const std::string text = printed(Value::of_real(real));
    const Value back = parse(text).take();
    if (!back.is(Kind::Real) || back.real() != real || text.size() > kMaxNumberText) FAIL(text);
  }
}

TEST_CASE("a document changes as its reloaded copy does, and knows its weight throughout") {
  Document document{parse("[[],{}]").take()};
  size_t widest = 0;
  for (uint64_t round = 0; round < 40; ++round) {
    Document copy{parse(printed(document.root())).take()};
    for (Document* changed : {&document, &copy}) {
      Random random{round};
      for (int step = 0; step < 50; ++step) change_randomly(random, *changed, round >= 16);
    }
    const std::string text = printed(document.root());
    REQUIRE((text == printed(copy.root())));
    REQUIRE((document.weight() == weight_of(document.root())));
    REQUIRE(document.weight().text == text.size());
    const Value& object = document.root().children()[1];
    for (size_t at = 0; at < object.size(); ++at) {
      REQUIRE(object.find(object.name(at)) == &object.children()[at]);
    }
    widest = std::max(widest, object.size());
  }
  CHECK(widest > Value::kMostOrderedMembers);
  CHECK(document.root().children()[1].size() < Value::kMostOrderedMembers);
}

TEST_CASE("a document reports the memory that it takes, and gives all of it back") {
  std::string text = "{";
  for (int n = 0; n < 45; ++n) text += fmt::format(R"("field_{0:02}":"value_{0:02}",)", n);
  text.back() = '}';
  // The allocator's own tables come with its first blocks.
  parse(text).take();
  const size_t before = memory::used();
  {
    const Document document{parse(text).take()};
    CHECK(memory::used() - before == document.weight().memory);
    CHECK(document.memory_usage() < 2 * text.size());
  }
  CHECK(memory::used() == before);
}

TEST_CASE("a thinned document is defragmented in steps, and reads the same") {
  Document document{parse("{}").take()};
  std::vector<size_t> most;
  for (size_t n = 0; n < 10'000; ++n) {
    const std::string word = fmt::format("{:150}", n);
    document.add(document.root(), word, parse(fmt::format("[\"{}\"]", word)).take());
    if (n % 10 != 0) most.push_back(n);
  }
  document.erase(document.root(), most);
  const std::string before = printed(document.root());
  const auto addresses = [&root = document.root()] {
    std::set<const void*> blocks;
    for (size_t at = 0; at < root.size(); ++at) {
      blocks.insert({root.name(at).data(), root.children()[at].children()[0].string().data()});
    }
    return blocks;
  };
  const std::set<const void*> old = addresses();
  int steps = 1;
  for (uint32_t cursor = 0; (cursor = document.defragment(cursor)) != 0;) ++steps;
  CHECK(steps > 10);
  CHECK(std::ranges::count_if(addresses(), [&](auto* at) { return !old.contains(at); }) > 1000);
  CHECK((printed(document.root()) == before));
  CHECK(document.root().find(fmt::format("{:150}", 5000)) != nullptr);
}

}  // namespace
}  // namespace picket::node::json
