#include "common/frontend/renaming.hpp"

namespace picket::frontend {
namespace {

Status rename_for(ProcessRole role, std::string_view from, std::string_view to,
                  catalog::Renames& renames) {
  if (role == ProcessRole::Node && (iequals(from, "auth") || iequals(from, "picket"))) {
    return fail("it keeps its name, which other processes use; guard it with cluster-secret");
  }
  return renames.rename(from, to);
}

catalog::Renames read_renames(const Settings& settings, std::vector<std::string>& warnings) {
  catalog::Renames renames;
  for (const std::vector<std::string>& line : settings.rename_command) {
    for (size_t i = 0; i < line.size(); i += 2) {
      // Shells and templates lose an empty word easily.
      const std::string to = i + 1 < line.size() ? line[i + 1] : "";
      if (const Status done = rename_for(settings.role, line[i], to, renames); !done) {
        warnings.push_back(fmt::format("rename-command {}: {}", line[i], done.message()));
      }
    }
  }
  return renames;
}

}  // namespace

catalog::Renames renames_of(const Settings& settings) {
  std::vector<std::string> warnings;
  return read_renames(settings, warnings);
}

std::vector<std::string> renaming_warnings(const Settings& settings) {
  std::vector<std::string> warnings;
  read_renames(settings, warnings);
  return warnings;
}

}  // namespace picket::frontend
