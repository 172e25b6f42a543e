#include <sstream>

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include "common/settings/directive.hpp"
#include "common/settings/names.hpp"

namespace picket::settings {
namespace {

/// At text that can begin no document, such as a comma, yaml-cpp reads empty documents without end.
class ProgressCheck final : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& at) override {
    if (std::exchange(last_start_, at.pos) == at.pos)
      throw YAML::ParserException{at, "expected lines of the form 'name: value'"};
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t,
                const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                  YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

 private:
  int last_start_ = -1;
};

std::vector<YAML::Node> load_documents(const std::string& text) {
  std::istringstream input{text};
  YAML::Parser parser{input};
  for (ProgressCheck check; parser.HandleNextDocument(check);) continue;
  return YAML::LoadAll(text);
}

/// A list is read like its setting repeated on several lines of redis.conf, where that adds up,
/// and otherwise like the words of one line.
Status add_yaml_value(Directive directive, const YAML::Node& value, Directives& directives) {
  const Setting* setting = find(directive.name);
  const bool repeats = directive.name == "include" || (setting && setting->is_repeated());
  if (value.IsMap()) {
    return fail("{}: '{}' takes a value or a list; settings are not nested", directive.origin,
                directive.name);
  }
  // A password such as #a, !a or &a reads as no value at all, which must not mean no password.
  if (value.IsNull() || (value.IsScalar() && value.Tag().size() > 1)) {
    return fail("{}: '{}' has no plain value; put quotes around it, or write \"\" for none",
                directive.origin, directive.name);
  }
  if (!value.IsSequence()) directive.words = {value.Scalar()};
  for (const YAML::Node& item : value) {
    if (!item.IsScalar()) {
      return fail("{}: each item of '{}' must be text; try quotes", directive.origin,
                  directive.name);
    }
    if (repeats) {
      directives.emplace_back(directive).words = {item.Scalar()};
    } else {
      directive.words.push_back(item.Scalar());
    }
  }
  if (repeats && value.IsSequence()) return {};
  if (directive.words.empty()) directive.words = {""};
  directives.push_back(std::move(directive));
  return {};
}

}  // namespace

Result<Directives> parse_yaml(std::string_view path, std::string_view text) try {
  Directives directives;
  for (const YAML::Node& document : load_documents(std::string{text})) {
    if (document.IsNull()) continue;
    if (!document.IsMap()) {
      return fail("{}:{}: expected lines of the form 'name: value'", path,
                  document.Mark().line + 1);
    }
    for (const auto& entry : document) {
      const size_t line = entry.first.Mark().line + 1;
      const std::string origin = fmt::format("{}:{}", path, line);
      TRY(add_yaml_value({normal_name(entry.first.Scalar()), {}, origin, line}, entry.second,
                         directives));
    }
  }
  return directives;
} catch (const YAML::Exception& problem) {
  return fail("{}:{}: {}", path, problem.mark.line + 1, problem.msg);
}

std::string yaml_scalar(const std::string& text) {
  YAML::Emitter out;
  out << text;
  return out.c_str();
}

}  // namespace picket::settings
