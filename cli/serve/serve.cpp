#include "cli/serve/serve.hpp"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include <glob.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/backup/commands.hpp"
#include "cli/data/rival_files.hpp"
#include "cli/serve/logfile.hpp"
#include "common/base/log.hpp"
#include "common/frontend/renaming.hpp"
#include "common/runtime/client_ports.hpp"
#include "common/runtime/files.hpp"
#include "common/settings/config.hpp"
#include "common/settings/loader.hpp"
#include "common/settings/ordinal.hpp"
#include "common/settings/secrets.hpp"
#include "node/server/run.hpp"
#include "proxy/server/run.hpp"
#include "sentinel/server/run.hpp"

namespace picket::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxConfigBytes = 16 << 20;

Result<settings::ConfigFile> read_config(const std::string& path) {
  std::error_code problem;
  if (fs::is_directory(path, problem)) return fail("{} is a folder, not a file", path);
  std::ifstream file{path, std::ios::binary};
  if (!file) return fail("cannot read {}: {}", path, std::strerror(errno));
  std::string text;
  for (char byte = 0; file.get(byte);) {
    if (text.size() == kMaxConfigBytes) return fail("{} is too large to be configuration", path);
    text += byte;
  }
  return settings::ConfigFile{path, std::move(text)};
}

/// A pattern may match nothing, but a plain path must exist.
Result<std::vector<settings::ConfigFile>> read_configs(const std::string& pattern) {
  std::vector<std::string> paths{pattern};
  if (std::error_code problem;
      pattern.find_first_of("*?[") != std::string::npos && !fs::exists(pattern, problem)) {
    glob_t found{};
    glob(pattern.c_str(), 0, nullptr, &found);
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
  }
  std::vector<settings::ConfigFile> files;
  for (const std::string& path : paths) files.push_back(TRY(read_config(path)));
  return files;
}

/// As in Redis, every other relative path starts at `dir`.
Status enter_dir(Settings& settings) {
  std::error_code problem;
  fs::create_directories(settings.dir, problem);
  if (!problem) fs::current_path(settings.dir, problem);
  if (problem) return fail("cannot use dir {}: {}", settings.dir, problem.message());
  settings.dir = fs::current_path();
  return {};
}

/// Raises the limit on open files as far as allowed, and lowers `maxclients` to fit it.
void fit_file_limit(Settings& settings) {
  constexpr rlim_t kForOtherUses = 128;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  getrlimit(RLIMIT_NOFILE, &limit);
  if (limit.rlim_cur >= settings.maxclients + kForOtherUses) return;
  settings.maxclients = limit.rlim_cur - std::min(kForOtherUses, limit.rlim_cur / 2);
  log::warning("maxclients is lowered to {}, because only {} files may be open (ulimit -n)",
               settings.maxclients, limit.rlim_cur);
}

/// Holds the process id while the object lives. One that names a running process is left alone, so
/// that starting a server twice by mistake does not disturb the first.
class PidFile {
 public:
  explicit PidFile(const std::string& path) {
    if (path.empty()) return;
    pid_t owner = 0;
    std::ifstream{path} >> owner;
    if (owner > 0 && owner != getpid() && fs::exists(fmt::format("/proc/{}", owner))) {
      log::warning("pidfile {} belongs to the running process {}", path, owner);
    } else if (std::ofstream{path} << getpid() << std::endl) {
      path_ = path;
    } else {
      log::warning("cannot write pidfile {}: {}", path, std::strerror(errno));
    }
  }
  PidFile(const PidFile&) = delete;
  ~PidFile() {
    if (!path_.empty()) unlink(path_.c_str());
  }

 private:
  std::string path_;
};

Status run_role(const Settings& settings, const settings::Loader& loader) {
  if (settings.role == ProcessRole::Sentinel) return sentinel::run(settings);
  if (settings.role == ProcessRole::Proxy) return proxy::run(settings, export_for_proxy);
  // Redis's default is no, so without the line its append-only file may be long out of use.
  if (!loader.was_given("appendonly")) {
    TRY(check_rival_files(
        {settings.dir, settings.dbfilename, settings.appenddirname, settings.appendfilename}));
  }
  return node::run(settings);
}

}  // namespace

Status serve(ProcessRole role, const std::vector<std::string>& arguments) {
  const bool has_file = !arguments.empty() && !arguments[0].starts_with("-");
  const std::vector<std::string_view> flags(arguments.begin() + (has_file ? 1 : 0),
                                            arguments.end());

  settings::Loader loader{role, read_configs};
  if (has_file) TRY(loader.add_file(arguments[0]));
  TRY(loader.add_environment(settings::process_environment()));
  TRY(loader.add_flags(flags));
  TRY(loader.validate());

  Settings settings = loader.settings();
  TRY(settings::derive_shard(settings));
  if (has_file) settings.config_file = fs::absolute(arguments[0]);
  TRY(enter_dir(settings));
  TRY(open_logfile(settings.logfile));
  settings::apply_log_level(settings);
  log::set_format(static_cast<log::Format>(settings.log_format), settings::role_name(role));
  TRY(settings::load_secrets(settings, [](const auto& path) { return runtime::read_file(path); }));
  for (const std::string& warning : loader.warnings()) log::warning("{}", warning);
  for (const std::string& warning : frontend::renaming_warnings(settings))
    log::warning("{}", warning);
  log::hide_quotations(settings.hide_user_data_from_log);
  fit_file_limit(settings);
  TRY(runtime::configure_connections(settings));

  const PidFile pid_file{settings.pidfile};
  Status outcome = run_role(settings, loader);
  if (!outcome && (!settings.logfile.empty() || settings.log_format != LogFormat::Text))
    log::error("{}", outcome.message());
  return outcome;
}

}  // namespace picket::cli
