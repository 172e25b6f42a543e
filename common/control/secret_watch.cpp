#include "common/control/secret_watch.hpp"

#include "common/runtime/clock.hpp"
#include "common/runtime/files.hpp"

namespace picket::control {

SecretWatch::SecretWatch(runtime::EventLoop& loop, const Settings& settings, SharedSecret secret,
                         OnChange on_change)
    : settings_(settings),
      files_(settings),
      secret_(std::move(secret)),
      on_change_(std::move(on_change)),
      timer_(loop) {
  if (!files_.empty()) timer_.every(500ms, [this] { look(); });
}

void SecretWatch::look() {
  const auto read = [](const std::string& path) { return runtime::read_file(path); };
  if (!files_.look(read, runtime::now(), settings_.secret_grace_seconds)) return;
  Settings fresh;
  files_.fill_in(fresh);
  if (!settings_.cluster_secret_file.empty()) {
    secret_.set({fresh.cluster_secret, fresh.former.cluster_secret});
  } else if (settings_.cluster_secret.empty() && !settings_.masterauth_file.empty()) {
    secret_.set({fresh.masterauth, fresh.former.masterauth});
  }
  on_change_(files_);
}

}  // namespace picket::control
