#include "common/settings/secrets.hpp"

#include "common/base/log.hpp"
#include "common/settings/names.hpp"

namespace picket::settings {
namespace {

using TextField = std::string Settings::*;

/// Empty unless `setting` is a secret with a file.
std::string path_of_secret(const Setting& setting, const Settings& settings) {
  const Setting* file = setting.has(kSecret) ? find(std::string{setting.name} + "-file") : nullptr;
  return file != nullptr ? settings.*std::get<TextField>(file->field) : "";
}

Result<std::string> read_secret(const std::string& path, ReadSecret read) {
  std::string secret = TRY(read(path));
  if (secret.ends_with('\n')) secret.resize(secret.size() - (secret.ends_with("\r\n") ? 2 : 1));
  // An empty one would switch the protection off without a word.
  if (secret.empty() || secret.size() > kMaxSecretBytes) {
    return fail("{} must hold 1 to {} bytes", path, kMaxSecretBytes);
  }
  return secret;
}

}  // namespace

Status load_secrets(Settings& settings, ReadSecret read) {
  for (const Setting* setting : all()) {
    const std::string path = path_of_secret(*setting, settings);
    if (path.empty()) continue;
    std::string& secret = settings.*std::get<TextField>(setting->field);
    if (!secret.empty()) return fail("{0} and {0}-file are both set: keep one", setting->name);
    auto text = read_secret(path, read);
    if (!text) return fail("{}-file: {}", setting->name, text.message());
    secret = text.take();
  }
  return {};
}

SecretFiles::SecretFiles(const Settings& settings) {
  const auto follow = [&](TextField field, std::string FormerSecrets::*former,
                          const std::string& path) {
    if (!path.empty()) files_.push_back({field, former, path, settings.*field, settings.*field});
  };
  follow(&Settings::requirepass, &FormerSecrets::requirepass, settings.requirepass_file);
  follow(&Settings::cluster_secret, &FormerSecrets::cluster_secret, settings.cluster_secret_file);
  follow(&Settings::masterauth, &FormerSecrets::masterauth, settings.masterauth_file);
}

bool SecretFiles::look(ReadSecret read, Instant now, Duration grace) {
  bool news = false;
  for (File& file : files_) {
    const Result<std::string> seen = read_secret(file.path, read);
    const std::string before = std::exchange(file.last_seen, seen ? *seen : "");
    if (!seen && !before.empty()) log::warning("keeping the old secret: {}", seen.message());
    if (seen && *seen == before && *seen != file.current) {
      log::info("{} holds a new secret; the old one counts for {} s more", file.path, grace / 1s);
      file.former = std::exchange(file.current, *seen);
      file.changed_at = now;
      news = true;
    } else if (!file.former.empty() && now - file.changed_at >= grace) {
      log::info("the old secret of {} no longer counts", file.path);
      file.former.clear();
      news = true;
    }
  }
  return news;
}

void SecretFiles::fill_in(Settings& settings) const {
  for (const File& file : files_) {
    settings.*file.field = file.current;
    settings.former.*file.former_field = file.former;
  }
}

bool comes_from_file(const Setting& setting, const Settings& settings) {
  return !path_of_secret(setting, settings).empty();
}

bool is_concealed(const Setting& setting, const Settings& settings) {
  const bool shown_by_redis = setting.name == "requirepass" || setting.name == "masterauth";
  return setting.has(kSecret) && (!shown_by_redis || comes_from_file(setting, settings));
}

}  // namespace picket::settings
