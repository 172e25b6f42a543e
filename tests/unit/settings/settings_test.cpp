#include <map>

#include "common/settings/config.hpp"
#include "common/settings/ignored.hpp"
#include "common/settings/loader.hpp"
#include "common/settings/names.hpp"
#include "common/settings/values.hpp"
#include "tests/support/catch.hpp"

namespace picket::settings {
namespace {

using Files = std::map<std::string, std::string>;
using Views = std::vector<std::string_view>;

Loader loader_over(const Files& files, ProcessRole role = ProcessRole::Node) {
  return {role, [files](const std::string& path) -> Result<std::vector<ConfigFile>> {
            if (!files.contains(path)) return fail("cannot read {}", path);
            return std::vector<ConfigFile>{{path, files.at(path)}};
          }};
}

Settings read(const std::string& path, const std::string& text, Files others = {},
              ProcessRole role = ProcessRole::Node) {
  others[path] = text;
  Loader loader = loader_over(others, role);
  if (const Status added = loader.add_file(path); !added) FAIL(added.message());
  Settings settings = loader.settings();
  settings.config_file = path;
  return settings;
}

std::string outcome_of(const Status& status) { return status ? "ok" : status.message(); }

std::string error_in(const std::string& path, const std::string& text) {
  return outcome_of(loader_over({{path, text}}).add_file(path));
}

std::string set(Settings& settings, const Views& pairs) {
  return outcome_of(config_set(settings, pairs, [](const Settings&) { return Status{}; }));
}

TEST_CASE("a flag overrides the environment, which overrides the file") {
  Loader loader = loader_over({{"a.conf", "port 1\ntimeout 1\nmaxclients 1\nsave 1 1\n"}});
  REQUIRE(loader.add_file("a.conf").ok());
  REQUIRE(loader.add_environment(Views{"PICKET_PORT=2", "PICKET_TIMEOUT=2", "HOME=/"}).ok());
  REQUIRE(loader.add_flags(Views{"--port=3", "--save", "60", "5", "--accept-data-loss"}).ok());
  const Settings& settings = loader.settings();
  CHECK(settings.maxclients == 1);
  CHECK(settings.timeout == 2s);
  CHECK(settings.port == 3);
  CHECK(settings.accept_data_loss);
  CHECK(value_of(settings, "save") == "60 5");
}

TEST_CASE("variables that are not settings do not stop a start, but a misspelt one does") {
  Loader loader = loader_over({});
  CHECK(
      loader
          .add_environment(Views{"PICKET_PORT=tcp://10.0.0.1:6379", "PICKET_SERVICE_HOST=10.0.0.1",
                                 "PICKET_PORT_6379_TCP_PORT=6379", "PICKET_BIN=/bin/picket",
                                 "PICKET_SENTINEL_PORT=tcp://10.0.0.2:26379"})
          .ok());
  CHECK(loader.settings().port == 6379);
  CHECK(loader.warnings() ==
        std::vector<std::string>{"these settings have no effect on a Picket node: PICKET_BIN"});
  CHECK(outcome_of(loader.add_environment(Views{"PICKET_MAX_MEMORY=1gb"})) ==
        "PICKET_MAX_MEMORY: unknown setting 'max-memory'; did you mean 'maxmemory'?");
}

TEST_CASE("a file means the same however an editor saved it") {
  const auto [path, text] = GENERATE(table<std::string, std::string>({
      {"a.conf", "maxmemory 1gb\nappendonly no\nsave 60 1\nsave 5 9\nrequirepass \"a b#\"\n"},
      {"a.conf",
       "\xef\xbb\xbfMaxMemory\t1GB \r\n\r\n # it's\r\nAPPENDONLY False\r\n"
       "save \"60 1 5 9\"\r\nrequirepass 'a b#'"},
      {"a.yaml", "maxmemory: 1Gi\nappendonly: false\nsave: [60 1, 5 9]\nrequirepass: a b#\n"},
      {"a.YML",
       "\xef\xbb\xbf---\r\nmaxmemory: '1073741824' # bytes\r\nappendonly: no\r\n"
       "save:\r\n- 60 1\r\n- 5 9\r\nrequirepass: \"a b#\"\r\n"},
  }));
  const Settings settings = read(path, text);
  CHECK(settings.maxmemory == 1 << 30);
  CHECK_FALSE(settings.appendonly);
  CHECK(value_of(settings, "save") == "60 1 5 9");
  CHECK(settings.requirepass == "a b#");
}

TEST_CASE("a password that looks like something else stays text") {
  for (const std::string word : {"007", "1e3", "yes", "0x1F", "null", "Null", "~"}) {
    CHECK(read("a.conf", "requirepass " + word).requirepass == word);
    CHECK(read("a.yaml", "requirepass: '" + word + "'").requirepass == word);
  }
  CHECK(read("a.yaml", "requirepass: 007").requirepass == "007");
  // YAML reads each of these as nothing, which would leave the server open.
  for (const std::string word : {"null", "#secret", "!secret", "&secret"}) {
    CHECK(error_in("a.yaml", "requirepass: " + word) != "ok");
  }
}

TEST_CASE("a mistake is reported with its file and line") {
  const auto [text, error] = GENERATE(table<std::string, std::string>({
      {"\nprot 1", "a.conf:2: unknown setting 'prot'; did you mean 'port'?"},
      {"port", "a.conf:1: port needs a value"},
      {"port 70000", "a.conf:1: port \"70000\": argument must be between 0 and 65535 inclusive"},
      {"maxmemory 1.5gb", "a.conf:1: maxmemory \"1.5gb\": argument must be a memory value"},
      {"maxmemory 99999999999gb",
       "a.conf:1: maxmemory \"99999999999gb\": argument must be a memory value"},
      {"bind a # b", "a.conf:1: bind \"a # b\": a comment needs a line of its own"},
      {"requirepass a b",
       "a.conf:1: requirepass takes one value; put quotes around one with blanks"},
      {"requirepass \"a", "a.conf:1: unbalanced quotes"},
      {"# a\rport 1\r", "a.conf:1: lines end with CR alone; save the file with LF or CRLF"},
      {"port: 1", "a.conf:1: this looks like YAML, which needs a file name that ends in .yaml"},
      {"include b.conf", "cannot read b.conf (included from a.conf:1)"},
      {"include a.conf", "a.conf:1: files include each other (included from a.conf:1)"},
  }));
  CHECK(error_in("a.conf", text) == error);
}

TEST_CASE("a mistake in YAML is reported with its file and line") {
  CHECK(error_in("a.yaml", "port: 1\nshard: a b").starts_with("a.yaml:2: shard \"a b\": "));
  CHECK(error_in("a.yaml", "node:\n  port: 1").starts_with("a.yaml:1: 'node' takes a value"));
  CHECK(error_in("a.yaml", "port 1").starts_with("a.yaml:1: expected lines"));
  CHECK(error_in("a.yaml", "port: 1\n---\n,").starts_with("a.yaml:3: expected lines"));
  CHECK(error_in("a.yaml", "port: 1\ndir: a: b").starts_with("a.yaml:2: "));
}

TEST_CASE("a sentinel.conf gives shard names, the quorum and timeouts") {
  const Settings settings = read("sentinel.conf",
                                 "sentinel monitor cache 10.0.0.1 6379 2\n"
                                 "SENTINEL down-after-milliseconds cache 3000\n"
                                 "sentinel monitor jobs 10.0.0.2 6379 2\n"
                                 "sentinel failover-timeout jobs 9000\n"
                                 "sentinel known-replica jobs 10.0.0.3 6379\n",
                                 {}, ProcessRole::Sentinel);
  CHECK(settings.shards == std::vector<std::string>{"cache", "jobs"});
  CHECK(settings.quorum == 2);
  CHECK(settings.down_after_milliseconds == 3s);
  CHECK(settings.failover_timeout == 9s);
  CHECK(settings.port == 26379);
}

TEST_CASE("every name is unambiguous, and every default reads back") {
  for (const Setting* setting : all()) {
    CAPTURE(setting->name);
    CHECK(find(setting->name) == setting);
    CHECK_FALSE(is_ignored(setting->name));
    if (setting->name == "user") continue;
    Settings settings;
    const std::string text = text_of(*setting, settings);
    CHECK(outcome_of(assign(*setting, text, settings)) == "ok");
    CHECK(text_of(*setting, settings) == text);
  }
  for (const Alias& entry : aliases()) CHECK(find(entry.alias)->name == entry.name);
}

TEST_CASE("CONFIG SET changes everything or nothing") {
  Settings settings;
  CHECK(set(settings, {"timeout", "5", "maxmemory", "lots"}) != "ok");
  CHECK(set(settings, {"timeout", "5", "port", "1"}) != "ok");
  CHECK(settings.timeout == 0s);

  std::vector<size_t> applied;
  const Status refused = config_set(settings, Views{"maxmemory", "7"}, [&](const Settings&) {
    applied.push_back(settings.maxmemory);
    return settings.maxmemory == 7 ? fail("too small") : Status{};
  });
  CHECK(outcome_of(refused) ==
        "ERR CONFIG SET failed (possibly related to argument 'maxmemory') - too small");
  CHECK(applied == std::vector<size_t>{7, 0});

  CHECK(set(settings, {"TIMEOUT", "5", "hash-max-ziplist-entries", "9", "activedefrag", "yes"}) ==
        "ok");
  CHECK(settings.timeout == 5s);
  CHECK(settings.hash_max_listpack_entries == 9);
  CHECK(value_of(settings, "activedefrag") == "yes");
}

TEST_CASE("a rewrite touches only the lines whose value changed") {
  const std::string text = "# mine\r\nmaxmemory 1GB\r\nsave 1 1\r\nhz 10\r\nsave 2 2\r\n";
  Settings settings = read("a.conf", text);
  CHECK(*rewrite(settings, text) == text);

  settings.accept_data_loss = true;
  REQUIRE(set(settings, {"save", "", "requirepass", "a\nport 1"}) == "ok");
  CHECK(*rewrite(settings, text) ==
        "# mine\r\nmaxmemory 1GB\r\nsave \"\"\r\nhz 10\r\nrequirepass \"a\\nport 1\"\r\n");
}

TEST_CASE("a rewrite keeps YAML valid, or refuses") {
  const std::string text = "save:\n  - 1 1\n  - 2 2\n# mine\nport: 1 # here\n";
  Settings settings = read("a.yaml", text);
  REQUIRE(set(settings, {"save", "3 3", "requirepass", "null"}) == "ok");
  settings.users = {{"ann", "on", ">a b"}};
  const std::string rewritten = *rewrite(settings, text);
  CHECK(rewritten.starts_with("save: 3 3\n# mine\nport: 1 # here\n"));
  CHECK(read("a.yaml", rewritten).requirepass == "null");
  CHECK(read("a.yaml", rewritten).users == settings.users);

  CHECK_FALSE(rewrite(settings, "{port: 1, save: 1 1, tcp-backlog: 5}\n").ok());
}

TEST_CASE("a rewrite overrides an included file, even with a default") {
  const Files base{{"base.conf", "maxmemory 1gb\nsave 1 1\n"}};
  Settings settings = read("a.conf", "include base.conf\n", base);
  REQUIRE(set(settings, {"maxmemory", "0", "save", "2 2"}) == "ok");
  const Settings reread = read("a.conf", *rewrite(settings, "include base.conf\n"), base);
  CHECK(reread.maxmemory == 0);
  CHECK(value_of(reread, "save") == "2 2");
}

}  // namespace
}  // namespace picket::settings
