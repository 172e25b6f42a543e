#include "node/feed/libraries.hpp"

#include "node/persist/dump.hpp"

namespace picket::node::feed {

Status Libraries::load(std::string_view code) {
  constexpr std::string_view kName = "name=";
  const std::string_view heading = code.substr(0, code.find('\n'));
  for (const std::string& word : TRY(split_words(heading))) {
    if (!iequals(word.substr(0, kName.size()), kName)) continue;
    code_by_name[word.substr(kName.size())] = code;
    return {};
  }
  return fail("the library {} has no name", quote(heading.substr(0, 200)));
}

Status Libraries::load(const std::vector<std::string>& codes) {
  for (const std::string& code : codes) TRY(load(code));
  return {};
}

Status Libraries::apply(Args words) {
  const std::string verb = words.size() > 1 ? to_lower(words[1]) : "";
  if (verb == "flush" || (verb == "restore" && iequals(words.back(), "flush"))) {
    code_by_name.clear();
    if (verb == "flush") return {};
  }
  if (words.size() < 3) return fail("FUNCTION {} lacks an argument", printable(verb));
  if (verb == "load") return load(words.back());
  if (verb == "delete") {
    code_by_name.erase(std::string{words[2]});
    return {};
  }
  if (verb != "restore") return fail("Picket cannot repeat FUNCTION {}", printable(verb));
  return load(TRY(restore_libraries(words[2])));
}

}  // namespace picket::node::feed
