#include "node/core/cluster/node_configuration.hpp"

#include "common/base/numbers.hpp"
#include "common/settings/directive.hpp"

namespace picket::node {
namespace {

using topology::Configuration;

constexpr std::string_view kConfigurationFormat = "1";
constexpr Duration kAdoptAfterScript = 10ms;
constexpr Duration kAdoptAfterFailure = 2s;

/// "FORMAT VERSION FOUNDED-WITH-USERS", then "setting|user NAME VALUE VERSION" on a line each.
std::string encode_configuration(const Configuration& configuration) {
  std::string text = fmt::format("{} {} {:d}\n", kConfigurationFormat, configuration.version,
                                 configuration.founded_with_users);
  const auto add = [&](std::string_view kind, const std::vector<topology::Assignment>& list) {
    for (const auto& [name, value, version] : list)
      text += fmt::format("{} {} {} {}\n", kind, quote(name), quote(value), version);
  };
  add("setting", configuration.settings);
  add("user", configuration.users);
  return text;
}

Result<Configuration> decode_configuration(std::string_view text) {
  const auto unreadable = [] { return fail("it has an unknown format"); };
  const std::vector<std::string_view> lines = settings::split_lines(text);
  const std::vector<std::string> head = TRY(split_words(lines.front()));
  const auto version = head.size() == 3 ? to_unsigned(head[1]) : std::nullopt;
  if (!version || head[0] != kConfigurationFormat) return unreadable();
  Configuration configuration{.version = *version, .founded_with_users = head[2] == "1"};
  for (const std::string_view line : std::span{lines}.subspan(1)) {
    const std::vector<std::string> words = TRY(split_words(line));
    const auto assigned_in = words.size() == 4 ? to_unsigned(words[3]) : std::nullopt;
    if (!assigned_in || (words[0] != "setting" && words[0] != "user")) return unreadable();
    auto& list = words[0] == "user" ? configuration.users : configuration.settings;
    list.push_back({words[1], words[2], *assigned_in});
  }
  TRY(validate(configuration));
  return configuration;
}

}  // namespace

NodeConfiguration::NodeConfiguration(io::Loop& loop, Engine& engine, Admin& admin)
    : engine_(engine),
      admin_(admin),
      adopter_(engine.settings(), admin.acl(),
               [&engine](const Settings& before) -> Status {
                 for (const auto& hook : engine.on_settings_changed) TRY(hook(before));
                 return {};
               }),
      retry_(loop) {}

Status NodeConfiguration::recall(io::Disk& disk) {
  if (engine_.settings().sentinels.empty()) return {};
  const std::string path = FolderLayout{engine_.settings()}.configuration;
  stored_ = TRY(load_record(disk, path));
  if (stored_.empty()) return {};
  const Result<Configuration> recalled = decode_configuration(stored_);
  if (!recalled) return fail("cannot use {}: {}", path, recalled.message());
  adopter_.adopt(*recalled);
  return {};
}

void NodeConfiguration::start(DataFolder& folder, std::function<void()> on_adopted) {
  folder_ = &folder;
  on_adopted_ = std::move(on_adopted);
  admin_.on_users_changed = [this] { needs_review_ = true; };
  engine_.on_settings_changed.emplace_back([this](const Settings&) {
    needs_review_ = true;
    return Status{};
  });
}

void NodeConfiguration::follow(topology::TopologyPtr topology) {
  latest_ = std::move(topology);
  if (adopter_.is_news(latest_->configuration)) adopt();
}

void NodeConfiguration::adopt() {
  if (engine_.busy()) return retry_.after(kAdoptAfterScript, [this] { adopt(); });
  const Configuration& next = latest_->configuration;
  const std::string text = encode_configuration(next);
  store_failure_.clear();
  // A cluster that has never had any leaves no file.
  if (text != stored_ && (next.version > 0 || !stored_.empty())) {
    const Status saved = folder_->save_record(folder_->paths().configuration, text);
    stored_ = saved ? text : "unknown";
    if (!saved) store_failure_ = "cannot store the cluster's settings: " + saved.message();
  }
  if (adopter_.adopt(next)) {
    admin_.close_sessions_without_access(nullptr);
    for (const auto& [id, session] : engine_.sessions().all()) {
      if (session->transport != nullptr && adopter_.came_too_early(session->identity))
        session->transport->close(false);
    }
  }
  retry_.cancel();
  if (!adoption().failure.empty()) retry_.after(kAdoptAfterFailure, [this] { adopt(); });
  on_adopted_();
}

void NodeConfiguration::follow(const settings::SecretFiles& files) {
  const Settings before = engine_.settings();
  files.fill_in(engine_.settings());
  admin_.acl().reconfigure(before, engine_.settings());
  needs_review_ = true;
}

topology::Adoption NodeConfiguration::adoption() {
  if (std::exchange(needs_review_, false)) adopter_.review();
  topology::Adoption adoption = adopter_.adoption();
  if (adoption.failure.empty()) adoption.failure = store_failure_;
  return adoption;
}

}  // namespace picket::node
