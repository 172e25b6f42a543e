/// The command line. Each subcommand fills in its options and names the function that does the
/// work.

#include <csignal>
#include <functional>

#include <CLI/CLI.hpp>

#include "cli/admin/commands.hpp"
#include "cli/backup/commands.hpp"
#include "cli/data/commands.hpp"
#include "cli/drill/drill.hpp"
#include "cli/help/notes.hpp"
#include "cli/local/up.hpp"
#include "cli/reshard/commands.hpp"
#include "cli/serve/serve.hpp"
#include "cli/verify/commands.hpp"
#include "common/base/text.hpp"
#include "common/settings/reference.hpp"
#include "common/settings/table.hpp"

namespace picket::cli {
namespace {

/// A subcommand, and the options that it is being given.
template <class Options>
struct Subcommand {
  CLI::App& app;
  Options& options;
};

/// Adds the notes, and moves an option's default and variable behind its description.
class HelpFormat final : public CLI::Formatter {
 public:
  std::string make_usage(const CLI::App* app, std::string name) const override {
    return Formatter::make_usage(app, std::move(name)) + help_notes(app->get_name());
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_positional() || option->get_items_expected_max() == 0) return "";
    const std::string type = option->get_type_name();
    if (const size_t choices = type.find('{'); choices != std::string::npos) {
      return " " + type.substr(choices);
    }
    return type.starts_with("TEXT") ? " TEXT" : " N";
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    std::string text = option->get_description();
    const std::string fallback = option->get_default_str();
    if (!fallback.empty() && option->get_items_expected_max() == 1) text += " (" + fallback + ")";
    if (!option->get_envname().empty()) text += " [$" + option->get_envname() + "]";
    return text;
  }
};

class CommandLine {
 public:
  CommandLine() {
    app_.formatter(std::make_shared<HelpFormat>());
    app_.set_version_flag("--version", "picket " PICKET_VERSION);
    app_.require_subcommand(0, 1);
    app_.option_defaults()->always_capture_default();
  }

  CLI::App& add(const std::string& name, const std::string& purpose, std::function<Status()> work) {
    return *app_.add_subcommand(name, purpose)->callback([this, work] { work_ = work; });
  }

  template <class Options>
  Subcommand<Options> add(const std::string& name, const std::string& purpose,
                          Status (*work)(const Options&)) {
    const auto options = std::make_shared<Options>();
    const auto prepare_and_work = [options, work]() -> Status {
      if constexpr (requires { options->access; }) TRY(options->access.prepare());
      return work(*options);
    };
    return {add(name, purpose, prepare_and_work), *options};
  }

  int run(int argc, char** argv) {
    CLI11_PARSE(app_, argc, argv);
    if (!work_) {
      fmt::print(stderr, "{}", app_.help());
      return EXIT_FAILURE;
    }
    const Status outcome = work_();
    std::fflush(stdout);
    if (!outcome) fmt::print(stderr, "picket: {}\n", outcome.message());
    return outcome ? EXIT_SUCCESS : EXIT_FAILURE;
  }

