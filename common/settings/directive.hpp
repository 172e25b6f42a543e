#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.hpp"
#include "common/base/text.hpp"

/// Every source of configuration is first turned into the same thing: a list of directives.
namespace picket::settings {

/// One line of redis.conf, one YAML key, one flag or one variable.
struct Directive {
  std::string name;  ///< In the form of normal_name().
  std::vector<std::string> words;
  std::string origin;  ///< For messages, such as "redis.conf:12".
  size_t line = 0;     ///< Counted from 1; zero outside a file.
};
using Directives = std::vector<Directive>;

/// Whether `path` names a YAML file. Any other is read as redis.conf or sentinel.conf.
bool is_yaml(std::string_view path);

Result<Directives> parse_file(std::string_view path, std::string_view text);
Result<Directives> parse_conf(std::string_view path, std::string_view text);
Result<Directives> parse_yaml(std::string_view path, std::string_view text);

/// `--name word...` and `--name=word`, as redis-server takes them.
Result<Directives> parse_flags(Args flags);

/// Takes the PICKET_ ones from `variables`, each NAME=value, but for those that Kubernetes sets to
/// describe a Service.
Directives parse_environment(Args variables);
std::vector<std::string_view> process_environment();

/// The lines of `text` without their line feeds.
std::vector<std::string_view> split_lines(std::string_view text);

/// `text` as a YAML scalar on one line.
std::string yaml_scalar(const std::string& text);

}  // namespace picket::settings
