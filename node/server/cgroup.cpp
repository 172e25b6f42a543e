#include "node/server/cgroup.hpp"

#include <algorithm>
#include <filesystem>

#include "common/base/function_ref.hpp"
#include "common/base/numbers.hpp"
#include "common/runtime/files.hpp"
#include "common/settings/directive.hpp"

namespace picket::node {
namespace {

using Limit = std::optional<uint64_t>;

/// A file's number at `index`. For no limit, version 2 writes "max" and version 1 may write -1.
Limit number_in(const std::string& folder, std::string_view file, size_t index = 0) {
  const auto text = runtime::read_file(fmt::format("{}/{}", folder, file));
  if (!text) return std::nullopt;
  const auto words = split_words(*text);
  return words && index < words->size() ? to_unsigned((*words)[index]) : std::nullopt;
}

Limit cores_of(Limit quota, Limit period) {
  return quota && period > 0U ? Limit{*quota / *period} : std::nullopt;
}

/// A container may see its own group at the top of the mount, whatever its path is said to be.
uint64_t lowest_limit_above(std::filesystem::path group, std::string_view mount,
                            FunctionRef<Limit(const std::string& folder)> limit_in) {
  uint64_t lowest = UINT64_MAX;
  for (;; group = group.parent_path()) {
    lowest =
        std::min(lowest, limit_in(fmt::format("{}{}", mount, group.string())).value_or(lowest));
    if (!group.has_relative_path()) return lowest;
  }
}

/// `controller` is version 1's name.
uint64_t lowest_limit(std::string_view controller,
                      FunctionRef<Limit(const std::string& folder)> in_version_1,
                      FunctionRef<Limit(const std::string& folder)> in_version_2) {
  const Result<std::string> groups = runtime::read_file("/proc/self/cgroup");
  if (!groups) return UINT64_MAX;
  constexpr std::string_view kUnified = "0::";
  const std::string named = fmt::format(":{}:", controller);
  uint64_t lowest = UINT64_MAX;
  for (const std::string_view line : settings::split_lines(*groups)) {
    if (line.starts_with(kUnified)) {
      lowest = std::min(
          lowest, lowest_limit_above(line.substr(kUnified.size()), "/sys/fs/cgroup", in_version_2));
    } else if (const size_t at = line.find(named); at != line.npos) {
      const std::string mount = fmt::format("/sys/fs/cgroup/{}", controller);
      lowest =
          std::min(lowest, lowest_limit_above(line.substr(at + named.size()), mount, in_version_1));
    }
  }
  return lowest;
}

}  // namespace

uint64_t cgroup_memory_limit() {
  return lowest_limit(
      "memory", [](const std::string& in) { return number_in(in, "memory.limit_in_bytes"); },
      [](const std::string& in) { return number_in(in, "memory.max"); });
}

uint64_t cgroup_core_limit() {
  return lowest_limit(
      "cpu,cpuacct",
      [](const std::string& in) {
        return cores_of(number_in(in, "cpu.cfs_quota_us"), number_in(in, "cpu.cfs_period_us"));
      },
      [](const std::string& in) {
        return cores_of(number_in(in, "cpu.max"), number_in(in, "cpu.max", 1));
      });
}

}  // namespace picket::node