 private:
  CLI::App app_{"A Redis-compatible cluster that loses no acknowledged write.", "picket"};
  std::function<Status()> work_;
};

/// A role's arguments go to the settings table, which reads flags as it reads files.
void add_role(CommandLine& line, ProcessRole role, const std::string& purpose) {
  const auto arguments = std::make_shared<std::vector<std::string>>();
  CLI::App& app = line.add(std::string{settings::role_name(role)}, purpose,
                           [role, arguments] { return serve(role, *arguments); });
  app.set_help_flag("--help", "Print this help");  // A value may well start with -h.
  app.allow_extras()->parse_complete_callback([&app, arguments] { *arguments = app.remaining(); });
  app.footer([role] {
    return "Arguments: [FILE] [--setting value...]...\n"
           "FILE is a redis.conf, a sentinel.conf or a .yaml file. Flags override PICKET_* "
           "variables,\nwhich override the file. The settings and their defaults:\n" +
           settings::help_text(role);
  });
}

/// These have the names, and the variables, of the servers' settings, so that a command which runs
/// beside a server needs no flag.
void add_security(CLI::App& app, ClusterAccess& access) {
  constexpr std::pair<const char*, const char*> kFlags[] = {
      {"cluster-secret", "What the cluster's processes prove to each other"},
      {"cluster-secret-file", "A file that holds it"},
      {"masterauth", "The cluster's password, if it has no cluster-secret"},
      {"masterauth-file", "A file that holds it"},
      {"tls-cluster", "yes, if the cluster uses TLS"},
      {"tls-ca-cert-file", "The authorities to trust"},
      {"tls-cert-file", "The certificate to show"},
      {"tls-key-file", "Its key"},
      {"tls-key-file-pass", "The key's passphrase"},
      {"tls-client-cert-file", "Shown instead of tls-cert-file"},
      {"tls-client-key-file", "Its key"},
      {"tls-verify-hosts", "yes, to check the names in certificates"}};
  for (const auto& [name, purpose] : kFlags) {
    std::string variable = "PICKET_" + to_upper(name);
    std::ranges::replace(variable, '-', '_');
    app.add_option(fmt::format("--{}", name), access.security[name], purpose)
        ->envname(variable)
        ->group("Security");
  }
}

void add_access(CLI::App& app, ClusterAccess& access) {
  access.finds_local = true;
  app.add_option("--sentinels", access.sentinels, "HOST:PORT,...")
      ->envname("PICKET_SENTINELS")
      ->default_str("those of picket up")
      ->each([&access](const std::string&) { access.finds_local = false; });
  add_security(app, access);
}

void add_up(CommandLine& line) {
  const auto [app, options] = line.add("up", "Run a whole cluster on this machine", up);
  app.add_option("--shards", options.shards, "Shards (3)")->check(CLI::Range(1, 40));
  app.add_option("--replicas", options.replicas, "Replicas for each shard (1)")
      ->check(CLI::Range(0, 15));
  app.add_option("--port", options.port, "The proxy's port; sentinels and nodes take the next")
      ->check(CLI::Range(1, 61000));
  app.add_option("--dir", options.dir, "Where data and logs are kept");
  app.allow_extras()->parse_complete_callback(
      [&app = app, &flags = options.flags] { flags = app.remaining(); });
  app.footer("Any other --setting value goes to the processes that it applies to.");
}

void add_status(CommandLine& line) {
  const auto [app, options] = line.add("status", "Show a cluster; exit 0 if it is whole", status);
  add_access(app, options.access);
  app.add_option("--wait", options.wait_seconds, "Seconds to wait for it to be whole")
      ->check(CLI::Range(0.0, 1e6));
  app.add_flag("--json", options.json, "Print JSON instead of tables");
  app.add_flag("--strict", options.strict,
               "Also fail while writes are refused or the sentinels have no majority");
}

void add_config(CommandLine& line) {
  const auto [app, options] = line.add("config", "Show or change the cluster's settings", config);
  app.add_option("action", options.action, "get [PATTERN], set NAME VALUE, unset NAME or changes")
      ->required()
      ->check(CLI::IsMember({"get", "set", "unset", "changes"}));
  app.add_option("words", options.words, "What the action takes")->default_str("");
  add_access(app, options.access);
  app.add_flag("--json", options.json, "For get and changes: print JSON");
}

void add_top(CommandLine& line) {
  const auto [app, options] = line.add("top", "Show hot and big keys, and busy clients", top);
  add_access(app, options.access);
  app.add_flag("--once", options.once, "Watch for two seconds, print and exit");
  app.add_flag("--json", options.json, "Print one JSON object each time");
}

void add_failover(CommandLine& line) {
  const auto [app, options] = line.add("failover", "Hand a shard over to a replica", failover);
  app.add_option("shard", options.shard, "The shard's name")->required();
  add_access(app, options.access);
  app.add_option("--to", options.target, "The new primary's address or id (the best replica)");
  app.add_flag("--accept-data-loss", options.accept_data_loss,
               "If no in-sync node is left, promote one that may lack acknowledged writes");
}

void add_forget(CommandLine& line) {
  const auto [app, options] = line.add("forget", "Remove a process that is gone for good", forget);
  app.add_option("process", options.process, "Its address or id")->required();
  add_access(app, options.access);
}

void add_may_stop(CommandLine& line) {
  const auto [app, options] =
      line.add("may-stop", "Exit 0 if the cluster can spare a process now", may_stop);
  app.add_option("process", options.process, "Its address or id")->required();
  add_access(app, options.access);
  app.add_option("--wait", options.wait_seconds, "Seconds to wait for that")
      ->check(CLI::Range(0.0, 1e6));
}

void add_move(CommandLine& line) {
  const auto [app, options] = line.add("move", "Move slots or databases to a shard", cli::move);
  auto* slots = app.add_option("--slots", options.slots, "Such as 0-999,1234");
  auto* databases = app.add_option("--databases", options.databases, "Such as 1,2");
  for (CLI::Option* list : {slots, databases}) list->delimiter(',')->default_str("");
  auto* target = app.add_option("--to", options.target, "The shard that gets them");
  app.add_flag("--cancel", options.cancel, "Stop all moves; what has moved stays moved")
      ->excludes(slots, databases, target);
  add_access(app, options.access);
}

void add_rebalance(CommandLine& line) {
  const auto [app, options] = line.add("rebalance", "Spread the slots evenly", rebalance);
  app.add_option("--by", options.by, "What to even out")
      ->check(CLI::IsMember({"slots", "memory", "load"}));
  app.add_option("--watch", options.watch_seconds, "For how many seconds the load is measured")
      ->check(CLI::Range(0.1, 3600.0));
  app.add_flag("--dry-run", options.dry_run, "Only print the moves");
  add_access(app, options.access);
}

void add_drain(CommandLine& line) {
  const auto [app, options] = line.add("drain", "Move everything off a shard", drain);
  app.add_option("shard", options.shard, "The shard's name")->required();
  app.add_flag("--dry-run", options.dry_run, "Only print the moves");
  add_access(app, options.access);
}

void add_drill(CommandLine& line) {
  const auto [app, options] = line.add("drill", "Inject faults under checked load", drill);
  app.add_option("scenario", options.scenarios, "The faults to inject (all)")->default_str("");
  app.add_option("--rounds", options.rounds, "Runs of each scenario")->check(CLI::Range(1, 1000));
  app.add_option("--max-outage", options.max_outage_millis, "Fail above these milliseconds")
      ->check(CLI::Range(1, 3'600'000))
      ->default_str("");
  app.add_flag("--json", options.json, "Print JSON instead of a table");
  app.add_option("--html", options.html_path, "Also write a timeline to this file");
  auto* live = app.add_option("--sentinels", options.access.sentinels,
                              "Drill this live cluster, whose processes need allow-drills");
  app.add_option("--shard", options.shard, "The live shard to disturb (the first)")->needs(live);
  add_security(app, options.access);
  app.add_option("--port", options.port, "The first of 30 ports for the throwaway cluster")
      ->check(CLI::Range(1, 61000))
      ->excludes(live);
  app.add_option("--durability", options.durability, "Of the throwaway cluster")
      ->check(CLI::IsMember({"sync", "async"}))
      ->excludes(live);
  app.add_option("--down-after-milliseconds", options.down_after_millis, "Of the throwaway cluster")
      ->check(CLI::Range(100, 30'000))
      ->excludes(live);
  app.footer(describe_scenarios);
}

void add_file_names(CLI::App& app, DataPath& data) {
  app.add_option("--dbfilename", data.dbfilename, "In a folder, the snapshot's name");
  app.add_option("--appenddirname", data.appenddirname, "In a folder, the log's folder");
  app.add_option("--appendfilename", data.appendfilename, "In a folder, Redis's append-only file");
}

void add_check(CommandLine& line) {
  const auto [app, options] =
      line.add("check", "Verify data files or an archive, changing nothing", check_any);
  app.add_option("path", options.data.path,
                 "An archive, a data folder, an RDB or AOF file, or a log segment")
      ->required();
  app.add_flag("--resp", options.resp, "Print the logged commands, and report on standard error");
  app.add_option("--key", options.key, "In an archive, list when this key was written");
  app.add_option("--command", options.command, "In an archive, list when this command ran");
  add_file_names(app, options.data);
}

void add_target(CLI::App& app, TargetOptions& target, const std::string& password_variable) {
  app.add_option("--to", target.address,
                 "A proxy, or a standalone node; rediss://HOST:PORT for TLS");
  app.add_option("--user", target.login.user, "At the target");
  app.add_option("--password", target.login.password, "At the target")->envname(password_variable);
  app.add_option("--tls-ca-cert-file", target.tls_ca_cert_file,
                 "The authorities to trust (the system's)");
  app.add_option("--tls-cert-file", target.tls_cert_file, "The certificate to show");
  app.add_option("--tls-key-file", target.tls_key_file, "Its key");
}

void add_key_choice(CLI::App& app, std::vector<std::string>& patterns, bool& merge) {
  app.add_option("--match", patterns, "Take only keys that fit this pattern; repeatable")
      ->allow_extra_args(false)
      ->default_str("");
  app.add_flag("--merge", merge, "Accept a target with keys; those of the same name go");
}

void add_lag_port(CLI::App& app, uint16_t& port) {
  app.add_option("--http-port", port, "Serve /metrics, with the lag, on this port")
      ->default_str("");
}

void add_backup(CommandLine& line) {
  const auto [app, options] = line.add("backup", "Copy a cluster to an archive", backup);
  app.add_option("--to", options.folder, "The archive's folder")->required();
  app.add_flag("--follow", options.follow, "Go on to archive every write, until a signal");
  app.add_option("--keep", options.keep, "How far back it must reach, such as 7d (for ever)");
  add_lag_port(app, options.http_port);
  add_access(app, options.access);
}

void add_restore(CommandLine& line) {
  const auto [app, options] = line.add("restore", "Bring a moment of an archive back", restore);
  app.add_option("--from", options.folder, "The archive's folder")->required();
  app.add_option("--until", options.until, "RFC 3339 or Unix seconds (the archive's end)");
  add_target(app, options.target, "RESTORE_PASSWORD");
  app.get_option("--to")->required()->default_str("");
  add_key_choice(app, options.patterns, options.merge);
}

void add_export(CommandLine& line) {
  const auto [app, options] = line.add("export", "Write one RDB file for Redis", export_rdb);
  app.add_option("--rdb", options.file, "The file")->required();
  auto* from = app.add_option("--from", options.folder, "An archive (the live cluster)");
  app.add_option("--until", options.until, "RFC 3339 or Unix seconds (the archive's end)")
      ->needs(from);
  app.add_flag("--core-only", options.core_only, "Leave out the types that need Redis's modules");
  add_access(app, options.access);
  from->each([&access = options.access](const std::string&) { access.finds_local = false; });
}

void add_mirror(CommandLine& line) {
  const auto [app, options] = line.add("mirror", "Keep another server in step", mirror);
  app.add_option("--to", options.target,
                 "A Picket's proxy, a Redis, a Valkey or a Redis Cluster; rediss:// for TLS")
      ->required();
  app.add_option("--user", options.target_login.user, "At the target");
  app.add_option("--password", options.target_login.password, "At the target")
      ->envname("MIRROR_PASSWORD");
  app.add_flag("--cut-over", options.cut_over, "Catch up, hand the target over, and exit");
  app.add_flag("--replace", options.replace, "Give up whatever else the target holds");
  add_lag_port(app, options.http_port);
  add_access(app, options.access);
}

void add_import(CommandLine& line) {
  const auto [app, options] = line.add("import", "Copy data in from Redis or Valkey", import_data);
  app.add_option("source", options.source.path,
                 "redis[s]://HOST:PORT to follow, or an RDB file, AOF file or data folder")
      ->required();
  add_target(app, options.target, "IMPORT_PASSWORD");
  app.add_option("--source-user", options.source_login.user, "At a live source");
  app.add_option("--source-password", options.source_login.password, "At a live source")
      ->envname("IMPORT_SOURCE_PASSWORD");
  app.add_option("--db", options.databases, "FROM:TO gives a database another number; repeatable")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->default_str("");
  add_key_choice(app, options.patterns, options.merge);
  app.add_option("--until-idle", options.until_idle_seconds,
                 "Cut over once the source has had no write for these seconds (on Ctrl-C)")
      ->check(CLI::Range(0.001, 1e6))
      ->default_str("");
  add_file_names(app, options.source);
}

void add_verify(CommandLine& line) {
  const auto [app, options] =
      line.add("verify", "Compare replicas, or another server, with the primaries", verify);
  app.add_option("--against", options.against,
                 "A Redis, Redis Cluster or Picket; rediss://HOST:PORT for TLS");
  app.add_option("--against-user", options.against_login.user, "At that server");
  app.add_option("--against-password", options.against_login.password, "At that server")
      ->envname("VERIFY_AGAINST_PASSWORD");
  app.add_option("--node", options.node, "A standalone node or a proxy, in place of --sentinels");
  app.add_option("--user", options.login.user, "At Picket");
  app.add_option("--password", options.login.password, "At Picket (the cluster's secret)")
      ->envname("VERIFY_PASSWORD");
  add_access(app, options.access);
}

Status print_settings() {
  fmt::print("{}", settings::reference_page());
  return {};
}

}  // namespace
}  // namespace picket::cli

int main(int argc, char** argv) try {
  using namespace picket;
  using namespace picket::cli;

  // A closed connection or a full disk is an error to handle, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  CommandLine line;
  add_role(line, ProcessRole::Node, "Run a data node, alone or in a cluster");
  add_role(line, ProcessRole::Sentinel, "Run a sentinel, which detects failures and promotes");
  add_role(line, ProcessRole::Proxy, "Run a proxy, which makes a cluster look like one server");
  add_up(line);
  add_status(line);
  add_config(line);
  add_top(line);
  add_failover(line);
  add_move(line);
  add_rebalance(line);
  add_drain(line);
  add_forget(line);
  add_may_stop(line);
  add_drill(line);
  add_check(line);
  add_import(line);
  add_verify(line);
  add_backup(line);
  add_restore(line);
  add_export(line);
  add_mirror(line);
  line.add("settings", "List every setting, as Markdown", print_settings);
  return line.run(argc, argv);
} catch (const std::exception& problem) {
  std::fprintf(stderr, "picket: %s\n", problem.what());
  return EXIT_FAILURE;
}
