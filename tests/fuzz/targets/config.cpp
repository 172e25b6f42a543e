// redis.conf, sentinel.conf, YAML and ACL files. What loads is also written back as it was read.
#include "common/settings/config.hpp"

#include "common/access/acl.hpp"
#include "common/settings/loader.hpp"
#include "tests/fuzz/target.hpp"

namespace picket::fuzz {
namespace {

void load_users(Settings settings, std::string text) {
  const access::AclFile file{[&](const std::string&) { return text; },
                             [&](const std::string&, std::string_view saved) -> Status {
                               text = saved;
                               return {};
                             }};
  settings.aclfile = settings.users.empty() ? "users.acl" : "";
  access::Acl acl;
  if (!acl.configure(settings, file) || settings.aclfile.empty()) return;
  INVARIANT(acl.save().ok());
  const std::string saved = text;
  INVARIANT(acl.load().ok() && acl.save().ok() && text == saved);
}

Result<Settings> load_settings(ProcessRole role, const std::string& path, std::string_view text) {
  settings::Loader loader{role, [&](const std::string& name) {
                            if (name != path) return std::vector<settings::ConfigFile>{};
                            return std::vector<settings::ConfigFile>{{path, std::string{text}}};
                          }};
  TRY(loader.add_file(path));
  (void)loader.validate();
  (void)loader.warnings();
  return loader.settings();
}

}  // namespace

void config(std::string_view input) {
  const unsigned choice = take_choice(input);
  if (choice % 4 == 3) return load_users({}, std::string{input});
  const ProcessRole role = choice % 4 == 2 ? ProcessRole::Sentinel : ProcessRole::Node;
  const std::string path = choice % 4 == 1 ? "picket.yaml" : "redis.conf";
  Result<Settings> loaded = load_settings(role, path, input);
  if (!loaded) return;
  load_users(*loaded, "");

  loaded->config_file = path;
  ++loaded->maxclients;
  const Result<std::string> rewritten = settings::rewrite(*loaded, input);
  if (rewritten) INVARIANT(load_settings(role, path, *rewritten).ok());
}

}  // namespace picket::fuzz
