#include "cli/admin/commands.hpp"
#include "common/runtime/files.hpp"
#include "common/runtime/tls/keys.hpp"
#include "common/settings/names.hpp"
#include "common/settings/secrets.hpp"
#include "common/settings/values.hpp"

namespace picket::cli {

Status ClusterAccess::prepare() {
  Settings given;
  for (const auto& [name, value] : security) {
    if (value.empty()) continue;
    if (const Status read = settings::assign(*settings::find(name), value, given); !read) {
      return fail("--{}: {}", name, read.message());
    }
  }
  TRY(settings::load_secrets(given, [](const auto& path) { return runtime::read_file(path); }));
  password = given.control_secret();
  return runtime::tls::configure(given);
}

}  // namespace picket::cli
