// A path, and after a zero byte perhaps a document. What parses can be followed, and writing
// through it leaves a document that knows its weight and reads back from its own text.
#include "node/commands/json/common.hpp"
#include "node/store/types/json/text.hpp"
#include "tests/fuzz/rig.hpp"
#include "tests/fuzz/target.hpp"

namespace picket::fuzz {
namespace {

namespace json = node::json;

constexpr std::string_view kUsualDocument =
    R"({"a":[1,2.5,"three",[true,null],{"a":{"b":[]}}],"b":{"a":"a long string","c":-4},"":{}})";

void check_document(const json::Document& document) {
  const std::string text = json::text_of(document.root());
  INVARIANT(document.weight() == weight_of(document.root()));
  INVARIANT(document.weight().text == text.size());
  const Result<json::Value> again = json::parse(text);
  INVARIANT(again && json::text_of(*again) == text);
}

}  // namespace

void json_path(std::string_view input) {
  const std::string_view text = input.substr(0, input.find('\0'));
  const std::string_view given =
      text.size() < input.size() ? input.substr(text.size() + 1) : kUsualDocument;
  const Result<json::Path> path = json::Path::parse(text);
  Result<json::Value> root = json::parse(given);
  if (!path || !root) return;
  const json::Document document{root.take()};
  check_document(document);
  const Result<json::Matches> found = select(document, *path);
  // Writing to very many places is within the limits, but slow.
  if (!found || found->size() > 1000) return;
  INVARIANT(!path->query.is_singular() || found->size() <= 1);

  static Rig rig;
  static Client client{rig};
  using Words = std::vector<std::string_view>;
  for (const Words& write :
       {Words{"JSON.SET", "k", text, R"({"new":[0]})"},
        Words{"JSON.MERGE", "k", text, R"({"a":null,"b":{"c":1}})"},
        Words{"JSON.ARRINSERT", "k", text, "0", "[1]", "2"}, Words{"JSON.ARRPOP", "k", text},
        Words{"JSON.CLEAR", "k", text}, Words{"JSON.NUMMULTBY", "k", text, "1.5"},
        Words{"JSON.DEL", "k", text}}) {
    run_checked(client, Words{"JSON.SET", "k", "$", given});
    run_checked(client, write);
    if (const node::Entry* entry = rig.engine.keyspace().db(0).peek("k")) {
      check_document(entry->as<json::Document>());
    }
  }
  rig.take_stream();
}

}  // namespace picket::fuzz
