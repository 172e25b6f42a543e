#include "cli/admin/commands.hpp"
#include "cli/admin/local_clusters.hpp"
#include "common/runtime/files.hpp"
#include "common/runtime/tls/keys.hpp"
#include "common/settings/names.hpp"
#include "common/settings/secrets.hpp"
#include "common/settings/values.hpp"

namespace picket::cli {
namespace {

Result<std::string> local_sentinels() {
  const auto running = running_clusters(notice_folder());
  if (!running) {
    fmt::print(stderr, "Not looking for `picket up`: {}.\n", running.message());
    return kLocalSentinels;
  }
  std::string chosen = TRY(choose_sentinels(*running, kLocalSentinels));
  if (running->size() > 1) {
    fmt::print(stderr, "Several clusters of `picket up` are running; using --sentinels {}.\n",
               chosen);
  }
  return chosen;
}

}  // namespace

Result<Settings> ClusterAccess::as_settings() const {
  Settings given;
  for (const auto& [name, value] : security) {
    if (value.empty()) continue;
    if (const Status read = settings::assign(*settings::find(name), value, given); !read) {
      return fail("--{}: {}", name, read.message());
    }
  }
  TRY(settings::load_secrets(given, [](const auto& path) { return runtime::read_file(path); }));
  return given;
}

Status ClusterAccess::prepare() {
  if (finds_local) sentinels = TRY(local_sentinels());
  const Settings given = TRY(as_settings());
  password = given.control_secret();
  return runtime::tls::configure(given);
}

}  // namespace picket::cli
