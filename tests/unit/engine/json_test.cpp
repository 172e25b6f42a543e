#include "tests/support/catch.hpp"
#include "tests/unit/engine/rig.hpp"

namespace picket::node::test {
namespace {

/// The key `k`, which holds a document.
struct JsonKey {
  explicit JsonKey(std::string_view text) { REQUIRE(call({"JSON.SET", "k", "$", text}) == "+OK"); }

  /// The last line of the reply.
  std::string call(std::initializer_list<std::string_view> words) {
    std::string reply = client.raw({words.begin(), words.end()});
    reply.resize(reply.size() - 2);
    return reply.substr(reply.rfind('\n') + 1);
  }
  std::string get(std::string_view path = ".") { return call({"JSON.GET", "k", path}); }

  void finds(std::initializer_list<std::pair<std::string_view, std::string_view>> cases) {
    for (const auto& [path, expected] : cases) {
      CAPTURE(path);
      CHECK(get(path) == expected);
    }
  }

  Rig rig;
  Client client{rig};
};

std::string repeated(std::string_view text, size_t times) {
  std::string all;
  for (; times > 0; --times) all += text;
  return all;
}

}  // namespace

// The documents and paths of the next four cases are mostly the examples of RFC 9535.

TEST_CASE("a path selects by name, by index and by slice") {
  JsonKey{R"({"o":{"j j":{"k.k":3}},"'":{"@":2},"é\n":1,"😀":4})"}.finds({
      {"$.o['j j']", R"([{"k.k":3}])"},
      {R"($.o["j j"]['k.k'])", "[3]"},
      {R"($["'"]["@"])", "[2]"},
      {R"($ [ '\'' ] .*)", "[2]"},
      {R"($['\u00e9\n'])", "[1]"},
      {R"($["\uD83D\uDE00"])", "[4]"},
      {"$.😀", "[4]"},
      {"$[0]", "[]"},
  });
  JsonKey{"[0,1,2,3,4,5,6]"}.finds({
      {"$[1]", "[1]"},
      {"$[-2]", "[5]"},
      {"$[7,-8]", "[]"},
      {"$[1:3]", "[1,2]"},
      {"$[5:]", "[5,6]"},
      {"$[1:5:2]", "[1,3]"},
      {"$[5:1:-2]", "[5,3]"},
      {"$[::-1]", "[6,5,4,3,2,1,0]"},
      {"$[::0]", "[]"},
      {"$[-99:99:9007199254740991]", "[0]"},
      {"$[0:2, 5]", "[0,1,5]"},
      {"$[0,0]", "[0,0]"},
      {"$.a", "[]"},
  });
}

TEST_CASE("a path descends in the order of the document") {
  JsonKey{R"({"o":{"j":1,"k":2},"a":[5,3,[{"j":4},{"k":6}]]})"}.finds({
      {"$..j", "[1,4]"},
      {"$..[0]", R"([5,{"j":4}])"},
      {"$..o", R"([{"j":1,"k":2}])"},
      {"$.o..[*, *]", "[1,2,1,2]"},
      {"$.a..[0, 1]", R"([5,3,{"j":4},{"k":6}])"},
      {"$.a..*", R"([5,3,[{"j":4},{"k":6}],{"j":4},{"k":6},4,6])"},
  });
  JsonKey{R"({"a":null,"b":[null],"c":[{}],"null":1})"}.finds({
      {"$.a", "[null]"},
      {"$.a[0]", "[]"},
      {"$.b[?@]", "[null]"},
      {"$.b[?@==null]", "[null]"},
      {"$.c[?@.d==null]", "[]"},
      {"$.null", "[1]"},
  });
}

TEST_CASE("a filter tests, and calls functions") {
  JsonKey{R"({"a":[3,5,1,2,4,6,{"b":"j"},{"b":"k"},{"b":{}},{"b":"kilo"}],
              "o":{"p":1,"q":2,"r":3,"s":5,"t":{"u":6}},"e":"f","s":["a\rb","añb"]})"}
      .finds({
          {"$.a[?@.b == 'kilo']", R"([{"b":"kilo"}])"},
          {"$.a[?(@.b == 'kilo')]", R"([{"b":"kilo"}])"},
          {"$.a[?@>3.5]", "[5,4,6]"},
          {"$.a[?@.b].b", R"(["j","k",{},"kilo"])"},
          {"$.a[?!@.b]", "[3,5,1,2,4,6]"},
          {"$[?@[?@.b]][0]", "[3]"},
          {"$.o[?@<3, ?@<3]", "[1,2,1,2]"},
          {R"($.a[?@<2 || @.b == "k"])", R"([1,{"b":"k"}])"},
          {"$.a[?@==1 || @==2 && @==3]", "[1]"},
          {"$.a[?!(@<5 || @.b)]", "[5,6]"},
          {"$.a[?match(@.b, '[jk]')].b", R"(["j","k"])"},
          {"$.a[?search(@.b, '[jk]')].b", R"(["j","k","kilo"])"},
          {"$.a[?@.b =~ '(?i)IL'].b", R"(["kilo"])"},
          {"$.a[?match(@.b, '(')]", "[]"},
          {"$.s[?match(@, 'a.b')]", R"(["añb"])"},
          {"$.o[?@>1 && @<4]", "[2,3]"},
          {"$.o[?@.u || @.x]", R"([{"u":6}])"},
          {"$.a[?@.b == $.x]", "[3,5,1,2,4,6]"},
          {"$.s[?length(@) == 3]", R"(["a\rb","añb"])"},
          {"$[?length(@) == 5].p", "[1]"},
          {"$[?count(@..*) == 6].p", "[1]"},
          {"$[?value(@..u) == 6e0].p", "[1]"},
      });
}

