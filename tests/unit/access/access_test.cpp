#include <array>

#include "common/access/client.hpp"
#include "common/base/random.hpp"
#include "tests/support/catch.hpp"

namespace picket::access {
namespace {

template <size_t kSize>
std::string_view any_of(const std::string_view (&choices)[kSize], Random& random) {
  return choices[random.below(kSize)];
}

/// A request for `command` whose arguments make no sense, in every way that could mislead a search
/// for keys.
std::vector<std::string_view> garbled_request(const catalog::Command& command, Random& random) {
  static constexpr std::string_view kWords[] = {
      "0",    "1",     "2",     "-1",    "9223372036854775807",
      "",     "a",     "b:1",   "store", "streams",
      "keys", "group", "limit", "auth2", "get"};
  std::vector<std::string_view> words{command.name};
  for (size_t count = random.below(10); count > 0; --count) words.push_back(any_of(kWords, random));
  return words;
}

}  // namespace

TEST_CASE("every command is found by its name in either letter case") {
  for (const auto& command : catalog::all()) {
    CHECK(catalog::find(command.name) == &command);
    CHECK(catalog::find(to_upper(command.name)) == &command);
    CHECK(catalog::find(std::string(command.name) + "?") == nullptr);
  }
}

TEST_CASE("keys are only ever found among the arguments") {
  Random random{1};
  for (const auto& command : catalog::all()) {
    size_t strays = 0;
    for (int round = 0; round < 300; ++round) {
      const auto words = garbled_request(command, random);
      catalog::for_each_key(command, words, [&](size_t index, catalog::KeyAccess) {
        strays += index == 0 || index >= words.size() ? 1 : 0;
      });
    }
    CAPTURE(command.name);
    CHECK(strays == 0);
  }
}

TEST_CASE("a user that is written out and read back has the same rights") {
  static constexpr std::string_view kRules[] = {"on",
                                                ">pw",
                                                "nopass",
                                                "+@all",
                                                "-@all",
                                                "+@read",
                                                "-@fast",
                                                "+@admin",
                                                "-@write",
                                                "+get",
                                                "-get",
                                                "+config",
                                                "-config",
                                                "+config|get",
                                                "-config|set",
                                                "+select|0",
                                                "-select",
                                                "+publish",
                                                "~a",
                                                "%R~b*",
                                                "%W~b*",
                                                "%R~*",
                                                "%W~*",
                                                "resetkeys",
                                                "&a",
                                                "allchannels",
                                                "resetchannels",
                                                "(+set ~a)",
                                                "(+@all %R~* &b*)",
                                                "clearselectors"};
  Random random{2};
  for (int round = 0; round < 200; ++round) {
    User user{"u"};
    for (int step = 0; step < 12; ++step) (void)user.apply(std::array{any_of(kRules, random)});
    const User copy = User::parse(user.line()).take();
    size_t differences = 0;
    for (const auto& command : catalog::all()) {
      const auto words = garbled_request(command, random);
      differences +=
          user.check(command, words, 0).has_value() != copy.check(command, words, 0).has_value()
              ? 1
              : 0;
    }
    CAPTURE(user.line());
    CHECK(differences == 0);
    CHECK(copy.line() == user.line());
  }
}

}  // namespace picket::access
