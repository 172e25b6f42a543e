#include "common/access/foreign_names.hpp"

#include <algorithm>
#include <span>

#include "common/access/selector.hpp"

namespace picket::access {
namespace {

// clang-format off
constexpr std::string_view kForeignCommands[] = {
  "bf.debug", "bf.load", "bf.loadchunk", "bf.scandump",
  "client|import-source", "cluster|cancelslotmigrations", "cluster|flushslot",
  "cluster|getslotmigrations", "cluster|migrateslots", "module|load", "module|loadex",
  "module|unload", "pfdebug", "pfselftest", "trimslots", "vadd", "vcard", "vdim", "vemb",
  "vgetattr", "vinfo", "vismember", "vlinks", "vrandmember", "vrange", "vrem", "vsetattr", "vsim",
};

/// The modules that come with Redis 8, by the start of their commands' names.
constexpr std::string_view kModulePrefixes[] = {
  "cf.", "cms.", "ft.", "json.", "search.", "tdigest.", "timeseries.", "topk.", "ts.", "_ft.",
};

constexpr std::string_view kForeignCategories[] = {
  "search", "timeseries",
};

constexpr std::string_view kSentinelQueries[] = {
  "ckquorum", "get-master-addr-by-name", "get-primary-addr-by-name", "help", "info-cache",
  "is-master-down-by-addr", "is-primary-down-by-addr", "master", "masters", "myid",
  "pending-scripts", "primaries", "primary", "replicas", "sentinels", "slaves",
};

constexpr std::string_view kSentinelChanges[] = {
  "config", "debug", "failover", "flushconfig", "monitor", "remove", "reset", "set",
  "simulate-failure",
};
// clang-format on

bool is_among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

bool is_foreign_command(std::string_view name) {
  constexpr std::string_view kSentinel = "sentinel|";
  if (name.starts_with(kSentinel)) {
    name.remove_prefix(kSentinel.size());
    return is_among(kSentinelQueries, name) || changes_sentinel(name);
  }
  return name == "sentinel" || is_among(kForeignCommands, name) ||
         (is_among(kModulePrefixes, name.substr(0, name.find('.') + 1)) && is_single_word(name));
}

bool is_foreign_category(std::string_view name) { return is_among(kForeignCategories, name); }

bool changes_sentinel(std::string_view subcommand) {
  return is_among(kSentinelChanges, subcommand);
}

}  // namespace picket::access