TEST_CASE("a comparison is false across kinds, and nothing equals nothing") {
  JsonKey key{R"({"obj":{"x":"y"},"arr":[2,3]})"};
  const auto holds = [&](std::string_view test) {
    return key.get(fmt::format("$.obj[?{}]", test));
  };
  for (const char* test :
       {"$.no == $.none", "$.no <= $.none", "$.no != 'g'", "1 <= 2", "'a' <= 'b'", "1 == 1.0",
        "$.obj != $.arr", "$.obj == $.obj", "$.arr <= $.arr", "$.obj != 17", "true <= true",
        "9007199254740993 > 9007199254740992.0"}) {
    CAPTURE(test);
    CHECK(holds(test) == R"(["y"])");
  }
  for (const char* test : {"$.no == 'g'", "$.no != $.none", "1 > 2", "13 == '13'", "'a' > 'b'",
                           "$.obj <= $.arr", "1 <= $.arr", "1 >= $.arr", "true > true"}) {
    CAPTURE(test);
    CHECK(holds(test) == "[]");
  }
}

TEST_CASE("a dotted path answers for one value") {
  JsonKey{R"({"a":{"b-c":[1,2]},"$id":7})"}.finds({
      {".a.b-c[-1]", "2"},
      {"a['b-c'][0]", "1"},
      {R"(["a"].*)", "[1,2]"},
      {"$id", "7"},
      {".x", "-ERR Path '$.x' does not exist"},
  });
}

