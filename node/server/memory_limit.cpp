#include "node/server/memory_limit.hpp"

#include <algorithm>
#include <filesystem>

#include "common/base/numbers.hpp"
#include "common/runtime/files.hpp"
#include "common/settings/directive.hpp"

namespace picket::node {
namespace {

/// A container may see its own group at the top of the mount, whatever its path is said to be.
uint64_t lowest_limit_above(std::filesystem::path group, std::string_view mount,
                            std::string_view file) {
  uint64_t lowest = UINT64_MAX;
  for (;; group = group.parent_path()) {
    if (const auto text = runtime::read_file(fmt::format("{}{}/{}", mount, group.string(), file))) {
      // Version 2 writes "max" for none.
      lowest = std::min(lowest, to_unsigned(text->substr(0, text->find('\n'))).value_or(lowest));
    }
    if (!group.has_relative_path()) return lowest;
  }
}

}  // namespace

uint64_t cgroup_memory_limit() {
  const Result<std::string> groups = runtime::read_file("/proc/self/cgroup");
  if (!groups) return UINT64_MAX;
  constexpr std::string_view kUnified = "0::";
  constexpr std::string_view kController = ":memory:";
  uint64_t lowest = UINT64_MAX;
  for (const std::string_view line : settings::split_lines(*groups)) {
    if (line.starts_with(kUnified)) {
      lowest = std::min(
          lowest, lowest_limit_above(line.substr(kUnified.size()), "/sys/fs/cgroup", "memory.max"));
    } else if (const size_t at = line.find(kController); at != line.npos) {
      lowest =
          std::min(lowest, lowest_limit_above(line.substr(at + kController.size()),
                                              "/sys/fs/cgroup/memory", "memory.limit_in_bytes"));
    }
  }
  return lowest;
}

}  // namespace picket::node
