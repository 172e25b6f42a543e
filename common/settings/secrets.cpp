#include "common/settings/secrets.hpp"

#include "common/settings/names.hpp"

namespace picket::settings {
namespace {

using TextField = std::string Settings::*;

/// Empty unless `setting` is a secret with a file.
std::string path_of_secret(const Setting& setting, const Settings& settings) {
  const Setting* file = setting.has(kSecret) ? find(std::string{setting.name} + "-file") : nullptr;
  return file != nullptr ? settings.*std::get<TextField>(file->field) : "";
}

}  // namespace

Status load_secrets(Settings& settings, ReadSecret read) {
  for (const Setting* setting : all()) {
    const std::string path = path_of_secret(*setting, settings);
    if (path.empty()) continue;
    std::string& secret = settings.*std::get<TextField>(setting->field);
    if (!secret.empty()) return fail("{0} and {0}-file are both set: keep one", setting->name);
    auto text = read(path);
    if (!text) return fail("{}-file: {}", setting->name, text.message());
    secret = text.take();
    if (secret.ends_with('\n')) secret.resize(secret.size() - (secret.ends_with("\r\n") ? 2 : 1));
    // An empty one would switch the protection off without a word.
    if (secret.empty() || secret.size() > kMaxSecretBytes) {
      return fail("{}-file: {} must hold 1 to {} bytes", setting->name, path, kMaxSecretBytes);
    }
  }
  return {};
}

bool comes_from_file(const Setting& setting, const Settings& settings) {
  return !path_of_secret(setting, settings).empty();
}

bool is_concealed(const Setting& setting, const Settings& settings) {
  const bool shown_by_redis = setting.name == "requirepass" || setting.name == "masterauth";
  return setting.has(kSecret) && (!shown_by_redis || comes_from_file(setting, settings));
}

}  // namespace picket::settings