TEST_CASE("a path that is malformed or ill-typed is refused") {
  JsonKey key{"{}"};
  const std::string_view paths = GENERATE(
      R"($. $.. $[ $[] $[1 $[01] $[-0] $[1,] $['a $['\x'] $['\"'] $["\'"] $["\uD800"] $.a] $[1:2:3:4])",
      "$[9007199254740992] $[?] $[?1] $[?@.*==1] $[?@==@..a] $[?!@==1] $[?(@] $[?@==01] $[?@==tru]",
      "$[?length(@)] $[?length(@.*)<3] $[?count(1)==1] $[?match(@,'a')==true] $[?match(@)] $.\xff",
      "$[?value(@..a)] $[?nope(@)] $[?length(@,@)==1] $[?(@)==1] $[?@&&]");
  for (size_t start = 0, end = 0; end != paths.npos; start = end + 1) {
    end = paths.find(' ', start);
    const std::string_view path = paths.substr(start, end - start);
    CAPTURE(path);
    CHECK(key.get(path).starts_with("-ERR invalid path"));
  }
  CHECK(key.get("$" + repeated("[?@", 33) + repeated("]", 33)) == "-ERR a path may nest 32 deep");
  CHECK(key.get(repeated(".a", 40'000)) == "-ERR a path may have 65536 bytes");
}

TEST_CASE("a path whose work explodes is given up, and changes nothing") {
  const std::string text = repeated("[", 100) + "1" + repeated("]", 100);
  JsonKey key{text};
  CHECK(key.call({"JSON.DEL", "k", "$" + repeated("..*", 8)}) ==
        "-ERR the path takes too much work on this document");
  CHECK(key.get() == text);
}

TEST_CASE("no command makes a document deeper than its limit") {
  JsonKey key{repeated("[", 126) + "[],{}" + repeated("]", 126)};
  const std::string array = "$" + repeated("[0]", 126);
  const std::string object = "$" + repeated("[0]", 125) + "[1]";
  const std::string before = key.get();
  for (const std::string& reply :
       {key.call({"JSON.SET", "k", "$", repeated("[", 129) + repeated("]", 129)}),
        key.call({"JSON.SET", "k", array, "[[[]]]"}),
        key.call({"JSON.SET", "k", object + ".a", "[[]]"}),
        key.call({"JSON.MSET", "k", array, "1", "k", object, "[[[]]]"}),
        key.call({"JSON.MERGE", "k", object, R"({"a":[[]]})"}),
        key.call({"JSON.ARRAPPEND", "k", array, "[[]]"})}) {
    CHECK(reply.starts_with("-ERR recursion limit"));
  }
  CHECK(key.get() == before);
  CHECK(key.call({"JSON.ARRAPPEND", "k", array, "[]"}) == ":1");
}

TEST_CASE("no command makes a document longer than its limit") {
  JsonKey key{"[" + repeated("\"\",", 999) + "\"\"]"};
  const std::string large = '"' + std::string(600'000, 'x') + '"';
  for (const char* command : {"JSON.SET", "JSON.MERGE", "JSON.STRAPPEND"}) {
    CHECK(key.call({command, "k", "$.*", large}) ==
          "-ERR the document would be longer than 512 MB");
  }
  CHECK(key.get("$[0]") == R"([""])");
}

TEST_CASE("a write to values that enclose each other reaches each once") {
  const std::string_view nest = R"({"a":[1,[2,[3]],{"a":[4]}]})";
  JsonKey appended{nest};
  appended.call({"JSON.ARRINSERT", "k", "$..*", "0", "0", "0"});
  CHECK(appended.get() == R"({"a":[0,0,1,[0,0,2,[0,0,3]],{"a":[0,0,4]}]})");
  JsonKey deleted{nest};
  CHECK(deleted.call({"JSON.DEL", "k", "$..[0,0,1]"}) == ":3");
  CHECK(deleted.get() == R"({"a":[{"a":[]}]})");
  JsonKey set{nest};
  set.call({"JSON.SET", "k", "$..a", "5"});
  CHECK(set.get() == R"({"a":5})");
}

TEST_CASE("a change to a large document replicates as itself") {
  JsonKey key{"{\"n\":2,\"rest\":[" + repeated("1,", 10'000) + "1]}"};
  key.rig.take_stream();
  key.client("JSON.SET k $.m 1");
  key.client("JSON.SET k $.m 2 NX");
  key.client("JSON.NUMPOWBY k .n 0.5");
  CHECK(key.client("JSON.MSET k $.no.where 1 k $.m 3") == "$-1");
  CHECK(key.rig.take_effects() ==
        "JSON.SET k $.m 1; JSON.SET k .n 1.4142135623730951; JSON.SET k $.m 3");
}

}  // namespace picket::node::test
